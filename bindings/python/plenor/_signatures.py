"""The names that the stubs of operations use."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenor._types import Path
from plenor._values import Value


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


ArrayInput: TypeAlias = "ArrayLike | SupportsDLPack | Value | Path"
TableInput: TypeAlias = "Mapping[str, Any] | ArrayLike | Value | Path"
TreeInput: TypeAlias = "Mapping[str, Any] | Sequence[Any] | Value | Path"
Out: TypeAlias = "NDArray[Any] | Path | Mapping[str, NDArray[Any] | Path]"
Params: TypeAlias = "Path | Mapping[str, Any] | tuple[Any, ...] | Value"
Numbers: TypeAlias = "ArrayLike | str"
Spans: TypeAlias = "Numbers | range | Sequence[range | Sequence[int]]"
ElementType: TypeAlias = "type[np.generic] | np.dtype[Any]"
Preview: TypeAlias = "Callable[[str, Any], object]"
