"""The manual's notebook runs as it stands, and finds the depths that it simulated."""

import json

import matplotlib
import pytest
from conftest import ROOT

CELLS = json.loads((ROOT / "docs/depth-map.ipynb").read_text(encoding="utf-8"))["cells"]
CODE = [cell for cell in CELLS if cell["cell_type"] == "code"]


def test_it_is_stored_with_its_pictures_after_one_run_from_the_top():
    assert [cell["execution_count"] for cell in CODE] == list(range(1, len(CODE) + 1))
    outputs = [output for cell in CODE for output in cell["outputs"]]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
    assert "error" not in {output["output_type"] for output in outputs}


def test_its_cells_find_both_objects_within_half_a_plane(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    names = {}
    for cell in CODE:
        exec(compile("".join(cell["source"]), cell["id"], "exec"), names)
    assert [names["ring_depth"], names["cross_depth"]] == pytest.approx([30, 90], abs=5)
    assert (tmp_path / "depth.tif").exists()
