"""The framework's errors, warnings and notes, as Python has them."""

import logging
import os
import re
import sys
import warnings
from types import FrameType

from plenor._names import keyword_of


class Error(Exception):
    """The work cannot be done: a bad file, a full disk. The base of plenor's other errors."""

    __module__ = "plenor"


class UsageError(Error, ValueError):
    """A name or a parameter makes no sense."""

    __module__ = "plenor"


class MissingFileError(Error, FileNotFoundError):
    """A file or a folder is not there."""

    __module__ = "plenor"


class OutOfMemoryError(Error, MemoryError):
    """The budget, the machine or the device has too little memory."""

    __module__ = "plenor"


class DeviceError(Error, RuntimeError):
    """A device or its driver failed."""

    __module__ = "plenor"


class PlenorWarning(UserWarning):
    """The work went on, but perhaps not as it was meant."""

    __module__ = "plenor"


# By the statuses of plugin.h.
_CLASSES: dict[int, type[Error]] = {2: UsageError, 4: OutOfMemoryError, 5: DeviceError}
_FLAG = re.compile(r"(?<![^\s(])--([a-z0-9][a-z0-9-]*)(?![\w/-]|\.\w)")


def in_python_terms(text: str) -> str:
    """Spells the flag --z-a as the keyword `z_a`."""
    return _FLAG.sub(lambda flag: f"`{keyword_of(flag[1])}`", text)


def error_of(status: int, message: str) -> Error:
    absent = re.search("no such file", message, re.IGNORECASE)
    return _CLASSES.get(status, MissingFileError if absent else Error)(in_python_terms(message))


def report(is_warning: bool, message: str) -> None:
    """A warning is shown at the user's own line. A note goes to the logger `plenor`."""
    if not is_warning:
        logging.getLogger("plenor").info("%s", in_python_terms(message))
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame = frame.f_back
        level += 1
    warnings.warn(in_python_terms(message), PlenorWarning, stacklevel=level)
