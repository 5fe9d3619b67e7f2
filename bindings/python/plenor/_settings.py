"""The process's plugins, and the devices, threads and memory that calls use."""

import atexit
import os
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from plenor._names import suggestion
from plenor._native import Runtime, Session
from plenor._types import DeviceChoice

SETTINGS = ("device", "threads", "memory", "kernels", "tile")

runtime = Runtime.start()
_configured: dict[str, Any] = {}
_in_block: ContextVar[Mapping[str, Any] | None] = ContextVar("plenor.using", default=None)
_sessions: "weakref.WeakSet[Session]" = weakref.WeakSet()


@lru_cache(maxsize=16)
def _open_session(**settings: Any) -> Session:
    if isinstance(settings.get("memory"), int | float):
        settings["memory"] = f"{settings['memory']:.0f}"
    if hasattr(settings.get("device"), "number"):
        settings["device"] = settings["device"].number
    session = Session(runtime, settings)
    _sessions.add(session)
    return session


def session_for(keywords: Mapping[str, Any] | None = None) -> Session:
    """Calls with equal settings share one Analyser, and so one budget."""
    block = _in_block.get()
    settings = {**_configured, **block} if block else _configured
    if keywords:
        settings = {**settings, **keywords}
    try:
        return _open_session(**settings)
    except TypeError:
        hashable = {k: tuple(v) if isinstance(v, list) else v for k, v in settings.items()}
        return _open_session(**hashable)


def take_settings(keywords: dict[str, Any]) -> dict[str, Any]:
    """Removes the settings from `keywords`, and returns those that are not None."""
    taken = {name: keywords.pop(name) for name in SETTINGS if name in keywords}
    return {name: value for name, value in taken.items() if value is not None}


def _checked(keywords: dict[str, Any]) -> dict[str, Any]:
    settings = take_settings(keywords)
    for name in keywords:
        raise TypeError(f"there is no setting {name!r}{suggestion(name, SETTINGS)}")
    session_for(settings)
    return settings


def configure(
    *,
    device: "DeviceChoice | None" = None,
    threads: int | None = None,
    memory: int | str | None = None,
    **more: Any,
) -> None:
    """Changes the given settings for the whole process. `using` and a call's keywords win.

    Parameters
    ----------
    device : str, int or sequence of int
        'auto' (the default), 'host', 'opencl', 'all', one of `devices()`, their numbers, or part
        of a name.
    threads : int
        Host threads; one per core by default.
    memory : int or str
        The budget for working memory, in bytes or like '512M'; half the machine's by default.
        Inputs and results that are NumPy arrays do not count.
    kernels, tile
        For tests, as on the command line.
    """
    _configured.update(_checked({"device": device, "threads": threads, "memory": memory, **more}))


@contextmanager
def using(
    *,
    device: "DeviceChoice | None" = None,
    threads: int | None = None,
    memory: int | str | None = None,
    **more: Any,
) -> Iterator[None]:
    """The settings of `configure`, for one `with` block in this thread or task."""
    settings = _checked({"device": device, "threads": threads, "memory": memory, **more})
    token = _in_block.set({**(_in_block.get() or {}), **settings})
    try:
        yield
    finally:
        _in_block.reset(token)


def _start_afresh() -> None:
    """The child of a fork has none of the threads that were using the sessions."""
    for session in _sessions:
        session.abandon()
    _open_session.cache_clear()
    runtime.forget_jobs()


atexit.register(runtime.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
