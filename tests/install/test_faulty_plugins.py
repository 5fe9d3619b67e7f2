"""A plugin's mistake costs only that plugin, and the user is told what it was."""

import numpy as np
import pytest
from conftest import ROOT
from install_support import BUILD, HEADERS, HERE, IMAGE, ONE_POCL_THREAD, library, run


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    path = tmp_path_factory.mktemp("faulty") / "faulty.so"
    return library(path, "cc", *HEADERS, HERE / "faulty_plugin.c")


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    path = tmp_path_factory.mktemp("foreign") / "foreign.so"
    flags = ["-std=c++17", "-stdlib=libc++", "-fvisibility=hidden"]
    return library(path, "clang++", *flags, *HEADERS, HERE / "throwing_plugin.cpp")


def with_fault(plugin, fault=""):
    return {"PLENOR_PATH": str(plugin.parent), "FAULT": fault}


def reason_for_rejecting(plenor, plugin, fault=""):
    """Also requires that all else is listed as if the plugin were not there."""
    listed = plenor.json("list", env=with_fault(plugin, fault))
    (rejected,) = listed["rejected"]
    assert rejected["path"] == str(plugin)
    assert listed | {"rejected": []} == plenor.json("list")
    return rejected["reason"]


def test_a_file_that_is_no_plugin_or_lacks_a_dependency_is_rejected(plenor, tmp_path):
    text = tmp_path / "text" / "notes.so"
    text.parent.mkdir()
    text.write_text("No library, though it is long enough to have the header of one. " * 4)
    assert "invalid ELF header" in reason_for_rejecting(plenor, text)
    assert "notes.so" in plenor("list", env=with_fault(text)).stdout

    (tmp_path / "other.c").write_text("int other;")
    other = library(tmp_path / "other" / "libgone.so", "cc", tmp_path / "other.c")
    assert "does not export plenor_plugin_entry" in reason_for_rejecting(plenor, other)
    link = [HERE / "faulty_plugin.c", "-L", other.parent, "-Wl,--no-as-needed", "-lgone"]
    needy = library(tmp_path / "needy" / "needy.so", "cc", *HEADERS, *link)
    assert "libgone.so" in reason_for_rejecting(plenor, needy)


@pytest.mark.parametrize("share", [0.1, 0.6, 0.99])
def test_a_plugin_that_is_cut_short_is_rejected(plenor, faulty, tmp_path, share):
    whole = faulty.read_bytes()
    cut = tmp_path / "cut.so"
    cut.write_bytes(whole[: int(share * len(whole))])
    assert "cut short" in reason_for_rejecting(plenor, cut)


@pytest.mark.parametrize(
    "fault, reason",
    {
        "other version": "ABI version 2",
        "crash at start": "it crashes as it loads: Segmentation fault",
        "newer host": "needs a newer plenor",
        "refusal": "its licence has run out",
        "silent refusal": "does not say why",
        "taken operation": "improc.sobel is taken by the plugin improc",
        "taken format": "npy is taken",
        "plugin size": "incomplete",
        "null interfaces": "incomplete",
        "interface count": "incomplete",
        "null functions": "plenor.format is incomplete",
        "operation size": "plenor.operation is incomplete",
        "hollow accelerator": "lacks one of its functions",
        "null plan": "no plan",
        "null descriptor": "has no name",
        "odd name": "cannot name an operation",
        "null text": "'summary' has no data",
        "field type": "unknown type",
        "field loop": "nested too deeply",
        "repeated output": "twice",
    }.items(),
)
def test_a_plugin_that_offers_nonsense_is_rejected(plenor, faulty, fault, reason):
    assert reason in reason_for_rejecting(plenor, faulty, fault)


@pytest.mark.parametrize(
    "fault, message",
    {
        "no output": "did not make its output",
        "recursion": "without end",
        "unknown status": "without saying why",
        "null pass": "NULL for the pass",
        "null output": "no value",
        "null data": "NULL for the data",
        "null region": "NULL for the region",
        "null name": "NULL for the output's name",
        "null arguments": "NULL for the arguments",
        "null launch": "NULL for the launch",
        "null source": "NULL for the source",
        "null upload": "NULL for the data",
        "null rows": "not an appended table",
        "long upload": "beyond the end of a buffer",
        "huge buffer": "memory",
        "pass size": "the pass has a size of 0",
        "pass inputs": "NULL for the inputs",
        "pass outputs": "NULL for the outputs",
        "pass regions": "NULL for the regions",
        "pass map": "no map",
        "pass cost": "cost",
        "pass domain": "outside the limit",
        "pass chunks": "chunk axis",
        "spec type": "no known kind or type",
        "spec size": "a spec has a size of 0",
        "spec extent": "outside the limit",
        "footprint before": "footprint",
        "footprint overflows": "footprint",
        "footprint beyond": "footprint",
        "footprint rank": "footprint",
        "footprint null": "footprint",
        "footprint scratch": "memory",
        "reader spec": "no known kind or type",
        "reader block": "wrong rank",
        "reader read": "no way to read",
        "writer write": "unusable writer",
    }.items(),
)
def test_nonsense_at_work_fails_that_call_and_writes_nothing(plenor, faulty, fault, message):
    (plenor.folder / "in.faulty").write_bytes(np.int64(IMAGE.shape).tobytes() + IMAGE.tobytes())
    words = ["faulty.shift", "in.faulty", "-o", "out.faulty"]
    assert message in plenor.fails(1, *words, env=with_fault(faulty, fault))
    assert [path.name for path in plenor.folder.iterdir()] == ["in.faulty"]


