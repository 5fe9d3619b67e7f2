"""The package in a process: signals, forks, exits, other libraries and strangers' plugins."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from conftest import ROOT

PRELUDE = """
import os, signal, sys, threading, time
import numpy as np
image = np.random.default_rng(0).integers(0, 999, (99, 99), "u2")
"""
# Each would take hours.
ENDLESS = {
    "small": "plenor.triangles.fit(image, count=9999, effort=9, device='host')",
    "large": "plenor.improc.statistics(np.broadcast_to(image, (10**9, 99, 99)), device='host')",
}


@pytest.fixture
def python(tmp_path):
    """Runs a script, which must end cleanly. Returns the finished process."""

    def run(script, **variables):
        (tmp_path / "script.py").write_text(PRELUDE + textwrap.dedent(script))
        done = subprocess.run(
            # If it hangs, this ends its children too.
            ["timeout", "120", sys.executable, "-B", "script.py"],
            cwd=tmp_path,
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.mark.parametrize("work", ENDLESS)
def test_other_threads_run_meanwhile_and_ctrl_c_ends_the_work(python, work):
    done = python(f"""
        import plenor
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            {ENDLESS[work]}
        except KeyboardInterrupt:
            print("interrupted", plenor.improc.add(np.array([[1]]), value=1))
    """)
    assert done.stdout == "interrupted [[2]]\n"


def test_an_exit_after_ctrl_c_in_a_kernels_build_is_clean(python, tmp_path):
    done = python(
        """
        import plenor
        plenor.configure(device="opencl")
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            while True:
                plenor.improc.sobel(image)
        except KeyboardInterrupt:
            print("interrupted")
        """,
        POCL_CACHE_DIR=str(tmp_path / "cold"),
    )
    assert done.stdout == "interrupted\n"
    # If the compiler has a file open just then, its own handler removes that, and it complains.
    assert done.stderr in ("", "1 error generated.\n")


def test_ctrl_c_while_an_error_is_raised_stays_a_keyboard_interrupt(python):
    done = python(
        """
        import plenor, plenor._errors
        plenor._errors.error_of = lambda *_: signal.default_int_handler(signal.SIGINT, None)
        try:
            plenor.improc.sobel(image, axis="none")
        except KeyboardInterrupt:
            print("interrupted")
        """
    )
    assert done.stdout == "interrupted\n"


def test_a_daemon_thread_at_work_does_not_spoil_the_exit(python):
    done = python(f"""
        import plenor
        for work in (lambda: {ENDLESS["small"]}, lambda: {ENDLESS["large"]}):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.3)
    """)
    assert done.stderr == ""


FORK = """
import multiprocessing, plenor

def child(device):
    try:
        return np.array_equal(plenor.improc.sobel(large, device=device), expected)
    except plenor.Error as error:
        return str(error)

def busy():
    while True:
        plenor.improc.sobel(image, device="host")

large = np.tile(image, (9, 9))
expected = plenor.improc.sobel(large, device="{first}")
threading.Thread(target=busy, daemon=True).start()
with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
    print(*pool.map(child, ["host", "auto", "opencl"], chunksize=1), sep="\\n")
