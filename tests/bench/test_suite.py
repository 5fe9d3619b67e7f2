"""The benchmark command, on its smallest scale. No time is judged."""

import json
import os
import shutil
import subprocess
import sys

from conftest import ROOT


def suite(folder, *words, program=None):
    command = [sys.executable, "-B", ROOT / "bench/suite.py", "--quick", "--output", folder, *words]
    chosen = {"PLENOR_PROGRAM": str(program)} if program else {}
    return subprocess.run(command, capture_output=True, text=True, env={**os.environ, **chosen})


def test_a_part_is_redone_alone_and_one_that_fails_costs_no_other(plenor, tmp_path):
    page, record = tmp_path / "benchmarks.md", tmp_path / "benchmarks.json"
    done = suite(tmp_path, "multiply", "gray")
    assert done.returncode == 0, done.stderr
    before = json.loads(record.read_text())
    assert min(before["limits"].values()) > 0
    assert "| multiply, float32 |" in page.read_text()
    assert (tmp_path / "images/benchmarks.png").read_bytes().startswith(b"\x89PNG")

    wrong = tmp_path / "wrong"
    wrong.write_text(f'#!/bin/bash\nexec "{plenor.program}" "${{@/%improc.multiply/improc.add}}"\n')
    wrong.chmod(0o755)
    done = suite(tmp_path, "multiply", "small images", program=wrong)
    assert done.returncode == 1
    assert "disagree" in done.stdout and done.stderr.endswith("Pixels: multiply, float32\n")
    assert json.loads(record.read_text())["jobs"] == {
        "Pixels: gray": before["jobs"]["Pixels: gray"]
    }
    text = page.read_text()
    assert "| gray |" in text and "| multiply," not in text
    assert "## Small images\n\nThis is Sobel" in text and "## Nuclei\n\nNot measured" in text


def test_the_page_is_that_of_the_recorded_figures(tmp_path):
    shutil.copy(ROOT / "docs/benchmarks.json", tmp_path)
    assert suite(tmp_path, "--page").returncode == 0
    made, kept = ((folder / "benchmarks.md").read_text() for folder in (tmp_path, ROOT / "docs"))
    assert made == kept, "run: bench/run --page"
