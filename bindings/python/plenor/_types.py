"""The names that signatures and stubs use."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from plenor._plugins import Device
    from plenor._values import Value


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


Path: TypeAlias = "str | os.PathLike[str]"
ArrayInput: TypeAlias = "ArrayLike | SupportsDLPack | Value | Path"
TableInput: TypeAlias = "Mapping[str, Any] | ArrayLike | Value | Path"
TreeInput: TypeAlias = "Mapping[str, Any] | Sequence[Any] | Value | Path"
Out: TypeAlias = "NDArray[Any] | Path | Mapping[str, NDArray[Any] | Path]"
Numbers: TypeAlias = "ArrayLike | str"
Spans: TypeAlias = "Numbers | range | Sequence[range | Sequence[int]]"
ElementType: TypeAlias = "type[np.generic] | np.dtype[Any]"
DeviceChoice: TypeAlias = "str | int | Sequence[int] | Device"
Progress: TypeAlias = "Callable[[str, float | None], object]"
Preview: TypeAlias = "Callable[[str, Any], object]"
