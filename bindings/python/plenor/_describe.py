"""An operation's descriptor as a Python signature and docstring. A build uses it without NumPy."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from inspect import Parameter, Signature
from typing import Any

from plenor._errors import in_python_terms
from plenor._names import keyword_of

Descriptor = dict[str, Any]

RESULT_TYPES = {"array": "Array", "table": "Table", "tree": "Tree"}
INPUT_TYPES = {"array": "ArrayInput", "table": "TableInput", "tree": "TreeInput"}
# The annotation of each type of parameter, and how its value is laid out.
PARAMETER_TYPES = {
    "flag": ("bool", ""),
    "integer": ("SupportsIndex", ""),
    "real": ("SupportsFloat", ""),
    "text": ("str | Numbers", ""),
    "choice": ("", ""),
    "path": ("Path", ""),
    "region": ("Numbers", "(x, y, width, height)"),
    "size": ("Numbers", "(width, height), or one number for both"),
    "spans": ("Spans", "(first, count), a range, or a list of either"),
    "integers": ("Numbers", "a sequence of integers"),
    "reals": ("Numbers", "a sequence of numbers, or 'first:last:count'"),
}
# The keywords of every operation, besides `output`.
COMMON = {
    "out": "Out | None",
    "result": "Literal['numpy', 'device', 'lazy'] | None",
    "progress": "Progress | bool | None",
    "preview": "Preview | None",
    "checkpoint": "Path | None",
    "params": "Params | None",
    "select": "str | None",
    "axes": "str | None",
    "device": "DeviceChoice | None",
    "threads": "int | None",
    "memory": "int | str | None",
}
COMMON_HELP = """Other Parameters
----------------
output : str or sequence of str
    The output to compute, in place of the first. Several give a named tuple.
out : array, path or dict
    An array to fill, or a file to stream to; or one of them for each output's name.
result : {'numpy', 'device', 'lazy'}
    'device' leaves the result on the device, and 'lazy' only plans it. Both give a `Value`.
progress : callable or True
    Called with (stage, fraction). True shows a line on stderr.
