"""The package as pip builds and installs it, used outside the checkout.

pip builds a copy of the working tree, in isolation as for users, so it fetches its build tools. The
copy is given the ccache and the flags of the build under test, and so compiles nothing again.
"""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from conftest import PROGRAM, ROOT

BUILD = PROGRAM.parents[1]
PIP = [sys.executable, "-m", "pip"]
USE = """
import sys, numpy as np, plenor
assert plenor.__file__.startswith(sys.prefix) and not plenor.rejected()
plenor.write("a.h5", np.arange(12, dtype="u2").reshape(3, 4))
assert plenor.improc.sobel("a.h5", axis="x", device="opencl")[1, 1] == 8
libraries = {line.split(None, 5)[-1] for line in open("/proc/self/maps") if "libplenor" in line}
assert libraries and all(library.startswith(sys.prefix) for library in libraries), libraries
print(*plenor.operations(), *plenor.formats())
"""


def variables():
    cache = dict(re.findall(r"^(\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M))
    same = ["PLENOR_WERROR", "PLENOR_CCACHE_DIR", "nanobind_DIR"]
    defines = ";".join(f"{name}={cache[name]}" for name in same if name in cache)
    kept = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return {**kept, "SKBUILD_CMAKE_DEFINE": defines, "PIP_DISABLE_PIP_VERSION_CHECK": "1"}


def attempt(*command, cwd):
    words = list(map(str, command))
    return subprocess.run(words, cwd=cwd, env=variables(), capture_output=True, text=True)


def run(*command, cwd):
    done = attempt(*command, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, folder / name)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    run("git", *author, "-c", "commit.gpgsign=false", "commit", "-m", "Copy", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """A new virtual environment's programs."""
    folder = tmp_path_factory.mktemp("users") / "my env"
    run(sys.executable, "-m", "venv", "--without-pip", folder, cwd=folder.parent)
    return folder / "bin"


def test_a_wheel_built_from_git_gives_the_package_and_the_command(checkout, environment, plenor):
    """`pip install .` and `pip install git+URL` take the same steps: they make a wheel first."""
    folder = plenor.folder
    run(*PIP, "wheel", "--no-deps", "-w", folder, f"git+{checkout.as_uri()}", cwd=folder)
    (wheel,) = folder.glob("plenor-*.whl")
    run(*PIP, "--python", environment / "python", "install", "--no-compile", wheel, cwd=folder)

    listed = plenor.json("list")
    names = [entry["name"] for entry in listed["operations"] + listed["formats"]]
    assert run(environment / "python", "-c", USE, cwd=folder).split() == names
    run(environment / "plenor", "improc.add", "a.h5", "--value", 1, "-o", "b.npy", cwd=folder)
    assert np.load(folder / "b.npy")[2, 3] == 12
    assert attempt(environment / "plenor", "improc.add", cwd=folder).returncode == 2
    [site] = environment.parent.glob("lib/*/site-packages")
    assert {"py.typed", "improc.pyi"} <= set(os.listdir(site / "plenor"))


def test_a_missing_library_is_named_with_what_to_install(checkout, tmp_path):
    lacking = ["cmake.define.CMAKE_DISABLE_FIND_PACKAGE_CLI11=ON", f"build-dir={tmp_path}"]
    settings = [f"--config-settings={setting}" for setting in lacking]
    done = attempt(*PIP, "wheel", "--no-deps", "-w", tmp_path, *settings, ".", cwd=checkout)
    assert done.returncode != 0
    assert "for lack of CLI11" in done.stderr
    assert re.search(r"apt-get install .*libcli11-dev", done.stderr)
