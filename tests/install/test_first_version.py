"""What was built against version 1 of the ABI keeps working. version1/ is never edited."""

import re

import pytest
from conftest import ROOT
from install_support import BUILD, HERE, library, run

FROZEN = HERE / "version1"
CURRENT = ROOT / "sdk/abi/include"
STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-I", FROZEN]


def declarations_in(header):
    """Each struct's fields, each constant's value, and each function's declaration, by name."""
    text = re.sub(r"/\*.*?\*/", " ", header.read_text(), flags=re.S)
    found = dict(re.findall(r"#define (PLENOR_\w+) ([\d\"].*?)\s*$", text, re.M))
    text = " ".join(re.findall(r"\w+|\S", re.sub(r"^#.*", "", text, flags=re.M)))
    found |= re.findall(r"(PLENOR_\w+) = (\d+)", text)
    found |= re.findall(r"typedef struct (\w+) { (.*?) }", text)
    found |= {name: whole for whole, name in re.findall(r"PLENOR_API ([^;(]* (\w+) \(.*?);", text)}
    return found


@pytest.mark.parametrize("name", sorted(path.name for path in FROZEN.rglob("*.h")))
def test_a_header_has_only_grown(name):
    now = declarations_in(CURRENT / "plenor/abi" / name)
    then = declarations_in(FROZEN / "plenor/abi" / name)
    assert then
    for key, declared in then.items():
        may_grow = declared.startswith("size_t size ;") and key != "plenor_error"
        assert now[key].startswith(declared) if may_grow else now[key] == declared, key


def test_an_old_host_runs_an_old_plugin(tmp_path):
    plugin = library(tmp_path / "plugins/old.so", "cc", *STRICT, FROZEN / "plugin.c")
    link = [BUILD / "lib/libplenor_c.so.1", f"-Wl,-rpath,{BUILD / 'lib'}"]
    run("cc", *STRICT, FROZEN / "host.c", *link, "-o", tmp_path / "host")
    for device in ("host", "opencl"):
        assert run(tmp_path / "host", plugin.parent, device) == "41 44 42 45 43 46 "


def test_the_c_library_exports_what_its_header_declares():
    symbols = run("nm", "--dynamic", "--defined-only", BUILD / "lib/libplenor_c.so.1").split()
    declared = declarations_in(CURRENT / "plenor/abi/host.h")
    functions = {name for name, text in declared.items() if f" {name} (" in text}
    assert {word for word in symbols if word.startswith("plenor_")} == functions
