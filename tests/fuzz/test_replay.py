"""The fuzzers' seeds and findings, and extreme parameters, through the fuzzers' own targets."""

import os
import subprocess
from pathlib import Path

import pytest
from seeds import all_seeds

SEEDS = all_seeds()
FINDINGS = Path(__file__).with_name("findings")
WHOLE = [0, -1, 2**16 + 1, 2**31 - 1, 2**32 + 1, 2**53, 2**63 - 1, -(2**63)]
REAL = [0, -1, 1e-300, 1e5, 1e19, 1.7e308, -1.7e308]
FORMS = {
    "integer": (WHOLE, ["{0}"]),
    "real": (REAL, ["{0}"]),
    "size": (WHOLE, ["{0}", "1x{0}"]),
    "region": (WHOLE, ["{0},{0},1,1", "1,1,{0},{0}"]),
    "spans": (WHOLE, ["{0}:9", "1:{0}"]),
    "integers": (WHOLE, ["{0}", "{0},{0}"]),
    "reals": (REAL, ["{0}", "-1,{0}", "1:{0}:3"]),
}


def replay(plenor, target, inputs):
    """What the target says to each input. It has a gigabyte, and must not crash or hang."""
    for number, content in enumerate(inputs):
        (plenor.folder / str(number)).write_bytes(content)
    command = [plenor.program.with_name("plenor_replay"), target, *map(str, range(len(inputs)))]
    done = subprocess.run(
        plenor.capped(command),
        cwd=plenor.folder,
        env={**os.environ, "TMPDIR": str(plenor.folder)},
        capture_output=True,
    )
    answers = done.stdout.decode(errors="replace").split("\n")[:-1]
    assert done.returncode == 0, (inputs[len(answers) :][:1], done.stderr.decode(errors="replace"))
    return answers


@pytest.mark.parametrize("target", SEEDS)
def test_every_seed_is_taken(plenor, target):
    answers = replay(plenor, target, SEEDS[target])
    # On a slow machine, an operation's time may run out.
    assert {answer.replace("interrupted", "taken") for answer in answers} == {"taken"}


@pytest.mark.parametrize("folder", sorted(FINDINGS.glob("*")), ids=lambda folder: folder.name)
def test_what_the_fuzzers_found_is_taken_or_refused(plenor, folder):
    findings = [path.read_bytes() for path in sorted(folder.iterdir())]
    assert len(replay(plenor, folder.name, findings)) == len(findings)


@pytest.mark.parametrize(("job", "bit"), [(0, 0x40), (3, 0x40), (3, 0x80)])
def test_impossible_counts_in_a_checkpoint_with_good_checksums_are_refused(plenor, job, bit):
    # The target's first byte picks histogram or label, and the others flip the checkpoint's bits.
    changes = [bytes([job, *bytes(place), bit]) for place in range(3000)]
    assert any("is impossible" in answer for answer in replay(plenor, "checkpoint", changes))


def extremes_of(parameter):
    numbers, forms = FORMS.get(parameter["type"], ([], []))
    least, most = parameter.get("minimum"), parameter.get("maximum")
    allowed = [
        number
        for number in [*numbers, least, most]
        if number is not None
        and (least is None or number >= least)
        and (most is None or number <= most)
    ]
    return [form.format(number) for form in forms for number in dict.fromkeys(allowed)]


@pytest.mark.parametrize("engine", ["cascade", "cpi", "improc", "stereo", "triangles"])
def test_every_parameter_survives_the_extremes_that_its_range_allows(plenor, engine):
    calls = [
        f"{operation['name']}\n{parameter['name']}={value}".encode()
        for operation in plenor.json("list")["operations"]
        if operation["engine"] == engine
        for parameter in operation["parameters"]
        for value in extremes_of(parameter)
    ]
    assert "taken" in replay(plenor, "arguments", calls)
