"""A call's progress and previews, on their way to the user."""

import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from plenor._types import Progress


class Listener(NamedTuple):
    """What the native side calls, always on the thread that made the call."""

    progress: "Progress | None"
    preview: Callable[[str, Any], object] | None


class ProgressLine:
    """One line on stderr that rewrites itself, as terminals and notebooks both show it."""

    def __init__(self) -> None:
        self.width = 0
        self.due = time.monotonic() + 0.1

    def __call__(self, stage: str, fraction: float | None) -> None:
        if time.monotonic() < self.due:
            return
        self.due = time.monotonic() + 0.1
        if fraction is not None:
            stage += f" [{'#' * int(30 * fraction):30}] {fraction:4.0%}"
        self.width = max(self.width, len(stage))
        print(f"\r{stage:{self.width}}", end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self.width:
            print(f"\r{'':{self.width}}\r", end="", file=sys.stderr, flush=True)


class Watch:
    """`with Watch(progress, preview) as listener:` gives None if nobody watches."""

    def __init__(
        self,
        progress: "Progress | bool | None",
        preview: Callable[[str, Any], object] | None = None,
    ) -> None:
        self.progress = ProgressLine() if progress is True else progress or None
        self.preview = preview
        if not (self.progress is None or callable(self.progress)):
            raise TypeError("`progress` must be True, or a function of (stage, fraction)")

    def __enter__(self) -> Listener | None:
        return Listener(self.progress, self.preview) if self.progress or self.preview else None

    def __exit__(self, *exception: object) -> None:
        if isinstance(self.progress, ProgressLine):
            self.progress.erase()
