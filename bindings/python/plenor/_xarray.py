"""The named dimensions of an xarray as axes. xarray itself is not needed."""

from typing import Any

import numpy as np

NAMES = {
    "T": ("t", "time", "frame", "frames"),
    "Z": ("z", "depth", "plane"),
    "C": ("c", "channel", "band"),
    "Y": ("y", "ya", "y_a", "row", "rows"),
    "X": ("x", "xa", "x_a", "column", "columns", "col"),
    "y": ("y2", "yb", "y_b"),
    "x": ("x2", "xb", "x_b"),
}
LETTERS = {name: letter for letter, names in NAMES.items() for name in names}


def axes_of(given: Any) -> str | None:
    """None unless it names its rows and columns, and no axis twice."""
    dims = getattr(given, "dims", None)
    if not (isinstance(dims, tuple) and hasattr(given, "coords")):
        return None
    axes = "".join(LETTERS.get(str(name).lower(), "Q") for name in dims)
    named = axes.replace("Q", "")
    return axes if {"Y", "X"} <= set(named) and len(set(named)) == len(named) else None


def attributes_of(given: Any, axes: str) -> dict[str, Any]:
    """Its depths, and the binning and mirroring that a file of Γ gave it."""
    kept = {name: given.attrs.get(name) for name in ("bin_a", "bin_b", "mirror_a", "mirror_b")}
    attributes = {name: np.asarray(one).item() for name, one in kept.items() if one is not None}
    if "Z" in axes and (name := given.dims[axes.index("Z")]) in given.coords:
        depths = np.asarray(given.coords[name])
        if depths.dtype.kind in "iuf":
            attributes["coordinates"] = {"z": depths.astype(float).tolist()}
    return attributes


def in_usual_order(given: Any) -> Any:
    """For operations that take their axes by position. Anything but an xarray stays as it is."""
    axes = axes_of(given)
    if axes is None:
        return given
    order = sorted(range(len(axes)), key=lambda axis: "QTZYXyxC".index(axes[axis]))
    return given.transpose(*(given.dims[axis] for axis in order))
