"""What the loaded plugins offer, and a module for each engine."""

import os
import sys
from collections.abc import Iterable
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from plenor._calls import function_of
from plenor._describe import Descriptor, by_engine
from plenor._errors import Error
from plenor._names import suggestion
from plenor._settings import runtime
from plenor._types import Device, Path


def devices() -> list[Device]:
    """The host first, then each device. The first call starts the drivers."""
    return [Device(*row) for row in runtime.devices()]


def operations() -> dict[str, Descriptor]:
    """Each operation's descriptor by its name, as `plenor list --json` prints it."""
    return {descriptor["name"]: descriptor for descriptor in runtime.describe()["operations"]}


def formats() -> dict[str, Descriptor]:
    """Each file format's descriptor, with its extensions and options, by its name."""
    return {descriptor["name"]: descriptor for descriptor in runtime.describe()["formats"]}


def rejected() -> dict[str, str]:
    """Why each plugin that could not be used was rejected, by its path."""
    return {plugin["path"]: plugin["reason"] for plugin in runtime.describe()["rejected"]}


def load_plugin(path: "Path") -> None:
    """Loads a plugin that is not in PLENOR_PATH. Its operations become functions too."""
    library = os.path.realpath(path)
    runtime.load(library)
    if (reason := rejected().get(library)) is not None:
        raise Error(f"{os.fsdecode(path)}: {reason}")
    publish()


def missing(module: str, name: str, known: Iterable[str]) -> AttributeError:
    hint = suggestion(name, (word for word in known if not word.startswith("_")))
    for path, reason in rejected().items():
        if os.path.basename(path).split(".")[0] in (name, "lib" + name):
            hint = f"; the plugin {path} was rejected: {reason}"
    return AttributeError(f"module {module!r} has no attribute {name!r}{hint}")


def _no_such_operation(module: ModuleType, name: str) -> Any:
    raise missing(module.__name__, name, module.__all__)


def publish() -> None:
    """Makes `plenor.ENGINE.OPERATION` for each operation that has no function yet."""
    for engine, descriptors in by_engine(runtime.describe()["operations"]).items():
        name = f"plenor.{engine}"
        module = sys.modules.setdefault(name, ModuleType(name))
        members = vars(module)
        for word, descriptor in descriptors.items():
            if word not in members:
                members[word] = function_of(descriptor, name, word)
        summaries = (f"{word}: {about['summary']}" for word, about in descriptors.items())
        members.update(
            __doc__="\n".join([f"The operations of the engine {engine}.\n", *summaries]),
            __all__=list(descriptors),
            __spec__=ModuleSpec(name, None),
            __getattr__=partial(_no_such_operation, module),
        )
        setattr(sys.modules["plenor"], engine, module)
