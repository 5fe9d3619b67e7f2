"""`plenor selftest` finds what is wrong with a driver, and goes on."""

import json

from faulty_machine import Machine

TWO = ["improc.sobel", "improc.gray", "--quick", "--kernels", "gpu"]


def results(report):
    return {check["operation"]: check for check in report["devices"][0]["checks"]}


def test_the_report_names_the_machine_and_goes_to_files(plenor):
    machine = Machine(plenor, "start=crash", pocl=True)
    text = plenor("selftest", *TWO, "-o", "a.txt", "-o", "a.json", env=machine.env).stdout
    assert (plenor.folder / "a.txt").read_text() == text
    assert "unusable: the driver does not start" in text
    assert "3 passed, 0 failed" in text
    report = json.loads((plenor.folder / "a.json").read_text())
    assert (report["version"], report["passed"]) == (1, True)
    assert report["devices"][1]["driver"] in text
    assert report["system"] in text


def test_a_wrong_result_is_found(plenor):
    status, report = Machine(plenor, "wrong_in=gray").selftest(*TWO)
    checks = results(report)
    assert (status, report["passed"]) == (1, False)
    assert (checks["improc.sobel"]["result"], checks["improc.gray"]["result"]) == (
        "passed",
        "failed",
    )
    assert "1 of 1961 numbers differ" in checks["improc.gray"]["message"]


def test_a_crash_costs_one_check(plenor):
    machine = Machine(plenor)
    for kernel, other in (("sobel", "gray"), ("gray", "sobel")):
        machine.env["FAULTY_UNSEEN"] = f"crash_in={kernel}"
        checks = results(machine.selftest(*TWO)[1])
        assert checks[f"improc.{other}"]["result"] == "passed"
        assert checks[f"improc.{kernel}"]["result"] == "crashed"
        assert "internal error" in checks[f"improc.{kernel}"]["printed"]


def test_a_hang_is_timed_out(plenor):
    status, report = Machine(plenor, "hang_in=gray").selftest(*TWO[1:], patience=1)
    assert (status, results(report)["improc.gray"]["result"]) == (1, "hung")


def test_a_failing_device_is_not_covered_for_by_another(plenor):
    status, report = Machine(plenor, "lose_at=2", pocl=True).selftest(*TWO)
    assert status == 1
    assert [device["failed"] > 0 for device in report["devices"]] == [True, False]


def test_with_nothing_to_check_it_does_not_pass(plenor):
    status, report = Machine(plenor, "devices=0").selftest()
    assert status == 1
    assert "no OpenCL device" in report["problems"][0]


def test_wrong_calls_are_refused_before_the_work(plenor):
    assert "improc.sobel" in plenor.fails(2, "selftest", "improc.sobol")
    assert "plenor devices" in plenor.fails(2, "selftest", device=99)
    assert "plenor devices" in plenor.fails(2, "selftest", device="host")
    assert "--large" in plenor.fails(2, "selftest", large="huge")
    assert "does not exist" in plenor.fails(1, "selftest", "-o", "absent/report.txt")
