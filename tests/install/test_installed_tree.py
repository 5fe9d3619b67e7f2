"""An installed and then moved tree, used as strangers would use it."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAM, ROOT
from scipy import ndimage

BUILD = PROGRAM.parents[1]
IMAGE = np.random.default_rng(0).integers(0, 256, (23, 31), "u1")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(source, folder, *options):
    run("cmake", "-G", "Ninja", "-S", source, "-B", folder, *options)
    run("cmake", "--build", folder)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture
def installed(plenor, prefix):
    plenor.program = prefix / "bin/plenor"
    return plenor


@pytest.fixture(scope="module")
def examples(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    build(
        ROOT / "examples/plugins",
        folder,
        f"-DCMAKE_PREFIX_PATH={prefix}",
        "-DCMAKE_BUILD_TYPE=Debug",
    )
    return folder


def test_it_uses_its_own_libraries_and_has_every_plugin(installed):
    assert str(BUILD) not in run("ldd", installed.program)
    assert installed.json("list") == json.loads(run(PROGRAM, "list", "--json"))


def test_a_new_plugin_builds_passes_its_tests_and_runs(installed, tmp_path):
    installed("new", "acme")
    build(tmp_path / "acme", tmp_path / "acme/build")
    assert "100% tests passed" in run("ctest", "--test-dir", tmp_path / "acme/build")
    env = {"PLENOR_PATH": "acme/build"}
    for flags in (["--device", "host"], ["--device", "opencl", "--tile", "5"]):
        assert np.array_equal(installed.array("acme.invert", IMAGE, *flags, env=env), 255 - IMAGE)
    assert "exists already" in installed.fails(1, "new", "acme")
    assert "cannot name a plugin" in installed.fails(2, "new", 'a");b')


@pytest.mark.parametrize("name", ["gain", "edges", "count", "raw", "plain"])
def test_each_example_passes_the_check(installed, examples, name):
    assert "FAILED" not in installed("check", examples / f"{name}.so").stdout


def test_the_examples_compute_what_they_say(installed, examples, tmp_path):
    env = {"PLENOR_PATH": str(examples)}
    assert np.array_equal(
        installed.array("gain.apply", IMAGE // 3, factor=3, env=env), IMAGE // 3 * 3
    )
    laplace = ndimage.laplace(IMAGE.astype("f4"), mode="mirror")
    assert np.array_equal(installed.array("edges.laplace", IMAGE, env=env), laplace)
    IMAGE.tofile(tmp_path / "in.raw")
    installed("plain.invert", "in.raw", "-o", "out.raw", raw_width=31, tile=4, env=env)
    assert (tmp_path / "out.raw").read_bytes() == (255 - IMAGE).tobytes()
    counted = installed.json("count.nonzero", "in.raw", raw_width=31, tile=4, env=env)
    assert counted == {"nonzero": np.count_nonzero(IMAGE)}


def test_the_check_finds_a_small_halo_a_crash_and_a_file_that_is_no_library(
    installed, prefix, tmp_path
):
    source = Path(__file__).with_name("faulty_plugin.cpp")
    run(
        "c++",
        "-std=c++17",
        "-shared",
        "-fPIC",
        "-I",
        prefix / "include",
        source,
        "-o",
        tmp_path / "faulty.so",
    )
    for library, fault, expected in [
        ("faulty.so", "", "halo"),
        ("faulty.so", "crash", "Segmentation fault"),
        (source, "", "cannot be loaded"),
    ]:
        done = installed.attempt("check", library, env={"FAULT": fault})
        assert done.returncode == 1 and expected in done.stdout


def test_a_host_builds_with_cmake_and_pkg_config_finds_the_headers(prefix, tmp_path):
    build(ROOT / "examples/host", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert run(tmp_path / "host") == "200\n"
    env = {**os.environ, "PKG_CONFIG_PATH": str(next(prefix.rglob("pkgconfig")))}
    headers = (
        run("pkg-config", "--variable=includedir", "plenor", env=env).strip().replace("\\", "")
    )
    assert Path(headers, "plenor/abi/plugin.h").exists()


@pytest.mark.parametrize(
    "line, expected",
    [
        ("cpi.ref", "cpi.refocus"),
        ("conv", "convert"),
        ("improc.sobel --bor", "--border"),
        ("improc.sobel --axis m", "magnitude"),
    ],
)
def test_the_shell_completes(prefix, line, expected):
    script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _plenor; echo "${COMPREPLY[@]}" """
    completion = prefix / "share/bash-completion/completions/plenor"
    assert (
        run("bash", "-c", script, "bash", completion, prefix / "bin/plenor", *line.split())
        == expected + "\n"
    )


def test_the_man_page_names_every_command(installed, prefix):
    page = (prefix / "share/man/man1/plenor.1").read_text().split()
    usages = [line.split() for line in installed("help").stdout.splitlines()]
    commands = [words[1] for words in usages[2:] if words[:1] == ["plenor"] and words[1].isalpha()]
    assert len(commands) > 5 and set(commands) <= {*page, "OP"}
