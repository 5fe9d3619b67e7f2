"""An operation as a function: matching a call's arguments to its descriptor."""

import os
from collections.abc import Callable, Mapping
from itertools import takewhile
from typing import Any

import numpy as np

from plenor._arrays import Array
from plenor._describe import COMMON, Descriptor, Interface
from plenor._errors import UsageError
from plenor._names import keyword_of, suggestion
from plenor._native import Place, Session, Shortcut, read_parameters, stream_at
from plenor._results import Call, Input, finish
from plenor._settings import SETTINGS, runtime, session_for
from plenor._values import PATHS, Value, native_of, result_of
from plenor._xarray import in_usual_order

PLAIN = frozenset([bool, int, float, str])


def plain_value(kind: str, value: Any) -> Any:
    """What Python has several spellings for, in the one that the framework reads."""
    if isinstance(value, type | np.dtype):
        return np.dtype(value).name
    if kind == "text" and np.ndim(value) == 2:
        return ";".join(",".join(map(str, row)) for row in np.asarray(value).tolist())
    if kind != "spans" or not isinstance(value, range | list | tuple | np.ndarray):
        return value
    numbers: list[Any] = []
    for span in [value] if isinstance(value, range) else value:
        if isinstance(span, range) and span.step != 1:
            raise UsageError(f"{span} has a step; give several ranges instead")
        numbers += [span.start, len(span)] if isinstance(span, range) else np.ravel(span).tolist()
    return numbers


