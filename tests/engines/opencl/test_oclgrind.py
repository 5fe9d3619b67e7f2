"""Every kernel under Oclgrind, which reports races and accesses out of bounds.

Small tiles and odd sizes take it minutes more, and are left to scripts/drivers.
"""

import json
import subprocess

import pytest
from faulty_machine import require_passed

# Oclgrind 21.10 computes some optimised kernels wrongly, and cannot run some inlined functions.
OCLGRIND = [
    "oclgrind",
    "--data-races",
    "--max-wgsize",
    "16",
    "--build-options",
    "-cl-opt-disable -Dalways_inline=unused",
]


@pytest.mark.parametrize("kernels", ["cpu", "gpu"])
def test_no_kernel_has_a_race_or_a_bad_access(plenor, kernels):
    command = plenor.command("selftest", "--json", "--quick", kernels=kernels, patience=900)
    report = json.loads(subprocess.run([*OCLGRIND, *command], capture_output=True).stdout)
    assert [device["vendor"] for device in report["devices"]] == ["Oclgrind"]
    require_passed(report)
