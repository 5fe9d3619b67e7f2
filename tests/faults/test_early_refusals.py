"""A file that cannot hold a result is refused before the work, though the plan itself computes."""

import os
import subprocess
import sys

import pytest

FOCUS = "--z-a 0 --z-b 9 --z 0:9:3"
PIPELINE = """<pipeline version="1">
  <read name="frames" file="hours.bin"/>
  <step name="stack" operation="cpi.reconstruct" from="frames" z_a="0" z_b="9" z="0:9:3"/>
  <write from="stack.stack" file="out.pgm"/>
</pipeline>"""
PYTHON = """import plenor
plenor.cpi.reconstruct("hours.bin", z_a=0, z_b=9, z="0:9:3", out={"stack": "out.pgm"})"""


@pytest.fixture
def refusal(plenor):
    """Runs a command on far more frames than its processor time allows."""
    with open(plenor.folder / "hours.bin", "wb") as frames:
        frames.truncate(1 << 34)
    (plenor.folder / "steps.xml").write_text(PIPELINE)

    def run(command):
        done = subprocess.run(
            plenor.capped(command, 5), cwd=plenor.folder, capture_output=True, text=True
        )
        assert done.returncode in (1, 2), done.stderr
        assert sorted(os.listdir(plenor.folder)) == ["hours.bin", "steps.xml"]
        return done.stderr

    return run


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"cpi.reconstruct hours.bin {FOCUS} -o stack=out.pgm", "out.pgm: "),
        (f"cpi.reconstruct hours.bin {FOCUS} -o stack.h5 -o mean_b=out.jpg", "out.jpg: "),
        (f"cpi.reconstruct hours.bin {FOCUS} -o sheet=out.csv", "cannot hold this array"),
        ("cpi.correlate hours.bin -o gamma=out.png", "out.png: "),
        ("run steps.xml", "out.pgm: "),
    ],
)
def test_the_command_refuses_at_once(plenor, refusal, command, cause):
    assert cause in refusal(plenor.command(*command.split(), device="host"))


@pytest.mark.skipif("PLENOR_SANITISED" in os.environ, reason="Python has no sanitiser")
def test_so_does_python(refusal):
    assert "out.pgm: " in refusal([sys.executable, "-c", PYTHON])