class Operation:
    def __init__(self, descriptor: Descriptor) -> None:
        self.interface = Interface.of(descriptor)
        self.name = descriptor["name"]
        self.inputs = self.interface.inputs
        self.parameters = self.interface.parameters
        ports = self.inputs.values()
        self.repeated = next((port for port in ports if port["use"] == "repeated"), None)
        self.positional = [port for port in ports if port["use"] in ("required", "optional")]

    def shortcut(self) -> Shortcut:
        arrays = takewhile(lambda port: port["kind"] == "array", self.positional)
        gives_array = self.interface.descriptor["outputs"][0]["kind"] == "array"
        return Shortcut(
            {
                "name": self.name,
                "inputs": [port["name"] for port in arrays if gives_array],
                "parameters": {word: about["name"] for word, about in self.parameters.items()},
                "settings": frozenset(SETTINGS) - self.inputs.keys(),
                "session_for": session_for,
                "ndarray": np.ndarray,
                "Array": Array,
            }
        )

    def run(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        inputs = self._positional_inputs(arguments)
        parameters: dict[str, Any] = {}
        settings: dict[str, Any] = {}
        common: dict[str, Any] = {}
        options: dict[str, Any] = {}
        for word, value in keywords.items():
            if self._stands_for_input(word, value, inputs, keywords):
                inputs.append((self.inputs[self.interface.namesakes[word]], value, ""))
            elif word in self.parameters:
                about = self.parameters[word]
                plain = value if type(value) in PLAIN else plain_value(about["type"], value)
                parameters[about["name"]] = plain
            elif word in self.inputs:
                inputs += self._keyword_inputs(word, value, inputs)
            elif word in SETTINGS:
                if value is not None:
                    settings[word] = value
            elif word == "output" or word in COMMON:
                if value is not None:
                    common[word] = value
            elif word in runtime.format_options():
                options[word] = value
            else:
                inputs.append(self._labelled_input(word, value))
        if "params" in common:
            self._add_params(common["params"], inputs, parameters, options)

        session = session_for(settings)
        natives = self._natives(inputs, session, options, common)
        if not common:
            [result] = session.call(self.name, natives, parameters, (), (), Place.numpy, None)
            return result_of(result)
        call = Call(self.interface.descriptor, session, inputs, natives, parameters, options)
        return finish(call, common)

    def _positional_inputs(self, arguments: tuple[Any, ...]) -> list[Input]:
        ports = self.positional
        inputs = [
            (port, given, "")
            for port, given in zip(ports, arguments, strict=False)
            if given is not None
        ]
        if len(arguments) > len(ports):
            if self.repeated is None:
                raise TypeError(
                    f"{self.name}() takes {len(ports)} positional input{'s' * (len(ports) != 1)}, "
                    f"not {len(arguments)}; parameters are keywords"
                )
            for given in arguments[len(ports) :]:
                inputs += [(self.repeated, one, "") for one in _several(given)]
        return inputs

    def _stands_for_input(
        self, word: str, value: Any, earlier: list[Input], keywords: dict[str, Any]
    ) -> bool:
        """A name that an input shares with a parameter means the input, if the call lacks that."""
        alias = self.interface.namesakes.get(word)
        return (
            alias is not None
            and keywords.get(alias) is None
            and not any(port is self.inputs[alias] for port, _, _ in earlier)
            and (isinstance(value, PATHS) or hasattr(value, "shape"))
        )

    def _keyword_inputs(self, word: str, value: Any, earlier: list[Input]) -> list[Input]:
        port = self.inputs[word]
        if value is None:
            return []
        if port is self.repeated:
            return [(port, one, "") for one in _several(value)]
        if any(other is port for other, _, _ in earlier):
            raise TypeError(f"{self.name}() got multiple values for the input {word!r}")
        return [(port, value, "")]

    def _labelled_input(self, word: str, value: Any) -> Input:
        """An unknown keyword names one of a repeated input, as in `dark=frame`, or is a slip."""
        known = [
            *self.parameters,
            *self.inputs,
            "output",
            *COMMON,
            *SETTINGS,
            *runtime.format_options(),
        ]
        nearest = suggestion(word, known)
        is_file = isinstance(value, PATHS) and (not nearest or os.path.exists(value))
        is_array = len(getattr(value, "shape", ())) > 0
        if self.repeated is None or not (is_file or is_array):
            raise TypeError(f"{self.name}() got an unexpected keyword argument {word!r}{nearest}")
        return self.repeated, value, word

    def _add_params(
        self, params: Any, inputs: list[Input], parameters: dict[str, Any], options: dict[str, Any]
    ) -> None:
        """Fills in what the call's own keywords have left out."""
        origin = params if isinstance(params, PATHS) else "`params`"
        for name, value in _members_of(params).items():
            word = keyword_of(name)
            if word in self.parameters:
                about = self.parameters[word]
                if parameters.get(about["name"]) is None:
                    parameters[about["name"]] = plain_value(about["type"], value)
            elif word in self.inputs and self.inputs[word]["use"] == "named":
                if not any(port is self.inputs[word] for port, _, _ in inputs):
                    inputs += self._keyword_inputs(word, value, inputs)
            elif word in runtime.format_options():
                options.setdefault(word, value)
            else:
                nearest = suggestion(word, self.parameters)
                raise UsageError(f"{origin}: {self.name} has no parameter {word!r}{nearest}")

    def _natives(
        self, inputs: list[Input], session: Session, options: dict[str, Any], common: dict[str, Any]
    ) -> list[tuple[str, Any, str]]:
        natives: list[tuple[str, Any, str]] = []
        images, paths = [], []
        for port, given, label in inputs:
            native = None
            if not isinstance(given, PATHS):
                by_position = self.name.startswith("cpi.")
                native = native_of(in_usual_order(given) if by_position else given, port["kind"])
            elif port["kind"] == "stream":
                if common.keys() & {"checkpoint", "select", "axes"}:
                    raise UsageError("`checkpoint`, `select` and `axes` do not apply to a stream")
                native = stream_at(os.fsdecode(given), options)
            elif port["use"] == "named":
                # `select` and `axes` are about the images, not a mask or a calibration beside them.
                [(native, _)] = session.open([os.fsdecode(given)], options, "", "")
            else:
                images.append(len(natives))
                paths.append(os.fsdecode(given))
            natives.append((port["name"], native, label))
        if images:
            opened = session.open(paths, options, common.get("select", ""), common.get("axes", ""))
            for i, (native, _) in zip(images, opened, strict=True):
                natives[i] = (natives[i][0], native, natives[i][2])
        elif common and ("select" in common or "axes" in common):
            raise UsageError(
                "`select` and `axes` are for inputs that are files; "
                "slice an array, and name its axes with plenor.Array(array, axes=...)"
            )
        return natives


def _members_of(params: Any) -> Mapping[str, Any]:
    """Of an XML file or a dict; or the `parameters` of a report, or of several outputs."""
    if isinstance(params, PATHS):
        return read_parameters(os.fsdecode(params)) or {}
    if isinstance(params, tuple):
        params = getattr(params, "parameters", getattr(params, "report", params))
    if isinstance(params, Value) and params.kind == "tree":
        params = params.load()
    if not isinstance(params, Mapping) or not all(isinstance(name, str) for name in params):
        raise TypeError(
            "`params` must be the path of an XML file, a dict of parameters by name, or the report "
            f"or `parameters` of cpi.inspect, not {type(params).__name__}"
        )
    inner = params.get("parameters")
    return inner if isinstance(inner, Mapping) else params


def _several(given: Any) -> list[Any]:
    """A list of images or paths is several inputs, and a list of numbers is one."""
    if isinstance(given, list | tuple) and all(
        isinstance(one, (*PATHS, Value, dict)) or len(getattr(one, "shape", ())) > 1
        for one in given
    ):
        return list(given)
    return [given]


def function_of(descriptor: Descriptor, module: str, name: str) -> Callable[..., Any]:
    operation = Operation(descriptor)
    shortcut = operation.shortcut().call

    def function(*arguments: Any, **keywords: Any) -> Any:
        result = shortcut(arguments, keywords)
        return operation.run(arguments, keywords) if result is None else result

    function.__module__ = module
    function.__name__ = function.__qualname__ = name
    function.__doc__ = operation.interface.docstring()
    function.__dict__["__signature__"] = operation.interface.signature()
    return function
