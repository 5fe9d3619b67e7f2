"""Every kernel under Oclgrind, which reports races and accesses out of bounds."""

import json
import subprocess

import pytest
from faulty_machine import require_passed

# Oclgrind 21.10 computes some optimised kernels wrongly.
OCLGRIND = ["oclgrind", "--data-races", "--build-options", "-cl-opt-disable"]


@pytest.mark.parametrize("kernels", ["cpu", "gpu"])
def test_no_kernel_has_a_race_or_a_bad_access(plenor, kernels):
    command = plenor.command("selftest", "--json", kernels=kernels, patience=900)
    report = json.loads(subprocess.run([*OCLGRIND, *command], capture_output=True).stdout)
    assert [device["vendor"] for device in report["devices"]] == ["Oclgrind"]
    require_passed(report)
