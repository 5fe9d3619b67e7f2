"""What goes along with a call: its progress, its previews and its checkpoint."""

import os
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from plenor._native import Checkpoint
from plenor._types import Path, Progress


class Listener(NamedTuple):
    """The native side calls the functions on the thread that made the call."""

    progress: "Progress | None"
    preview: Callable[[str, Any], object] | None
    checkpoint: Checkpoint | None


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
    """`with Watch(...) as listener:` spans one call. It gives None if there is nothing to do."""

    def __init__(
        self,
        progress: "Progress | bool | None",
        preview: Callable[[str, Any], object] | None = None,
        checkpoint: "Path | None" = None,
    ) -> None:
        shown = ProgressLine() if progress is True else None if progress is False else progress
        if not (shown is None or callable(shown)):
            raise TypeError("`progress` must be True, or a function of (stage, fraction)")
        opened = None if checkpoint is None else Checkpoint.open(os.fsdecode(checkpoint))
        self.listener = Listener(shown, preview, opened)

    def __enter__(self) -> Listener | None:
        return None if self.listener == (None, None, None) else self.listener

    def __exit__(self, failure: object, *details: object) -> None:
        if isinstance(self.listener.progress, ProgressLine):
            self.listener.progress.erase()
        if self.listener.checkpoint is not None:
            self.listener.checkpoint.close(failure is None)
