"""docs/operations.md, which is made from the descriptors."""

import shlex

from conftest import ROOT

SHIPPED = {"PLENOR_PATH": ""}


def test_the_reference_is_current(plenor):
    made = plenor("help", "--markdown", env=SHIPPED).stdout
    page = (ROOT / "docs/operations.md").read_text(encoding="utf-8")
    assert page == made, "run: build/bin/plenor help --markdown > docs/operations.md"


def test_every_example_in_it_is_a_right_call(plenor):
    # The budget is read last: after the inputs, parameters and outputs, and before any file.
    for operation in plenor.json("list", env=SHIPPED)["operations"]:
        words = [operation["name"], *shlex.split(operation["example"]["command"])]
        assert "--memory: 'last'" in plenor.fails(2, *words, memory="last"), words
