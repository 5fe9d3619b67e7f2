"""The C++ libraries export what their headers declare, and nothing else of plenor's."""

import re

import pytest
from conftest import ROOT
from install_support import BUILD, run


@pytest.mark.parametrize("part", ["core", "acc"])
def test_a_library_exports_only_what_its_headers_declare(part):
    symbols = run("nm", "--dynamic", "--defined-only", "-C", BUILD / f"lib/libplenor_{part}.so")
    exported = set(re.findall(r"^\w+ T plenor::(\w+)", symbols, re.M))
    headers = " ".join(path.read_text() for path in ROOT.glob(f"sdk/{part}/in*/**/*.hpp"))
    declared = set(re.findall(r"(\w+)\(", headers))
    declared |= set(re.findall(r"(?:class|struct) (\w+) ", headers))
    assert len(exported) > 30
    assert exported - declared == set()