assert child("{first}") is True
"""


def test_a_fork_before_a_device_is_used_may_use_any(python):
    assert python(FORK.format(first="host")).stdout.split() == ["True"] * 3


def test_a_fork_after_a_device_is_used_runs_on_the_host_or_says_why_not(python):
    done = python(FORK.format(first="opencl"))
    host, auto, opencl = done.stdout.splitlines()
    assert host == auto == "True"
    assert "fork" in opencl and "spawn" in opencl
    assert "fork" in done.stderr


def test_a_fork_while_another_thread_reads_hdf5_does_not_hang(python):
    python("""
        import plenor
        plenor.write("large.h5", np.tile(image, (20, 20)), compression="deflate")
        plenor.write("small.h5", image, compression="deflate")

        def busy():
            while not done:
                plenor.read("large.h5")

        done = False
        thread = threading.Thread(target=busy)
        thread.start()
        for _ in range(5):
            time.sleep(0.02)
            if (child := os.fork()) == 0:
                signal.alarm(60)
                os._exit(not np.array_equal(plenor.read("small.h5"), image))
            assert os.waitpid(child, 0)[1] == 0 or os._exit(1)
        done = True
        thread.join()
    """)


@pytest.mark.parametrize("modules", ["plenor, h5py, cv2, tifffile", "h5py, cv2, tifffile, plenor"])
def test_it_shares_a_process_with_h5py_opencv_and_tifffile(python, modules):
    done = python(f"""
        import {modules}
        with h5py.File("theirs.h5", "w") as theirs:
            theirs.create_dataset("image", data=image, compression="gzip")
            plenor.write("ours.h5", image, compression="deflate")
        assert np.array_equal(plenor.read("theirs.h5"), image)
        with h5py.File("ours.h5") as ours:
            assert np.array_equal(next(iter(ours.values())), plenor.read("ours.h5"))
        for name in ("a.tif", "a.png"):
            cv2.imwrite(name, image)
            plenor.write(name, plenor.read(name))
            assert np.array_equal(cv2.imread(name, cv2.IMREAD_UNCHANGED), image)
        plenor.write("a.tif", image, compression="lzw")
        assert np.array_equal(tifffile.imread("a.tif"), image)
        edges = cv2.Sobel(image, cv2.CV_32F, 1, 0)
        assert np.array_equal(plenor.improc.sobel(image, axis="x", device="opencl"), edges)
        assert not plenor.rejected()
    """)
    assert done.stderr == ""


def test_memory_is_flat_over_many_calls(python):
    done = python("""
        import resource, plenor
        for _ in range(2):
            for _ in range(10_000):
                plenor.improc.threshold(image[:9, :9], level=9, output=["mask", "levels"])
            print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    """)
    first, second = map(int, done.stdout.split())
    assert second - first < 300


def test_without_a_driver_it_runs_on_the_host_and_says_so(python, tmp_path):
    (tmp_path / "none").mkdir()
    script = "import plenor; plenor.improc.sobel(np.tile(image, (9, 9)))"
    assert "running on host" in python(script, OCL_ICD_VENDORS=str(tmp_path / "none")).stderr


@pytest.mark.parametrize("scheduler, parts", [("threads", 11), ("processes", 3)])
def test_the_dask_example_gives_the_stack_of_one_run(plenor, tmp_path, scheduler, parts):
    np.save(tmp_path / "frames.npy", np.random.default_rng(0).random((500, 6, 16)) < 0.3)
    (tmp_path / "setup.xml").write_text("<p><z-a>0</z-a><z-b>9</z-b><z>2:7:3</z></p>")
    words = ["frames.npy", "--params", "setup.xml", "--lag", "-2", "--device", "host"]
    example = [sys.executable, ROOT / "examples/python/dask_reconstruct.py", *words]
    example += ["-o", "dask.npy", "--scheduler", scheduler, "--parts", str(parts)]
    variables = {**os.environ, "DASK_NUM_WORKERS": "2"}
    subprocess.run(example, cwd=tmp_path, env=variables, check=True, timeout=120)
    expected = plenor.array("cpi.reconstruct", *words)
    assert np.allclose(np.load(tmp_path / "dask.npy"), expected, atol=1e-5 * abs(expected).max())


STRANGER = """<operation version="1" name="acme.shift" summary='Adds "a" \\x number \"\"\"'>
  <point/>
  <parameter name="lambda" default="1" summary="How much"/>
  <parameter name="out" default="0" summary="Its own, so it hides the common keyword"/>
</operation>"""


def test_a_strangers_plugin_is_a_module_with_stubs_and_a_bad_one_says_why(python, tmp_path):
    for folder, name in (("found", "acme"), ("other", "read")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "shift.xml").write_text(STRANGER.replace("acme", name))
        (tmp_path / folder / "shift.cl").write_text("image + lambda + out")
    (tmp_path / "found/broken.so").write_text("no library")
    done = python(
        """
        import ast, pathlib, plenor, plenor.stubs
        from plenor.acme import shift
        assert np.array_equal(shift(image, lambda_=2, out=1), image + 3)
        plenor.load_plugin("other/shift.cl")
        assert np.array_equal(plenor.read_.shift(image), image + 1)

        plenor.stubs.write(list(plenor.operations().values()), pathlib.Path())
        stub = ast.parse(open("acme.pyi").read()).body[-1]
        assert ast.get_docstring(stub) == shift.__doc__
        for attempt in (lambda: plenor.broken, lambda: plenor.load_plugin("found/broken.so")):
            try:
                attempt()
            except (AttributeError, plenor.Error) as error:
                print(error)
        """,
        PLENOR_PATH=str(tmp_path / "found"),
    )
    assert done.stdout.count("cannot be loaded") == 2
