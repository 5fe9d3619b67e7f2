"""Values that are not in NumPy's memory, and the way of any input into the framework."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenor._arrays import Array, array_of, basic_index, lend, unpacked, usable_type
from plenor._errors import UsageError
from plenor._native import Place, Session
from plenor._native import Value as NativeValue
from plenor._progress import Watch
from plenor._settings import session_for
from plenor._tables import content_of, lend_table, lend_tree
from plenor._types import Progress
from plenor._xarray import attributes_of, axes_of

PATHS = (str, os.PathLike)


class Value:
    """An array, table or tree that is in a file, on a device, or not computed yet.

    Any operation takes it. `load()` or `numpy.asarray` brings it into memory, and a slice reads or
    computes that part alone. It comes from `plenor.open`, `plenor.wrap`, `result="device"` and
    `result="lazy"`.
    """

    __module__ = "plenor"
    __slots__ = ("_native", "_session", "_sources", "_process", "format")

    def __init__(
        self,
        native: NativeValue,
        session: Session | None = None,
        sources: tuple[Any, ...] = (),
        format: str | None = None,
    ) -> None:
        self._native = native
        self._session = session
        self._sources = sources  # the arrays that it has yet to read
        self._process = os.getpid()
        self.format = format  # the name of its file's format

    @property
    def kind(self) -> str:
        """One of 'array', 'table' and 'tree'."""
        return self._native.kind

    @property
    def shape(self) -> tuple[int, ...]:
        return self._native.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def is_packed(self) -> bool:
        """Whether it is bits, which load as uint8 zeros and ones."""
        return self._native.dtype == "bit"

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype("uint8" if self.is_packed else self._native.dtype)

    @property
    def axes(self) -> str:
        return self._native.axes

    @property
    def attributes(self) -> dict[str, Any]:
        """A copy."""
        return self._native.attributes() or {}

    def _runner(self) -> Session:
        return self._session if self._session and self._process == os.getpid() else session_for()

    def load(self, *, progress: "Progress | bool | None" = None) -> Any:
        """It, as an `Array`, a `Table` or a `Tree` of your own."""
        with Watch(progress) as listener:
            return result_of(self._runner().move(self._native, Place.numpy, listener))

    def to_device(self, *, progress: "Progress | bool | None" = None) -> "Value":
        """It, computed and held on the device, where later calls use it without a transfer."""
        session = self._runner()
        with Watch(progress) as listener:
            held = session.move(self._native, Place.device, listener)
        return Value(held, session)

    def packed_bits(self) -> NDArray[np.uint8]:
        """Bits as they are stored: eight to a byte along the last axis, lowest first."""
        if not self.is_packed:
            raise UsageError(f"{self!r} is not packed bits")
        return self._runner().move(self._native, Place.numpy, None).elements()

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError(f"{self!r} has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, key: Any) -> Any:
        if self.kind != "array":
            return self.load()[key]
        terms = basic_index(key, self.ndim)
        if terms is None or len(terms) != self.ndim:
            raise IndexError(f"{self!r} takes an integer or a slice per axis; load() it for more")
        picked = [range(extent)[term] for extent, term in zip(self.shape, terms, strict=True)]
        runs = [range(one, one + 1) if isinstance(one, int) else one for one in picked]
        part = self._read(runs)[tuple(0 if isinstance(one, int) else slice(None) for one in picked)]
        if not isinstance(part, np.ndarray):
            return part
        whole = Array(np.broadcast_to(0, self.shape), None, self.attributes)
        whole._axes = self.axes
        return part.view(Array)._describe_like(whole[key])

    def _read(self, runs: list[range]) -> NDArray[Any]:
        if not all(runs):
            return np.empty(tuple(map(len, runs)), self.dtype)
        if len(runs) > 2 and len(runs[0]) > 1 and abs(runs[0].step) > 1:
            # The planes in between may be far more than memory holds.
            return np.concatenate([self._read([range(i, i + 1), *runs[1:]]) for i in runs[0]])
        start = [min(run[0], run[-1]) for run in runs]
        size = [abs(run[-1] - run[0]) + 1 for run in runs]
        if self.is_packed:
            skipped = start[-1] % 8
            start[-1] -= skipped
            size[-1] += skipped
            box = np.empty((*size[:-1], (size[-1] + 7) // 8), self.dtype)
        else:
            box = np.empty(size, self.dtype)
        self._runner().read(self._native, start, size, box)
        if self.is_packed:
            box = unpacked(box, size[-1])[..., skipped:]
        return box[tuple(slice(None, None, run.step) for run in runs)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if self.kind != "array":
            raise TypeError(f"{self!r} is no array")
        if copy is False:
            raise ValueError(f"{self!r} is not in NumPy's memory, so it must be copied")
        return np.asarray(self.load(), dtype)

    def __dlpack__(self, **keywords: Any) -> Any:
        """Of a copy in the host's memory."""
        return self.__array__(copy=keywords.get("copy")).__dlpack__(**keywords)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)

    def __reduce__(self) -> Any:
        raise TypeError("a Value belongs to its process: send value.load(), or the file's path")

    def __repr__(self) -> str:
        what = f"{self._native.dtype} {self.shape} {self.axes}" if self.shape else self.kind
        origin = self._native.origin
        return f"<plenor.Value {what}{f' from {origin!r}' if origin else ''}>"


