"""The types that all modules share."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias


class Device(NamedTuple):
    """`device=` takes one, or its number. `memory` is in bytes, `reason` why it is unusable."""

    number: int
    name: str
    platform: str
    kind: str
    memory: int
    compute_units: int
    usable: bool
    reason: str


Path: TypeAlias = "str | os.PathLike[str]"
DeviceChoice: TypeAlias = "str | int | Sequence[int] | Device"
Progress: TypeAlias = "Callable[[str, float | None], object]"
