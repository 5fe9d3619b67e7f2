"""ACC's folders, and the Python package's modules, depend on each other in one direction."""

import ast
import re
from graphlib import TopologicalSorter

from conftest import ROOT

SOURCES = ROOT / "sdk/acc/src"
# As in docs/architecture.md. Each may include its own files, and those of the ones before it.
LAYERS = [
    ["values"],
    ["devices"],
    ["analyser/graph"],
    ["analyser/output"],
    ["analyser/tiling", "analyser/context.hpp"],
    ["analyser/execute"],
    ["files"],
    ["streams"],
    ["loading"],
    ["jobs"],
    ["checkpoint"],
    ["cluster"],
    ["tuning"],
    ["checks"],
]


def layer_of(path):
    found = [
        n for n, names in enumerate(LAYERS) for name in names if f"{path}/".startswith(f"{name}/")
    ]
    assert found, f"{path} is in no layer"
    return found[0]


def test_no_folder_of_acc_includes_a_later_one():
    includes = [
        (source.relative_to(SOURCES).as_posix(), header)
        for source in SOURCES.rglob("*.?pp")
        for header in re.findall(r'^#include "((?!plenor/).*)"', source.read_text(), re.M)
    ]
    assert len(includes) > 100
    assert [pair for pair in includes if layer_of(pair[1]) > layer_of(pair[0])] == []


def test_the_python_modules_import_each_other_in_no_circle():
    imports = {
        module.stem: {
            node.module.removeprefix("plenor.")
            for node in ast.walk(ast.parse(module.read_text()))
            if isinstance(node, ast.ImportFrom) and node.module.startswith("plenor.")
        }
        for module in (ROOT / "bindings/python/plenor").glob("*.py")
    }
    assert "_arrays" in imports["_values"]
    TopologicalSorter(imports).prepare()
