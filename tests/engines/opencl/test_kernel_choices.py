"""Which kernels a device is given: by a trial, and by its tuning."""

import numpy as np
import pytest
from faulty_machine import Machine

TUNING = """<tuning version="1"><tuning_version type="integer">1</tuning_version>
<devices type="list"><item><name>another model</name><vendor>{vendor}</vendor><kind>{kind}</kind>
<driver /><start_seconds type="real">0</start_seconds><launch_seconds type="real">0</launch_seconds>
<usual><kernels /><tile_doublings type="integer">0</tile_doublings><seconds type="real">0</seconds>
</usual><sizes type="list"><item><name>improc.sobel.rows</name><size type="integer">{rows}</size>
</item></sizes></item></devices></tuning>"""


@pytest.mark.parametrize(("tuned", "used"), [(16, 16), (5, 8)])
def test_a_tuned_size_reaches_the_kernel_if_it_is_one_of_its_choices(plenor, tuned, used):
    machine = Machine(plenor)
    path = plenor.folder / "tuning.xml"
    [device] = machine.selftest("improc.sobel", "--quick", kernels="cpu")[1]["devices"]
    path.write_text(TUNING.format(vendor=device["vendor"], kind="cpu", rows=tuned))
    machine.env["PLENOR_TUNING"] = str(path)
    machine.computes(device="opencl", kernels="gpu")
    assert any(f"-DGPU_ROWS={used}" in build.read_text() for build in machine.diary.glob("*.cl"))


@pytest.mark.parametrize(
    ("faults", "method", "counter"),
    [
        ("", "tensor", "correlate_tensor"),
        ("wrong_in=correlate_tensor", "tensor", "correlate_dense"),
        # This one is given PTX, which it cannot build.
        ("basic=1 extension=cl_nv_device_attribute_query", "auto", "correlate_dense"),
    ],
)
def test_tensor_cores_count_only_after_a_good_trial(plenor, faults, method, counter):
    machine = Machine(plenor, faults)
    frames = np.random.default_rng(0).random((600, 5, 26)) < 0.7
    flags = {"device": "opencl", "kernels": "gpu", "method": method, "env": machine.env}
    gamma = plenor.array("cpi.correlate", frames, **flags)
    assert np.array_equal(gamma, plenor.array("cpi.correlate", frames, device="host"))
    counted = [launch[2] for launch in machine.events("launch") if "correlate_" in launch[2]]
    assert counted[-1] == counter
    assert any("-DPTX=" in build.read_text() for build in machine.diary.glob("*.cl"))
