"""Imaging on any CPU or GPU, with correlation plenoptic imaging.

Each engine is a module, and each of its operations a function:

    image = plenor.read("cells.tif")
    edges = plenor.improc.sobel(image, axis="x")
    plenor.write("edges.tif", edges)

`plenor.operations()` lists them, those of plugins in PLENOR_PATH too.
"""

import typing as _typing

from plenor import _plugins
from plenor._arrays import Array as Array
from plenor._errors import DeviceError as DeviceError
from plenor._errors import Error as Error
from plenor._errors import MissingFileError as MissingFileError
from plenor._errors import OutOfMemoryError as OutOfMemoryError
from plenor._errors import PlenorWarning as PlenorWarning
from plenor._errors import UsageError as UsageError
from plenor._files import open as open
from plenor._files import read as read
from plenor._files import write as write
from plenor._native import version as _version
from plenor._pipelines import Pipeline as Pipeline
from plenor._plugins import devices as devices
from plenor._plugins import formats as formats
from plenor._plugins import load_plugin as load_plugin
from plenor._plugins import operations as operations
from plenor._plugins import rejected as rejected
from plenor._settings import configure as configure
from plenor._settings import using as using
from plenor._tables import Table as Table
from plenor._tables import Tree as Tree
from plenor._types import Device as Device
from plenor._values import Value as Value
from plenor._values import wrap as wrap
from plenor._values import wrap_bits as wrap_bits

if _typing.TYPE_CHECKING:
    from plenor._engines import *  # noqa: F403  (a generated stub)

__version__: str = _version


def __getattr__(name: str) -> _typing.Any:
    """Says why an engine is missing. To a type checker, any other name may be a plugin's."""
    raise _plugins.missing(__name__, name, globals())


_plugins.publish()
