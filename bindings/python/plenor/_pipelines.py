"""Graphs of named steps."""

import os
from collections.abc import Mapping
from typing import Any

from plenor._calls import plain_value
from plenor._describe import Interface
from plenor._files import kind_of
from plenor._native import Pipeline as NativePipeline
from plenor._native import Place
from plenor._plugins import operations
from plenor._progress import Watch
from plenor._results import place_of
from plenor._settings import runtime, session_for, take_settings
from plenor._types import Path, Progress
from plenor._values import Value, native_of, result_of, sources_of


class Pipeline:
    """Steps that are checked whole, and then run tile by tile.

        pipeline = (plenor.Pipeline()
            .input("raw")
            .step("smooth", "improc.gaussian", "raw", sigma=2)
            .step("mask", "improc.threshold", "smooth", level="otsu")
            .write("mask"))
        mask = pipeline.run({"raw": image})["mask"]

    Steps name the earlier steps that they take: "smooth", "match.picture" for one output of
    several, or "mask=hot" for a named input. `${name}` in a path or a parameter is a variable.
    """

    __module__ = "plenor"

    def __init__(self) -> None:
        self._native = NativePipeline()

    @classmethod
    def from_file(cls, path: "Path") -> "Pipeline":
        """Reads the XML form, which `plenor run` takes."""
        pipeline = cls()
        pipeline._native = NativePipeline.from_file(os.fsdecode(path))
        return pipeline

    def variable(self, name: str, default: Any = None) -> "Pipeline":
        self._native.variable(name, default)
        return self

    def input(self, name: str) -> "Pipeline":
        """A value that `run` is given."""
        self._native.input(name)
        return self

    def read(self, name: str, path: "Path", /, **options: Any) -> "Pipeline":
        """The options are those of `plenor.read`."""
        self._native.read(name, os.fsdecode(path), options)
        return self

    def step(self, name: str, operation: str, /, *sources: str, **parameters: Any) -> "Pipeline":
        descriptor = operations().get(operation)
        known = Interface.of(descriptor).parameters if descriptor else {}
        typed = {}
        for word, value in parameters.items():
            about = known.get(word, {"name": word, "type": ""})
            typed[about["name"]] = plain_value(about["type"], value)
        self._native.step(name, operation, list(sources), typed)
        return self

    def write(self, source: str, path: "Path | None" = None, /, **options: Any) -> "Pipeline":
        """Without a path, `run` returns the value."""
        self._native.write(source, "" if path is None else os.fsdecode(path), options)
        return self

    def run(
        self,
        inputs: Mapping[str, Any] | None = None,
        /,
        *,
        result: str = "numpy",
        progress: "Progress | bool | None" = None,
        checkpoint: "Path | None" = None,
        **variables: Any,
    ) -> dict[str, Any]:
        """Writes the files, and returns by name what is written with no path, or printed.

        `inputs` has a value for each `input`. Keywords are the variables, such as `input` and
        `output`; `select`, `axes` and format options for every file; and settings.
        """
        place = place_of(result)
        declared = {k: variables.pop(k) for k in self._native.variables() if k in variables}
        session = session_for(take_settings(variables))
        select, axes = variables.pop("select", None), variables.pop("axes", None)
        options = {k: variables.pop(k) for k in runtime.format_options() if k in variables}
        natives = {name: native_of(data, kind_of(data)) for name, data in (inputs or {}).items()}
        given = {**variables, **declared}
        with Watch(progress, None, checkpoint) as listener:
            planned = session.run(
                self._native, given, natives, options, select or "", axes or "", listener
            )
            moved = {name: session.move(native, place, listener) for name, native in planned}
        if place == Place.numpy:
            return {name: result_of(native) for name, native in moved.items()}
        sources = sources_of((inputs or {}).values()) if place == Place.lazy else ()
        return {name: Value(native, session, sources) for name, native in moved.items()}
