"""Every operation on a device without extensions, and whether the checks reach every kernel."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT, Plenor
from faulty_machine import Machine, require_passed

KERNEL = re.compile(r"^kernel void (\w+)", re.MULTILINE)


def clang(build, *options):
    """Compiles what the driver was given, for no particular processor."""
    flags, source = build.split("\n", 1)
    flags = [flag for flag in flags.split() if flag != "-w"]
    command = ["clang", "-x", "cl", "-target", "spir64", *flags, *options, "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True)


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    """A device without images, fp64 or any other extension, after the whole self-test."""
    machine = Machine(Plenor(tmp_path_factory.mktemp("basic")), "basic=1")
    report = machine.selftest()[1]
    return machine, report, list(machine.diary.glob("*.cl"))


def test_every_operation_works_without_images_fp64_or_64_bit_atomics(checked):
    require_passed(checked[1])


def test_no_kernel_needs_an_extension_that_was_not_offered(checked):
    """The compiler behind the faulty driver has them all, so Clang is asked without them."""
    options = ["-fsyntax-only", "-Xclang", "-cl-ext=-all,+cl_khr_byte_addressable_store"]

    def faults(path):
        done = clang(path.read_text(), *options)
        return done.stderr if done.returncode or "cl_khr_fp64" in done.stderr else ""

    builds = checked[2]
    assert len(builds) > 50
    with ThreadPoolExecutor(2) as pool:
        assert "".join(pool.map(faults, builds)) == ""


def test_the_checks_launch_every_kernel(checked):
    """A file may define a kernel once for each variant, so each definition is given a mark."""
    machine, report, _ = checked
    # Kernels that need fp64 have not run yet.
    idle = {c["operation"] for c in report["devices"][0]["checks"] if c["result"] == "no kernel"}
    machine.env["FAULTY_ICD"] = ""
    require_passed(machine.selftest("--quick", *idle)[1])

    definitions = {}
    for path in (ROOT / "kernels_cl").rglob("*.cl"):
        text = path.read_text()
        for found in KERNEL.finditer(text):
            line = text.count("\n", 0, found.start()) + 1
            body = text[found.start() : text.index("\n}", found.start())]
            definitions[f"{path.parent.name}/{path.name}:{line}"] = (found[1], body)

    launches = machine.events("launch") + machine.events("launch", "plenor-helper")
    missed = set(definitions)
    launches = {tuple(launch[:3]) for launch in launches}
    for build in {launch[1] for launch in launches}:
        source = (machine.diary / build).read_text()
        names = {launch[2] for launch in launches if launch[1] == build}
        suspects = [p for p in missed if definitions[p][0] in names and definitions[p][1] in source]
        for place in suspects:
            source = source.replace(definitions[place][1], f'"{place}" {definitions[place][1]}')
        kept = clang(source, "-E", "-cl-no-stdinc").stdout if suspects else ""
        missed -= {place for place in suspects if f'"{place}"' in kept}
    assert not missed, "give the operations that launch these a trial"
