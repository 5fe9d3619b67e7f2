"""Files, through the format plugins."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from plenor._progress import Watch
from plenor._settings import session_for, take_settings
from plenor._tables import Table, Tree
from plenor._types import Path, Progress
from plenor._values import Value, native_of


def open(
    path: "Path", *, select: str | None = None, axes: str | None = None, **options: Any
) -> Value:
    """Reads a file's headers alone. Its data is read when and where it is needed.

    The arguments are those of `read`.
    """
    session = session_for(take_settings(options))
    [(native, format)] = session.open([os.fsdecode(path)], options, select or "", axes or "")
    return Value(native, session, format=format)


def read(
    path: "Path",
    *,
    select: str | None = None,
    axes: str | None = None,
    progress: "Progress | bool | None" = None,
    **options: Any,
) -> Any:
    """Reads a file as an `Array`, a `Table` or a `Tree`. The format is known by its content.

    Parameters
    ----------
    path : path
        A file; 'file.h5:/dataset'; or a folder or wildcard of numbered images, which is a stack.
    select : str
        A part, like 'c=1,z=10:20'.
    axes : str
        A letter per axis, in place of those that the file gives.
    **options
        Those of the format (see `formats()`), and the settings of `configure`.
    """
    return open(path, select=select, axes=axes, **options).load(progress=progress)


def kind_of(data: Any) -> str:
    if isinstance(data, Table) or hasattr(data, "columns"):
        return "table"
    if isinstance(data, np.ndarray):
        return "table" if data.dtype.names else "array"
    if not isinstance(data, Mapping):
        return "array"
    columns = [np.ndim(cells) == 1 for cells in data.values() if isinstance(cells, np.ndarray)]
    columns += [
        all(isinstance(cell, int | float | str) for cell in cells)
        for cells in data.values()
        if isinstance(cells, list | tuple)
    ]
    is_table = len(columns) == len(data) and all(columns) and len(set(map(len, data.values()))) == 1
    return "table" if is_table and not isinstance(data, Tree) else "tree"


def write(
    path: "Path", data: Any, *, progress: "Progress | bool | None" = None, **options: Any
) -> None:
    """Writes a file whose extension picks the format. It appears whole or not at all.

    Parameters
    ----------
    path : path
        Without an extension it is a folder.
    data : array, Value, table or dict
        A `Value` is streamed, and never held whole. A dict of equally long columns is a table, and
        any other dict a tree.
    **options
        Those of the format (see `formats()`), and the settings of `configure`. A write that would
        lose range, planes or channels is refused, and names the option that allows it.
    """
    settings = take_settings(options)
    native = native_of(data, kind_of(data))
    session = data._runner() if isinstance(data, Value) and not settings else session_for(settings)
    made_by = native.attribute("made_by")
    name = made_by.get("output") if isinstance(made_by, dict) else None
    destination = (os.fsdecode(path), name if isinstance(name, str) else "", native, "")
    with Watch(progress) as listener:
        session.save([destination], options, listener)