def result_of(loaded: NativeValue) -> Any:
    return array_of(loaded) if loaded.kind == "array" else content_of(loaded)


def _one_element(number: Any) -> NDArray[Any]:
    """Python's numbers take the least type that holds them, so as not to widen a result."""
    if isinstance(number, np.generic):
        return np.array([number])
    if isinstance(number, int):
        return np.array([number], np.min_scalar_type(number))
    return np.array(
        [number], "f4" if abs(number) < 1e38 and float(np.float32(number)) == number else "f8"
    )


def as_array(given: Any) -> NDArray[Any]:
    """Shares the memory of whatever speaks DLPack or the buffer protocol."""
    if isinstance(given, np.ndarray):
        return given
    if isinstance(given, Mapping):
        raise TypeError(f"expected an array, not a {type(given).__name__}")
    if isinstance(given, int | float | np.generic):
        return _one_element(given)
    if not hasattr(given, "__dlpack__"):
        return np.asarray(given)
    try:
        return np.from_dlpack(given)
    except (BufferError, RuntimeError) as error:
        name = type(given).__name__
        raise TypeError(f"this {name} cannot be read in the host's memory: {error}") from error


def is_in_memory(given: Any) -> bool:
    """Whether an input's own memory is what an operation reads."""
    return not (isinstance(given, (*PATHS, dict, list)) or _is_read_by_region(given))


def _is_read_by_region(given: Any) -> bool:
    """Such as a dataset of h5py or Zarr."""
    shares = isinstance(given, np.ndarray | np.generic) or hasattr(given, "__dlpack__")
    typed = isinstance(getattr(given, "dtype", None), np.dtype)
    return typed and not shares and hasattr(given, "__getitem__") and len(given.shape) > 1


def _lend_by_region(dataset: Any) -> NativeValue:
    dtype = np.dtype("uint8") if dataset.dtype == bool else usable_type(dataset.dtype)

    def read(start: tuple[int, ...], size: tuple[int, ...]) -> NDArray[Any]:
        region = tuple(slice(at, at + extent) for at, extent in zip(start, size, strict=True))
        return np.ascontiguousarray(dataset[region], dtype)

    return NativeValue.reader(dtype.name, dataset.shape, read)


def native_of(given: Any, kind: str) -> NativeValue:
    """Anything but a path, as a native value of that kind."""
    if isinstance(given, Value):
        return given._native
    if kind == "table":
        return lend_table(given)
    if kind == "tree":
        return lend_tree(given)
    native = _lend_by_region(given) if _is_read_by_region(given) else lend(as_array(given))
    axes = axes_of(given)
    return native if axes is None else native.relabelled(axes, attributes_of(given, axes))


def sources_of(inputs: Iterable[Any]) -> tuple[Any, ...]:
    """The arrays that a result which is only planned will read."""
    found: dict[int, Any] = {}
    for given in inputs:
        for source in given._sources if isinstance(given, Value) else [given]:
            found[id(source)] = source
    return tuple(found.values())


def wrap(data: Any, *, axes: str | None = None, attributes: dict[str, Any] | None = None) -> Value:
    """An array, a DLPack tensor or a dataset of h5py or Zarr as a `Value`, without a copy."""
    native = native_of(data, "array")
    if axes is not None:
        axes = Array(np.broadcast_to(0, native.shape), axes).axes
    return Value(native.relabelled(axes, attributes), None, sources_of([data]))


def wrap_bits(packed: ArrayLike, columns: int | None = None) -> Value:
    """Bits, as `numpy.packbits(frames, axis=-1, bitorder="little")` packs them, without a copy.

    `columns` is the number of bits in a row, if that is not eight for each byte.
    """
    data = as_array(packed)
    if data.dtype != np.uint8 or data.ndim == 0:
        raise TypeError(f"packed bits are an array of uint8, not of {data.dtype}")
    data = np.ascontiguousarray(data)
    bits = NativeValue.bits(data, 8 * data.shape[-1] if columns is None else columns)
    return Value(bits, None, (data,))