preview : callable
    Called with (output's name, early result), if the operation has any.
checkpoint : path
    A file from which the same call resumes, if it is interrupted or killed.
params : path or dict
    Parameters from an XML file, a dict, or what `cpi.inspect` returns. Keywords win.
select, axes, **options
    For inputs and outputs that are files: see `plenor.read` and `plenor.write`.
device, threads, memory
    See `plenor.configure`."""


class Source(str):
    """Code that a signature shows without quotes."""

    def __repr__(self) -> str:
        return str(self)


@dataclass(frozen=True)
class Interface:
    """An operation's inputs and parameters by their keywords, in the order of its signature."""

    descriptor: Descriptor
    inputs: dict[str, Descriptor]
    parameters: dict[str, Descriptor]
    # Names that a required input shares with a parameter, and that input's own keyword.
    namesakes: dict[str, str]

    @classmethod
    def of(cls, descriptor: Descriptor) -> "Interface":
        parameters: dict[str, Descriptor] = {}
        for parameter in descriptor["parameters"]:
            parameters[keyword_of(parameter["name"], parameters)] = parameter
        inputs: dict[str, Descriptor] = {}
        for port in sorted(descriptor["inputs"], key=lambda port: port["use"] == "named"):
            inputs[keyword_of(port["name"], {*parameters, *inputs})] = port
        namesakes = {
            keyword_of(port["name"]): word
            for word, port in inputs.items()
            if port["use"] == "required" and keyword_of(port["name"]) in parameters
        }
        return cls(descriptor, inputs, parameters, namesakes)

    def with_inputs_named(self) -> "Interface":
        """As a call sees it that gives inputs by the names that they share with parameters."""
        names = {alias: name for name, alias in self.namesakes.items()}
        inputs = {names.get(word, word): port for word, port in self.inputs.items()}
        parameters = {word: one for word, one in self.parameters.items() if word not in inputs}
        return Interface(self.descriptor, inputs, parameters, {})

    def signature(self) -> Signature:
        names = [output["name"] for output in self.descriptor["outputs"]]
        common = {"output": f"Literal{names} | Sequence[str] | None", **COMMON}
        entries = [*self._input_entries(), *map(self._parameter_entry, self.parameters)]
        taken = {entry.name for entry in entries}
        for name, annotation in common.items():
            if name not in taken:
                entries.append(_entry(name, Parameter.KEYWORD_ONLY, annotation, None))
        entries.append(_entry(keyword_of("options", taken), Parameter.VAR_KEYWORD, "Any"))
        result = RESULT_TYPES[self.descriptor["outputs"][0]["kind"]]
        return Signature(entries, return_annotation=Source(result))

    def _input_entries(self) -> Iterator[Parameter]:
        by_keyword = may_be_absent = False
        for word, port in self.inputs.items():
            annotation = INPUT_TYPES.get(port["kind"], "ArrayInput")
            if port["use"] == "repeated" and not by_keyword:
                by_keyword = True
                yield _entry(word, Parameter.VAR_POSITIONAL, annotation)
                continue
            by_keyword = by_keyword or port["use"] == "named"
            may_be_absent = may_be_absent or port["use"] != "required"
            kind = Parameter.KEYWORD_ONLY if by_keyword else Parameter.POSITIONAL_OR_KEYWORD
            if may_be_absent:
                yield _entry(word, kind, annotation + " | None", None)
            else:
                yield _entry(word, kind, annotation)

    def _parameter_entry(self, word: str) -> Parameter:
        parameter = self.parameters[word]
        default = parameter["default"]
        types = [PARAMETER_TYPES[parameter["type"]][0]]
        if parameter["choices"]:
            types.append(f"Literal{parameter['choices']}")
        if {"uint8", "float32"} <= set(parameter["choices"]):
            types.append("ElementType")
        if default is None and parameter["optional"]:
            types.append("None")
        elif default is None:
            default = Parameter.empty
        annotation = " | ".join(filter(None, types))
        shown = tuple(default) if isinstance(default, list) else default
        return _entry(word, Parameter.KEYWORD_ONLY, annotation, shown)

    def docstring(self) -> str:
        about = self.descriptor
        also = {alias: f", also as `{name}`" for name, alias in self.namesakes.items()}
        arguments = [
            _item(word, _takes(port) + also.get(word, ""), port)
            for word, port in self.inputs.items()
        ]
        arguments += [_item(word, _rules(entry), entry) for word, entry in self.parameters.items()]
        outputs = [
            _item(port["name"], RESULT_TYPES[port["kind"]] + (", on request" if i else ""), port)
            for i, port in enumerate(about["outputs"])
        ]
        command = about["example"]["command"]
        sections = [
            _paragraphs(about["summary"] + "."),
            _paragraphs(about["details"]),
            "\n".join(["Parameters", "----------", *arguments]) if arguments else "",
            "\n".join(["Returns", "-------", *outputs]),
            COMMON_HELP,
            command and f"Notes\n-----\nOn the command line: plenor {about['name']} {command}",
        ]
        return "\n\n".join(filter(None, sections))


def _entry(name: str, kind: Any, annotation: str, default: Any = Parameter.empty) -> Parameter:
    return Parameter(name, kind, default=default, annotation=Source(annotation))


def _paragraphs(text: str, indent: str = "") -> str:
    return "\n".join(
        textwrap.fill(line, 92, initial_indent=indent, subsequent_indent=indent)
        for line in in_python_terms(text).splitlines()
    )


def _item(name: str, kind: str, described: Descriptor) -> str:
    return f"{name} : {kind}\n{_paragraphs(described['summary'], '    ')}"


def _takes(port: Descriptor) -> str:
    return f"{'optional ' if port['use'] in ('optional', 'named') else ''}{port['kind']} or path"


def _rules(parameter: Descriptor) -> str:
    """Such as "real, in pixels, above 0, default 1.0"."""
    kind = parameter["type"]
    forms = [] if kind == "choice" else [PARAMETER_TYPES[kind][1] or kind]
    if parameter["choices"]:
        forms.append("{" + ", ".join(map(repr, parameter["choices"])) + "}")
    rules = [" or ".join(forms)]
    if parameter["unit"]:
        rules.append(f"in {parameter['unit']}")
    if parameter["minimum"] is not None:
        bound = "above" if parameter["excludes_minimum"] else "at least"
        rules.append(f"{bound} {parameter['minimum']:.12g}")
    if parameter["maximum"] is not None:
        rules.append(f"at most {parameter['maximum']:.12g}")
    if parameter["default"] is not None:
        rules.append(f"default {parameter['default']!r}")
    elif parameter["optional"]:
        rules.append("optional")
    return ", ".join(rules)


def by_engine(descriptors: list[Descriptor]) -> dict[str, dict[str, Descriptor]]:
    """Module and function names: `engine.operation` is `plenor.engine.operation`."""
    engines: dict[str, dict[str, Descriptor]] = {}
    for descriptor in descriptors:
        prefix, dot, rest = descriptor["name"].partition(".")
        engine, name = (prefix, rest) if dot else (descriptor["engine"], prefix)
        functions = engines.setdefault(module_name(engine), {})
        functions[keyword_of(name, functions)] = descriptor
    return engines


def module_name(engine: str) -> str:
    """An engine cannot take a name of the package's own."""
    own = "configure devices formats load_plugin open operations read rejected stubs using wrap"
    word = keyword_of(engine, [*own.split(), "wrap_bits", "write"])
    return word if word[0].islower() else word + "_"
