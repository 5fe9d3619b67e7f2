"""Running a call, and leaving its outputs where `output`, `out` and `result` say."""

import os
from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenor._arrays import Array, lend
from plenor._describe import Descriptor
from plenor._errors import UsageError
from plenor._names import keyword_of
from plenor._native import Place, Session
from plenor._progress import Listener, Watch
from plenor._settings import runtime
from plenor._values import PATHS, Value, as_array, is_in_memory, result_of, sources_of

# An input's descriptor, what the user gave for it, and its label.
Input = tuple[Descriptor, Any, str]


class Call(NamedTuple):
    descriptor: Descriptor
    session: Session
    inputs: list[Input]
    natives: list[tuple[str, Any, str]]
    parameters: dict[str, Any]
    options: dict[str, Any]

    def run(
        self,
        outputs: list[str],
        place: Place,
        listener: Listener | None,
        files: Iterable[tuple[str, str, str]] = (),
    ) -> list[Any]:
        name = self.descriptor["name"]
        targets = [(*file, self.options) for file in files]
        return self.session.call(
            name, self.natives, self.parameters, outputs, targets, place, listener
        )

    def sources(self) -> tuple[Any, ...]:
        return sources_of(given for _, given, _ in self.inputs)


def place_of(result: str) -> Place:
    if result not in Place.__members__:
        raise UsageError(f"`result`: {result!r} is none of {', '.join(Place.__members__)}")
    return Place[result]


def previewer(session: Session, preview: Any) -> Callable[[str, Any], object] | None:
    if preview is None:
        return None
    if not callable(preview):
        raise TypeError("`preview` must be a function of (output's name, early result)")
    return lambda name, native: preview(name, Value(native, session).load())


def finish(call: Call, common: dict[str, Any]) -> Any:
    output = common.get("output", "")
    place = place_of(common.get("result", "numpy"))
    if "checkpoint" in common and place == Place.lazy:
        raise UsageError("`checkpoint` is for a call or a Pipeline that computes, not a lazy one")
    preview = previewer(call.session, common.get("preview"))
    with Watch(common.get("progress"), preview, common.get("checkpoint")) as listener:
        if "out" in common:
            return _into(call, _targets(common["out"], output, place), listener, common["out"])
        names = [output] if isinstance(output, str) else list(output)
        if not names:
            raise UsageError("`output` names no output")
        natives = call.run(names, place, listener)
    if place == Place.numpy:
        results = [result_of(native) for native in natives]
    else:
        sources = call.sources() if place == Place.lazy else ()
        results = [Value(native, call.session, sources) for native in natives]
    return results[0] if isinstance(output, str) else outputs(tuple(names), results)


@cache
def _outputs_class(names: tuple[str, ...]) -> Any:
    def reduce(self: Any) -> Any:
        return outputs, (names, list(self))

    fields = namedtuple("Outputs", map(keyword_of, names), rename=True)  # type: ignore[misc]
    return type("Outputs", (fields,), {"__slots__": (), "__reduce__": reduce})


def outputs(names: tuple[str, ...], results: list[Any]) -> Any:
    """A named tuple that pickle can send to another process."""
    return _outputs_class(names)(*results)


def _targets(out: Any, output: Any, place: Place) -> Mapping[str, Any]:
    if place != Place.numpy:
        raise UsageError("`out` and `result` both say where the result goes: give one")
    if not isinstance(output, str) or (output and isinstance(out, Mapping)) or _is_empty(out):
        raise UsageError("for several outputs, give `out` a dict by their names, and no `output`")
    return out if isinstance(out, Mapping) else {output: out}


def _is_empty(out: Any) -> bool:
    return isinstance(out, Mapping) and not out


def _into(call: Call, targets: Mapping[str, Any], listener: Listener | None, out: Any) -> Any:
    files, arrays = [], {}
    for name, target in targets.items():
        if isinstance(target, PATHS):
            files += runtime.targets(call.descriptor["name"], name, os.fsdecode(target))
        elif not isinstance(target, np.ndarray) or not target.flags.writeable:
            raise TypeError("`out` must be a path, or a NumPy array that may be written")
        else:
            arrays[name] = target
    natives = call.run([*arrays, *(name for name, _, _ in files)], Place.lazy, listener, files)
    pairs = list(zip((Value(one, call.session) for one in natives), arrays.values(), strict=False))
    for value, target in pairs:
        if (value.kind, value.shape, value.dtype) != ("array", target.shape, target.dtype):
            raise UsageError(f"`out` is {target.dtype} {target.shape}, but the result is {value!r}")
    if files:
        destinations = [
            (path, name, native, inside)
            for (name, path, inside), native in zip(files, natives[len(arrays) :], strict=True)
        ]
        call.session.save(destinations, call.options, listener)
    _fill(call, pairs, listener)
    return out if isinstance(out, np.ndarray) else None


def _fill(call: Call, pairs: list[tuple[Value, NDArray[Any]]], listener: Listener | None) -> None:
    """Tiles go straight into an array, unless they still have to read it."""
    shared = [one for one in call.sources() if is_in_memory(one)]
    late = []
    for value, target in pairs:
        overlaps = any(np.may_share_memory(target, as_array(source)) for source in shared)
        if overlaps or value.is_packed or not target.flags.aligned:
            late.append(
                (target, result_of(call.session.move(value._native, Place.numpy, listener)))
            )
        else:
            call.session.write(value._native, lend(np.asarray(target)), call.natives, listener)
    for target, result in late:
        target[...] = result
    for value, target in pairs:
        if isinstance(target, Array):
            target._axes, target._attributes = value.axes, value.attributes
