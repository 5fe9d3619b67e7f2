"""Every kernel under Oclgrind, which reports races and accesses out of bounds.

Large groups and the slowest examples take it minutes more, and are left to scripts/drivers.
"""

import json
import subprocess

import numpy as np
import pytest
from faulty_machine import require_passed

# Oclgrind 21.10 computes some optimised kernels wrongly, and cannot run some inlined functions.
OPTIONS = "-cl-opt-disable -Dalways_inline=unused"
OCLGRIND = ["oclgrind", "--data-races", "--build-options", OPTIONS]
# Its own threads race for a table of atomic operations.
OCLGRIND += ["--num-threads", "1"]
# These take long. Their kernels run in other operations, in the other variant, or on tiny inputs.
MADE_OF_OTHERS = (
    "cpi.live",
    "cpi.merge",
    "improc.split",
    "improc.open",
    "improc.close",
    "improc.tophat",
)
SLOW_CPI = ("cpi.correlate", "cpi.refocus", "cpi.reconstruct", "cpi.views")
RECONSTRUCT = "cpi.reconstruct bits.npy --z-a 0 --z-b 100 --z 20,70"
LEFT_OUT = {
    "cpu": (*MADE_OF_OTHERS, "triangles.fit", *SLOW_CPI),
    "gpu": (
        *MADE_OF_OTHERS,
        "triangles.fit",
        *SLOW_CPI,
        "cpi.depth",
        "cpi.section",
        "stereo.match",
    ),
}
TINY = [
    f"{RECONSTRUCT} --method events --bin-b 2",
    f"{RECONSTRUCT} --method dense --aperture 2.5 --detrend 8",
    f"{RECONSTRUCT} --method integers",
    "cpi.section least.npy --z-a 0 --z-b 9 --z 2 --wavelength 0.5 --na 0.125 --steps 1",
    "triangles.fit tiny.npy --count 2 --effort 1 --iterations 1 --polish 1",
    "stereo.match tiny.npy tiny.npy --disparities 4",
    "stereo.match tiny.npy tiny.npy --disparities 4 --method sad --block 3",
]

pytestmark = pytest.mark.parametrize("kernels", ["cpu", "gpu"])


def grind(plenor, *words, group=16, **flags):
    command = [*OCLGRIND, "--max-wgsize", str(group), *plenor.command(*words, **flags)]
    return subprocess.run(command, cwd=plenor.folder, capture_output=True, text=True)


def write_bits(plenor):
    np.save(plenor.folder / "bits.npy", np.random.default_rng(0).random((50, 4, 14)) < 0.3)


def test_no_kernel_has_a_race_or_a_bad_access(plenor, kernels):
    names = [one["name"] for one in plenor.json("list")["operations"]]
    names = [name for name in names if name not in LEFT_OUT[kernels]]
    done = grind(plenor, "selftest", *names, "--json", "--quick", kernels=kernels, patience=900)
    report = json.loads(done.stdout)
    assert [device["vendor"] for device in report["devices"]] == ["Oclgrind"]
    require_passed(report)


@pytest.mark.parametrize("call", TINY)
def test_nor_have_the_slow_ones_on_a_tiny_input(plenor, kernels, call):
    np.save(plenor.folder / "tiny.npy", np.random.default_rng(0).integers(0, 256, (9, 19, 3), "u1"))
    np.save(plenor.folder / "least.npy", np.random.default_rng(0).random((64, 2, 6)) < 0.3)
    write_bits(plenor)
    done = grind(plenor, *call.split(), "-o", "out.npy", device="opencl", kernels=kernels)
    assert done.returncode == 0, done.stderr
    assert "Kernel:" not in done.stderr


def test_the_stand_in_for_tensor_cores_counts_as_the_host_does(plenor, kernels):
    write_bits(plenor)
    call = ["cpi.correlate", "bits.npy", *(["--aperture", "2.5"] if kernels == "cpu" else [])]
    flags = {"device": "opencl", "kernels": kernels, "method": "tensor", "timing": True}
    done = grind(plenor, *call, "-o", "out.npy", group=32, **flags)
    assert done.returncode == 0, done.stderr
    assert "Kernel:" not in done.stderr
    # One is the trial's.
    [use] = json.loads(done.stderr.splitlines()[-1])["device_use"]
    assert use["kernels"]["correlate_tensor"]["launches"] > 1
    assert np.array_equal(np.load(plenor.folder / "out.npy"), plenor.array(*call, device="host"))
