"""An installed and then moved tree, used as strangers would use it."""

import json
import os
import re
import shlex
import struct

import numpy as np
import pytest
from conftest import PROGRAM, ROOT
from install_support import BUILD, HEADERS, IMAGE, ONE_POCL_THREAD, run
from PIL import Image
from scipy import ndimage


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


@pytest.fixture(scope="module")
def hosts(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    build(ROOT / "examples/host", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    return folder


def test_it_uses_its_own_libraries_and_has_every_plugin(installed):
    assert str(BUILD) not in run("ldd", installed.program)
    assert installed.json("list") == json.loads(run(PROGRAM, "list", "--json"))


def test_few_headers_are_installed_and_they_need_no_others(prefix):
    folder = prefix / "include"
    headers = {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}
    assert "plenor/acc/run.hpp" in headers and len(headers) <= 60
    for header in headers:
        included = re.findall(r"^\s*#\s*include\s*(\S+)", (folder / header).read_text(), re.M)
        for name in included:
            is_standard = re.fullmatch(r"<(\w+|std\w+\.h|string\.h)>", name)
            beside = os.path.join(os.path.dirname(header), name[1:-1])
            assert is_standard or {name[1:-1], beside} & headers, f"{header} includes {name}"


def test_the_abi_folder_holds_only_c_headers():
    files = [path for path in (ROOT / "sdk/abi").rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".h"}
    run("cc", "-std=c99", "-pedantic-errors", "-fsyntax-only", HEADERS[0], *files)


def test_a_new_plugin_builds_passes_its_tests_and_runs(installed, tmp_path):
    installed("new", "acme")
    build(tmp_path / "acme", tmp_path / "acme/build", "-DCMAKE_BUILD_TYPE=Debug")
    assert "100% tests passed" in run("ctest", "--test-dir", tmp_path / "acme/build")
    env = {"PLENOR_PATH": "acme/build"}
    for flags in (["--device", "host"], ["--device", "opencl", "--tile", "5"]):
        assert np.array_equal(installed.array("acme.invert", IMAGE, *flags, env=env), 255 - IMAGE)
    assert "exists already" in installed.fails(1, "new", "acme")
    assert "cannot name a plugin" in installed.fails(2, "new", 'a");b')


@pytest.mark.parametrize("name", ["gain", "edges", "count", "tilt", "farbfeld", "plain", "relay"])
def test_each_example_passes_the_check(installed, examples, name):
    assert (
        installed("check", examples / f"{name}.so", env=ONE_POCL_THREAD).stdout.count("... ok") >= 5
    )


def test_the_examples_compute_what_they_say(installed, examples, tmp_path):
    env = {"PLENOR_PATH": str(examples), **ONE_POCL_THREAD}
    tripled = installed.array("gain.apply", IMAGE // 3, factor=3, env=env)
    assert np.array_equal(tripled, IMAGE // 3 * 3)
    laplace = ndimage.laplace(IMAGE.astype("f4"), mode="mirror")
    assert np.array_equal(installed.array("edges.laplace", IMAGE, device="relay", env=env), laplace)
    assert np.array_equal(installed.array("plain.invert", IMAGE, tile=4, env=env), 255 - IMAGE)
    for device in ("host", "opencl"):
        level = installed.array("tilt.remove", IMAGE, slope=0.5, device=device, tile=9, env=env)
        assert np.array_equal(level, IMAGE - 0.5 * np.arange(31))

    pixels = IMAGE[:, :28].reshape(23, 7, 4).astype("u2") * 200
    np.save(tmp_path / "pixels.npy", pixels)
    installed("convert", "pixels.npy", "-o", "pixels.ff", env=env)
    stored = b"farbfeld" + struct.pack(">II", 7, 23) + pixels.astype(">u2").tobytes()
    assert (tmp_path / "pixels.ff").read_bytes() == stored
    counted = installed.json("count.nonzero", "pixels.ff", tile=4, env=env)
    assert counted == {"nonzero": np.count_nonzero(pixels)}


def test_a_strangers_camera_feeds_live_cpi_with_its_own_option(installed, examples, tmp_path):
    flags = {"z_a": 0, "z_b": 1, "z": 0, "device": "host", "env": {"PLENOR_PATH": str(examples)}}
    means = []
    for seed in (1, 2):
        done = installed("cpi.live", "noise:2000", "-o", "mean_b=b.npy", noise_seed=seed, **flags)
        assert "2000 frames" in done.stderr
        means.append(np.load(tmp_path / "b.npy"))
    assert means[0].shape == (8, 8) and not np.array_equal(*means)
    assert np.allclose(means, 1.5, atol=0.15)
    assert "noise:COUNT" in installed.fails(2, "cpi.live", "noise:", "-o", "b.npy", **flags)


@pytest.mark.parametrize("name", ["host", "host_c"])
def test_a_host_lists_what_there_is_and_computes_into_its_own_memory(hosts, name):
    lines = run(hosts / name).splitlines()
    assert "operation: cpi.reconstruct" in lines and lines[-1] == "slope: 200"
    assert sum(line.startswith("device: ") for line in lines) >= 2


def test_a_host_maps_and_reduces_a_stack_in_a_file(hosts, tmp_path):
    stack = np.random.default_rng(0).integers(0, 1000, (5, 21, 30), "u2")
    stack[2] = 400
    np.save(tmp_path / "stack.npy", stack)
    said = run(hosts / "images", tmp_path / "stack.npy")
    assert said.strip() == f"{np.sum(stack > 400)} pixels are above 400"


def test_hosts_run_pipelines_in_the_background(hosts, tmp_path):
    halves = np.uint8(np.indices((20, 30))[1] >= 15) * 255
    for name in ("a", "b"):
        np.save(tmp_path / f"{name}.npy", halves)
    assert run(hosts / "background", "a.npy", "b.npy", cwd=tmp_path).count("20 x 30") == 2
    run(hosts / "background_c", ROOT / "examples/pipelines/masks.xml", "a.npy", "c", cwd=tmp_path)
    for mask in ("a_mask.png", "b_mask.png", "c/a_mask.png"):
        assert np.array_equal(Image.open(tmp_path / mask), halves)


def test_pkg_config_gives_what_a_host_needs(prefix, tmp_path):
    env = {**os.environ, "PKG_CONFIG_PATH": str(next(prefix.rglob("pkgconfig")))}

    def ask(*words):
        return shlex.split(run("pkg-config", *words, env=env))

    run("cc", ROOT / "examples/host/host.c", *ask("--cflags", "--libs", "plenor-c"), cwd=tmp_path)
    libraries = {"LD_LIBRARY_PATH": ask("--libs-only-L", "plenor-c")[0].removeprefix("-L")}
    assert "slope: 200" in run(tmp_path / "a.out", env=os.environ | libraries)
    run("c++", "-std=c++17", "-E", ROOT / "examples/host/host.cpp", *ask("--cflags", "plenor"))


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
