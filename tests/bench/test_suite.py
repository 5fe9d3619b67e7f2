"""The benchmark command, on its smallest scale. No time is judged."""

import json
import os
import subprocess
import sys

from conftest import ROOT


def suite(folder, *words, program=None):
    command = [sys.executable, "-B", ROOT / "bench/suite.py", "--quick", "--output", folder, *words]
    chosen = {"PLENOR_PROGRAM": str(program)} if program else {}
    return subprocess.run(command, capture_output=True, text=True, env={**os.environ, **chosen})


def test_a_job_is_redone_alone_and_a_wrong_answer_gets_no_figure(plenor, tmp_path):
    page = tmp_path / "benchmarks.md"
    page.write_text("Before\n<!-- bench/run writes from here -->\nold\n<!-- to here -->\nAfter\n")
    done = suite(tmp_path, "multiply", "gray")
    assert done.returncode == 0, done.stderr
    record = json.loads((tmp_path / "benchmarks.json").read_text())
    assert min(record["limits"].values()) > 0
    assert "| multiply, float32 |" in page.read_text()
    assert (tmp_path / "images/benchmarks.png").read_bytes().startswith(b"\x89PNG")

    wrong = tmp_path / "wrong"
    wrong.write_text(f'#!/bin/bash\nexec "{plenor.program}" "${{@/%improc.multiply/improc.add}}"\n')
    wrong.chmod(0o755)
    done = suite(tmp_path, "multiply", program=wrong)
    assert done.returncode == 1
    assert "The answers differ" in done.stderr
    kept = json.loads((tmp_path / "benchmarks.json").read_text())["jobs"]
    assert kept == {"Pixels: gray": record["jobs"]["Pixels: gray"]}
    text = page.read_text()
    assert text.startswith("Before\n") and text.endswith("\nAfter\n")
    assert "| gray |" in text and "multiply," not in text and "\nold\n" not in text
