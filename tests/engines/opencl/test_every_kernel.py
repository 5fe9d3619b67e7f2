"""Every operation on a device without extensions, and whether the checks reach every kernel."""

import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import gpu_compilers
import pytest
from conftest import ROOT, Plenor
from faulty_machine import Machine, require_passed

KERNEL = re.compile(r"^kernel (?:__attribute__\(.*\) )?void (\w+)", re.MULTILINE)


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


@pytest.fixture(scope="module")
def gpu_builds(checked):
    """One build of each program that a GPU runs, and the hot ones as NVIDIA's driver gets them."""
    if not shutil.which("clang") or not gpu_compilers.LIBCLC.exists():
        pytest.skip("needs clang and libclc")
    for_cpus = [path.read_text().split("\n")[0] for path in ROOT.glob("kernels_cl/*/*_cpu.cl")]
    builds = {}
    for build in sorted(path.read_text() for path in checked[2]):
        flags, source = build.split("\n", 1)
        if not re.search(r"GPU=0|LANE_BYTES=[1-9]", flags) and not any(
            s in source for s in for_cpus
        ):
            builds.setdefault(source, build)
    assert len(builds) > 20

    def with_flags(kernel, flags):
        [source] = [source for source in builds if f"void {kernel}(" in source]
        return f"-cl-std=CL1.2 -w -DGPU=1 {flags}\n{source}"

    tensor = "-DPTX=1 -DWARPS_A=2 -DWARPS_B=4 -DBYTES={} -DWINDOWS={}"
    hot = [with_flags("correlate_tensor", tensor.format(*kind)) for kind in ("00", "01", "10")]
    hot.append(with_flags("reduce_x", "-DSLABS=4 -DGROUP=256 -DSAMPLES=256 -DPLANES=13"))
    return list(builds.values()), hot


def test_gpu_kernels_assemble_for_nvidia_without_spills(gpu_builds):
    if not gpu_compilers.PTXAS:
        pytest.skip("needs ptxas")

    def spills(build):
        ptx = gpu_compilers.for_nvidia(build)
        found = [gpu_compilers.spilled_bytes(ptx, card) for card in ("sm_80", "sm_90")]
        assert all(found)
        return [(kernel, count) for card in found for kernel, count in card.items() if count]

    with ThreadPoolExecutor(2) as pool:
        assert [spill for some in pool.map(spills, sum(gpu_builds, [])) for spill in some] == []


@pytest.mark.parametrize("processor", ["gfx90a", "gfx1030"])
def test_gpu_kernels_compile_for_amd(gpu_builds, processor):
    with ThreadPoolExecutor(2) as pool:
        for code in pool.map(lambda build: gpu_compilers.for_amd(build, processor), gpu_builds[0]):
            assert f"--{processor}" in code
            assert "s_endpgm" in code


def test_the_checks_launch_every_kernel(checked):
    """A file may define a kernel once for each variant, so each definition is given a mark."""
    machine, report, _ = checked
    # Kernels that need fp64 have not run yet.
    idle = {c["operation"] for c in report["devices"][0]["checks"] if c["result"] == "no kernel"}
    machine.env["FAULTY_ICD"] = ""
    require_passed(machine.selftest("--quick", *idle, "cpi.pairs")[1])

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