def test_without_a_fault_it_works_and_passes_the_check(plenor, faulty):
    shifted = plenor.array("faulty.shift", IMAGE, tile=5, env=with_fault(faulty, "null message"))
    assert np.array_equal(shifted[2:], IMAGE[:-2])
    assert plenor("check", faulty).stdout.count("... ok") >= 10


@pytest.mark.parametrize(
    "fault, check, advice",
    [
        ("small halo", "faulty.shift: example, on host", "halo"),
        ("crash", "faulty.shift: example, on host", "Segmentation fault"),
        ("exit", "faulty.shift: example, on host", "ended the process with the status 0"),
        ("crash at start", "loading", "Segmentation fault"),
        ("other version", "loading", "ABI version 2"),
        ("write repeats", "faulty: round trips", "where regions go"),
        ("read ignores x", "faulty: round trips", "differs from reading the whole"),
        ("read pads", "faulty: truncated files", "fail on a short read"),
        ("read trusts", "faulty: damaged files", "Segmentation fault"),
    ],
)
def test_the_check_says_what_to_fix(plenor, faulty, tmp_path, fault, check, advice):
    done = plenor.attempt("check", faulty, env={"FAULT": fault, "TMPDIR": str(tmp_path)})
    assert done.returncode == 1
    assert advice in done.stdout.partition(f"{check} ... FAILED\n")[2].splitlines()[0]
    assert not list(tmp_path.glob("plenor-check-*"))


def test_a_plugin_built_by_clang_with_libcxx_runs(plenor, foreign, device):
    needed = run("readelf", "--dynamic", foreign)
    assert "libc++.so" in needed and "libstdc++" not in needed
    halved = plenor.array("foreign.scale", IMAGE, *device, tile=9, env=with_fault(foreign))
    assert np.array_equal(halved, np.rint(IMAGE / 2))


def test_its_exceptions_stop_at_the_boundary(plenor, foreign):
    assert "thrown at start" in reason_for_rejecting(plenor, foreign, "at start")
    np.save(plenor.folder / "in.npy", IMAGE)
    words = ["foreign.scale", "in.npy", "-o", "out.npy", "--device", "host"]
    assert "thrown in the plan" in plenor.fails(1, *words, env=with_fault(foreign, "in the plan"))
    assert "must not be negative" in plenor.fails(2, *words, factor=-1, env=with_fault(foreign))
    assert "unknown exception" in plenor.fails(1, *words, factor=13, env=with_fault(foreign))


@pytest.mark.parametrize(
    "right, wrong, advice",
    [
        ("WriteBuffer(queue, buffer, 1, offset,", "WriteBuffer(queue, buffer, 1, 0,", "offset"),
        ("error->set(error, log);", "", "compiler's log"),
        (" + group[axis] - 1) /", ") /", "Round the items up"),
    ],
)
def test_the_check_finds_an_accelerators_mistake(plenor, tmp_path, right, wrong, advice):
    source = (ROOT / "examples/plugins/relay.c").read_text()
    assert right in source
    (tmp_path / "relay.c").write_text(source.replace(right, wrong))
    relay = library(tmp_path / "relay.so", "cc", *HEADERS, tmp_path / "relay.c", "-lOpenCL")
    done = plenor.attempt("check", relay, env=ONE_POCL_THREAD)
    assert done.returncode == 1 and advice in done.stdout


@pytest.mark.parametrize(
    "name",
    ["opencl", "npy", "tiff", "hdf5", "png", "pnm", "gif", "csv", "json", "pcd", "jpeg", "ply"],
)
def test_a_shipped_plugin_passes_the_check(plenor, name):
    lossy = ["--lossy"] if name in ("jpeg", "ply") else []
    assert plenor("check", BUILD / f"lib/plenor/{name}.so", *lossy).stdout.count("... ok") >= 5
