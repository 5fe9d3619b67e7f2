"""The command under a locale that writes 0,5. A host under one is in host_faults_test.cpp."""

import subprocess

import numpy as np


def test_a_decimal_comma_changes_no_result_and_no_number(plenor, tmp_path):
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de"], check=True)
    comma = {"LOCPATH": str(tmp_path), "LC_ALL": "de"}
    assert subprocess.check_output(["/usr/bin/printf", "%.1f", "1"], env=comma) == b"1,0"
    np.save(tmp_path / "a.npy", np.float32([[1, 3]]))
    for device in ("host", "opencl"):
        flags = {"formula": "a * 0.5", "device": device, "env": comma}
        assert plenor.array("improc.expression", "a.npy", **flags).tolist() == [[0.5, 1.5]]
    printed = plenor("improc.statistics", "result.npy", env=comma).stdout
    assert "1.5" in printed and printed == plenor("improc.statistics", "result.npy").stdout
    refused = plenor.fails(2, "improc.gaussian", "a.npy", "-o", "b.npy", sigma="0,5", env=comma)
    assert "decimal point" in refused
