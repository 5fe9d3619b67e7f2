"""What was built against version 1 of the ABI keeps working. version1/ is never edited."""

import re

import numpy as np
import pytest
from conftest import ROOT
from install_support import BUILD, HERE, ONE_POCL_THREAD, library, run

FROZEN = HERE / "version1"
CURRENT = ROOT / "sdk/abi/include"
STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-I", FROZEN]
# No binary holds these names, so changing them broke none.
RENAMED = {
    "plenor_errand": "plenor_isolated_task",
    "run_errand": "run_isolated",
    "shelf": "section",
}


def declarations_in(header):
    """Each struct's fields, each constant's value, and each function's declaration, by name."""
    text = re.sub(r"/\*.*?\*/", " ", header.read_text(), flags=re.S)
    found = dict(re.findall(r"#define (PLENOR_\w+) ([\d\"].*?)\s*$", text, re.M))
    words = re.findall(r"\w+|\S", re.sub(r"^#.*", "", text, flags=re.M))
    text = " ".join(RENAMED.get(word, word) for word in words)
    found |= re.findall(r"(PLENOR_\w+) = (\d+)", text)
    found |= re.findall(r"typedef struct (\w+) { (.*?) }", text)
    found |= {name: whole for whole, name in re.findall(r"PLENOR_API ([^;(]* (\w+) \(.*?);", text)}
    return found


@pytest.mark.parametrize("name", sorted(path.name for path in FROZEN.rglob("*.h")))
def test_a_header_has_only_grown(name):
    now = declarations_in(CURRENT / "plenor/abi" / name)
    then = declarations_in(FROZEN / "plenor/abi" / name)
    assert then
    for key, declared in then.items():
        may_grow = declared.startswith("size_t size ;") and key != "plenor_error"
        assert now[key].startswith(declared) if may_grow else now[key] == declared, key


def test_an_old_host_runs_an_old_plugin(tmp_path):
    plugin = library(tmp_path / "plugins/old.so", "cc", *STRICT, FROZEN / "plugin.c")
    link = [BUILD / "lib/libplenor_c.so.1", f"-Wl,-rpath,{BUILD / 'lib'}"]
    run("cc", *STRICT, FROZEN / "host.c", *link, "-o", tmp_path / "host")
    for device in ("host", "opencl"):
        assert run(tmp_path / "host", plugin.parent, device) == "41 44 42 45 43 46 "


def test_an_old_format_source_and_cluster_work(plenor, tmp_path):
    plugin = library(tmp_path / "plugins/old.so", "cc", *STRICT, FROZEN / "interfaces.c")
    library(tmp_path / "plugins/cluster/old.so", "cc", *STRICT, FROZEN / "interfaces.c")
    env = {"PLENOR_PATH": str(plugin.parent)}
    (tmp_path / "in.six").write_bytes(b"abcdef")
    done = plenor("improc.threshold", "in.six", "-o", "out.six", level=99, cluster="old", env=env)
    assert (tmp_path / "out.six").read_bytes() == bytes([0, 0, 0, 255, 255, 255])
    assert "the old cluster is left" in done.stdout
    regions = {"roi_a": "0,0,8,8", "roi_b": "8,0,8,8", "z_a": 0, "z_b": 400, "z": "100"}
    assert plenor.array("cpi.live", "old:", device="host", env=env, **regions).shape[-2:] == (8, 8)


def test_an_old_accelerator_gets_blocking_copies(plenor, tmp_path):
    source = FROZEN / "accelerator.c"
    plugin = library(tmp_path / "plugins/relay.so", "cc", *STRICT, source, "-lOpenCL")
    env = {"PLENOR_PATH": str(plugin.parent), **ONE_POCL_THREAD}
    image = np.random.default_rng(0).integers(0, 256, (500, 700), "u1")
    for words in (["improc.integral", image], ["improc.threshold", image, "--level", "otsu"]):
        expected = plenor.array(*words, device="host")
        assert np.array_equal(
            plenor.array(*words, device="relay", tile="300,400", env=env), expected
        )


def test_the_c_library_exports_what_its_header_declares():
    symbols = run("nm", "--dynamic", "--defined-only", BUILD / "lib/libplenor_c.so.1").split()
    declared = declarations_in(CURRENT / "plenor/abi/host.h")
    functions = {name for name, text in declared.items() if f" {name} (" in text}
    assert {word for word in symbols if word.startswith("plenor_")} == functions
