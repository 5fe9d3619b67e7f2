"""Writes type stubs for the operations.

A build writes those of the shipped engines. `python -m plenor.stubs` writes them again, with those
of the plugins in PLENOR_PATH.
"""

import sys
import textwrap
from inspect import Parameter, Signature
from pathlib import Path

from plenor._describe import Descriptor, Interface, Source, by_engine

HEADER = """# Generated from the operations' descriptors.
from collections.abc import Sequence
from typing import Any, Literal, SupportsFloat, SupportsIndex, overload

from plenor import Array, Table, Tree, Value
from plenor._signatures import (
    ArrayInput, ElementType, Numbers, Out, Params, Preview, Spans, TableInput, TreeInput,
)
from plenor._types import DeviceChoice, Path, Progress
"""


def _overloads(interface: Interface) -> list[Signature]:
    """The first output in memory; the same as a Value; and whatever `output` and `out` ask for."""
    general = interface.signature()
    own = {*interface.inputs, *interface.parameters}

    def narrowed(**annotations: str) -> Signature:
        entries = dict(general.parameters)
        for name, annotation in annotations.items():
            if name not in own:
                default = None if "None" in annotation else Parameter.empty
                entries[name] = entries[name].replace(
                    annotation=Source(annotation), default=default
                )
        return general.replace(parameters=list(entries.values()))

    plain = narrowed(output="None", out="None", result="Literal['numpy'] | None")
    held = narrowed(output="str | None", out="None", result="Literal['device', 'lazy']")
    anything = general.replace(return_annotation=Source("Any"))
    if "result" in own:
        return [plain, anything]
    return [plain, held.replace(return_annotation=Source("Value")), anything]


def _function(name: str, descriptor: Descriptor) -> str:
    interface = Interface.of(descriptor)
    text = interface.docstring().replace("\\", "\\\\").replace('"', '\\"')
    docstring = textwrap.indent(f'"""{text}\n"""', "    ")
    overloads = _overloads(interface)
    if interface.namesakes:
        overloads += _overloads(interface.with_inputs_named())
    return "".join(f"\n@overload\ndef {name}{one}:\n{docstring}\n" for one in overloads)


def write(descriptors: list[Descriptor], folder: Path) -> None:
    """Writes ENGINE.pyi for each engine, and _engines.pyi, which lists them."""
    engines = by_engine(descriptors)
    files = {"_engines": "".join(f"from plenor import {name} as {name}\n" for name in engines)}
    for engine, functions in engines.items():
        files[engine] = HEADER + "".join(_function(*entry) for entry in functions.items())
    for name, text in files.items():
        (folder / f"{name}.pyi").write_text(text, encoding="utf-8", errors="replace")


if __name__ == "__main__":
    import plenor

    package = Path(plenor.__file__).parent
    try:
        write(list(plenor.operations().values()), package)
    except OSError as error:
        sys.exit(f"The stubs cannot be written: {error}")
    print(f"Wrote the stubs of {len(plenor.operations())} operations to {package}")
