"""NumPy arrays that know their axes and attributes."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenor._errors import UsageError
from plenor._native import Value as NativeValue
from plenor._native import usual_axes

# The attributes that place an array in space. They hold for whatever is computed pixel by pixel.
GEOMETRY = ("pixel_size", "coordinates")
# What says how large the pixels of a Γ are, and which way up. Refocusing refuses an unknown size.
SAMPLING = ("bin_a", "bin_b", "mirror_a", "mirror_b")
UNKNOWN_BINNING = {"bin_a": "unknown", "bin_b": "unknown"}
# NumPy's functions that work element by element, but are no ufuncs.
ELEMENT_WISE = frozenset([np.where, np.nan_to_num, np.clip, np.round, np.around, np.copy])
ELEMENT_TYPES = frozenset(
    map(np.dtype, ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
)


class Array(np.ndarray):
    """A NumPy array with a letter for each axis, and attributes that travel with it.

    Results are of this class, and later operations, `write`, `copy()` and pickle keep both. Slices
    and element-wise arithmetic keep the axes, the pixel size, the coordinates and the binning of a
    Γ. Anything else drops them, rather than leave them wrong.

    `Array(data, axes="ZYX", attributes={...})` describes an array of your own, without a copy.
    """

    __module__ = "plenor"
    # A result's description stays in its native value until it is asked for.
    _source: Any = None
    _axes: str | None = None
    _attributes: dict[str, Any] | None = None

    def __new__(
        cls, data: ArrayLike, axes: str | None = None, attributes: dict[str, Any] | None = None
    ) -> "Array":
        array = np.asarray(data).view(cls)
        if isinstance(data, Array):
            array._describe_like(data)
        if axes is not None:
            array.axes = axes
        if attributes is not None:
            array.attributes = dict(attributes)
        return array

    @property
    def axes(self) -> str:
        """T time, Z depth, C channel, Y, X, y and x of a second sensor, Q unknown."""
        axes = self._axes or (self._source.axes if self._source else "")
        return axes if len(axes) == self.ndim else usual_axes(self.shape)

    @axes.setter
    def axes(self, letters: str) -> None:
        named = letters.replace("Q", "")
        if len(letters) != self.ndim or len(set(named) & set("TZCYXyx")) != len(named):
            raise UsageError(
                f"axes: {letters!r} is not one of T, Z, C, Y, X, y, x or Q for each of {self.ndim}"
            )
        self._axes = letters

    @property
    def attributes(self) -> dict[str, Any]:
        """Plain data that you may change, such as pixel_size, coordinates and made_by."""
        if self._attributes is None:
            self._attributes = (self._source and self._source.attributes()) or {}
        return self._attributes

    @attributes.setter
    def attributes(self, attributes: dict[str, Any]) -> None:
        self._attributes = attributes

    @property
    def coordinates(self) -> dict[str, NDArray[Any]]:
        """The positions along each axis that has them: `stack.coordinates["z"]`."""
        return {axis: np.array(at) for axis, at in self.attributes.get("coordinates", {}).items()}

    def _is_described(self) -> bool:
        return not (self._source is None and self._axes is None and self._attributes is None)

    def _describe_like(self, other: "Array") -> "Array":
        if other._is_described():
            self._axes, self._attributes = other.axes, copy.deepcopy(other.attributes)
        return self

    def _some(self, names: tuple[str, ...]) -> dict[str, Any]:
        """Those of the attributes that it has, without fetching the others."""
        known = self._attributes
        if known is None:
            known = {name: self._source.attribute(name) for name in names if self._source}
        return {name: known[name] for name in names if known.get(name) is not None}

    def _geometry(self) -> dict[str, Any]:
        known = self._some(GEOMETRY)
        return {name: dict(one) for name, one in known.items() if isinstance(one, dict)}

    def _sampling(self) -> dict[str, Any]:
        return self._some(SAMPLING) if self.ndim >= 4 else {}

    def _is_binned(self) -> bool:
        sampling = self._sampling()
        return any(sampling.get(name, 1) != 1 for name in UNKNOWN_BINNING)

    def _mark_changed(self) -> None:
        """A result of CPI no longer fits the record that merging relies on."""
        if self.ndim >= 3 and self._some(("cpi_version",)):
            self.attributes["processed_by"] = "NumPy"

    def __array_finalize__(self, parent: Any) -> None:
        if self.ndim >= 4 and isinstance(parent, Array) and parent._is_binned():
            self._attributes = dict(UNKNOWN_BINNING)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        result = super().__array_function__(function, types, arguments, keywords)
        if result is self or not isinstance(result, np.ndarray) or not self._is_binned():
            return result
        if function in ELEMENT_WISE and result.shape == self.shape:
            return Array(np.asarray(result), self.axes, self._geometry() | self._sampling())
        return Array(np.asarray(result), None, UNKNOWN_BINNING) if result.ndim >= 4 else result

    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(key, value)
        self._mark_changed()

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        if isinstance(part, Array) and self._is_described():
            terms = basic_index(key, self.ndim)
            if terms is not None:
                part._axes, part._attributes = _cut(self.axes, self._geometry(), terms)
                if part.ndim >= 4 and (sampling := self._sampling()):
                    whole_pixels = all(getattr(term, "step", None) in (None, 1) for term in terms)
                    part._attributes |= sampling if whole_pixels else UNKNOWN_BINNING
        return part

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if result is self:
            self._mark_changed()
            return self
        plain = np.asarray(result)
        if context is None or plain.shape != self.shape or context[0].signature is not None:
            if plain.ndim >= 4 and self._is_binned():
                return Array(plain, None, UNKNOWN_BINNING)
            return plain[()] if plain.ndim == 0 else plain
        wrapped = plain.view(Array)
        if self._is_described():
            wrapped._axes, wrapped._attributes = self.axes, self._geometry()
        if self.ndim >= 4:
            # NumPy asks the first operand, but the binning may be another's.
            for operand in reversed(context[1]):
                if isinstance(operand, Array) and (sampling := operand._sampling()):
                    wrapped.attributes.update(sampling)
        return wrapped

    def copy(self, order: Any = "C") -> "Array":
        return super().copy(order)._describe_like(self)

    def astype(self, *arguments: Any, **keywords: Any) -> Any:
        converted = super().astype(*arguments, **keywords)
        return converted._describe_like(self) if isinstance(converted, Array) else converted

    def __copy__(self) -> "Array":
        return self.copy("K")

    def __deepcopy__(self, memo: Any) -> "Array":
        return self.copy("K")

    def __reduce_ex__(self, protocol: Any) -> Any:
        return Array, (np.asarray(self), self.axes, self.attributes)


def basic_index(key: Any, rank: int) -> list[int | slice] | None:
    """An integer or a slice for each axis, or None if `key` holds anything else."""
    terms: list[int | slice] = []
    given = key if isinstance(key, tuple) else (key,)
    for term in given:
        if term is Ellipsis:
            terms += [slice(None)] * (rank - len(given) + 1)
        elif isinstance(term, slice):
            terms.append(term)
        elif isinstance(term, int | np.integer) and not isinstance(term, bool):
            terms.append(int(term))
        else:
            return None
    return terms + [slice(None)] * (rank - len(terms))


def _cut(
    axes: str, geometry: dict[str, Any], terms: list[int | slice]
) -> tuple[str, dict[str, Any]]:
    coordinates, sizes = geometry.get("coordinates", {}), geometry.get("pixel_size", {})
    kept = ""
    for letter, term in zip(axes, terms, strict=True):
        name = letter.lower() if letter.isupper() else ""
        if isinstance(term, int):
            coordinates.pop(name, None)
            continue
        kept += letter
        if name in coordinates:
            coordinates[name] = coordinates[name][term]
        if name in sizes:
            sizes[name] *= abs(term.step or 1)
    return kept, {name: value for name, value in geometry.items() if value}


def lend(array: NDArray[Any]) -> NativeValue:
    """The array as a native value. It is copied only if no kernel could read it as it is."""
    elements = array
    if type(array) is not np.ndarray and hasattr(array, "mask") and hasattr(array, "filled"):
        raise TypeError("a masked array would lose its mask: pass array.filled(VALUE)")
    if array.dtype not in ELEMENT_TYPES or not array.flags.aligned:
        elements = np.array(array, usable_type(array.dtype))
    if not isinstance(array, Array):
        return NativeValue.array(elements)
    value = NativeValue.array(elements, array._source)
    if array._axes is None and array._attributes is None:
        return value
    return value.relabelled(array.axes, array._attributes)


def usable_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    native = np.dtype("f4") if dtype.char == "e" else dtype.newbyteorder("=")
    if native not in ELEMENT_TYPES:
        raise TypeError(f"the elements must be booleans, integers or floats, not {dtype}")
    return native


def unpacked(packed: NDArray[np.uint8], columns: int) -> NDArray[np.uint8]:
    return np.unpackbits(packed, axis=-1, count=columns, bitorder="little")


def array_of(loaded: NativeValue) -> Array:
    """Shares a loaded value's memory. Bits become uint8 zeros and ones."""
    elements = loaded.elements()
    if loaded.dtype == "bit":
        elements = unpacked(elements, loaded.shape[-1])
    array = elements.view(Array)
    array._source = loaded
    return array
