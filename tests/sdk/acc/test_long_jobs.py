"""--checkpoint and mpirun, on real processes."""

import json
import os
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

FOCUS = ["--z-a", "0", "--z-b", "100", "--z", "20:80:5"]
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_plm_rsh_agent": "false",
}
PIPELINE = """<pipeline version="1">
  <read name="raw" file="in.npy"/>
  <step name="smooth" operation="improc.gaussian" from="raw" sigma="1"/>
  <step name="mask" operation="improc.threshold" from="smooth" level="otsu"/>
  <step name="blobs" operation="improc.label" from="mask"/>
  <step name="sizes" operation="improc.measure" from="blobs"/>
  <write from="mask" file="${output}"/>
  <print from="sizes"/>
</pipeline>"""


@pytest.fixture
def frames(plenor):
    """Two cameras that share some light. Gives their covariance."""
    rng = np.random.default_rng(3)
    light = rng.random((3000, 1, 1))
    a = (rng.random((3000, 21, 26)) < 0.4 * light).astype(np.uint8)
    b = (rng.random((3000, 17, 23)) < 0.4 * light).astype(np.uint8)
    np.save(plenor.folder / "a.npy", a)
    np.save(plenor.folder / "b.npy", b)
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    return np.tensordot(a, b, (0, 0)) / len(a)


def start(plenor, command):
    # Open MPI leaks in modules that it has unloaded by the end, so no suppression can name them.
    leaks = {"LSAN_OPTIONS": "detect_leaks=0"} if command[0] == "mpirun" else {}
    return subprocess.Popen(
        command,
        cwd=plenor.folder,
        env={**os.environ, **MPI_ENVIRONMENT, **leaks},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finished(process):
    try:
        out, err = process.communicate(timeout=120)
    except subprocess.TimeoutExpired:
        process.terminate()
        raise
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def mpirun(plenor, ranks, *words, **flags):
    done = finished(start(plenor, ["mpirun", "-n", str(ranks), *plenor.command(*words, **flags)]))
    assert done.returncode == 0, done.stderr
    return done


def mpirun_apart(plenor, first, second):
    command = ["mpirun", "-n", "1", *plenor.command(*first), ":", "-n", "1"]
    return finished(start(plenor, [*command, *plenor.command(*second)]))


def wait_for_change(path, process):
    """Returns once the process has written to the file, or has ended."""

    def state():
        try:
            return path.stat().st_mtime_ns
        except FileNotFoundError:
            return None

    before = state()
    while process.poll() is None and state() == before:
        time.sleep(0.001)


@pytest.mark.parametrize(
    "job",
    [["cpi.reconstruct", *FOCUS, "1,1,5,3000"], ["cpi.correlate", "1,1,3000"]],
    ids=lambda j: j[0],
)
def test_a_run_that_is_killed_at_random_moments_resumes_to_the_same_bits(plenor, frames, job):
    words = [*job[:-1], "a.npy", "b.npy", "--device", "host", "--tile", job[-1]]
    began = time.monotonic()
    plenor(*words, "-o", "unbroken.npy")
    seconds = time.monotonic() - began

    chance = random.Random(1)
    kills = 0
    for attempt in range(200):
        process = start(plenor, plenor.command(*words, "-o", "resumed.npy", checkpoint="job"))
        if kills < 8:
            wait_for_change(plenor.folder / "job", process)
            time.sleep(chance.uniform(0, seconds / 5) * (attempt % 2))
            process.kill()
        done = finished(process)
        assert done.returncode in (0, -signal.SIGKILL), done.stderr
        if done.returncode != 0:
            kills += 1
            continue
        np.testing.assert_array_equal(
            np.load(plenor.folder / "resumed.npy"), np.load(plenor.folder / "unbroken.npy")
        )
        if kills == 8:
            break
    assert kills == 8
    assert sorted(os.listdir(plenor.folder)) == ["a.npy", "b.npy", "resumed.npy", "unbroken.npy"]


def test_an_output_cannot_be_the_checkpoint(plenor):
    np.save(plenor.folder / "in.npy", np.ones((4, 4), np.uint8))
    message = plenor.fails(2, "improc.sobel", "in.npy", "-o", "out.npy", checkpoint="./out.npy")
    assert "cannot be the checkpoint" in message
    assert os.listdir(plenor.folder) == ["in.npy"]


def test_ranks_and_checkpoints_keep_the_estimators_of_cpi(plenor, frames):
    words = ["cpi.reconstruct", "a.npy", "b.npy", *FOCUS, "--device", "host", "--tile", "3,4,5,160"]
    flags = {"aperture": 4, "detrend": 50, "bin_t": 3, "linearise": True}
    mpirun(plenor, 2, *words, "-o", "shared.npy", checkpoint="job", **flags)
    np.testing.assert_array_equal(
        np.load(plenor.folder / "shared.npy"), plenor.array(*words, **flags)
    )


def test_one_two_and_three_ranks_agree(plenor, frames):
    words = ["cpi.reconstruct", "a.npy", "b.npy", *FOCUS, "--tile", "4,6,5,3000"]
    stacks = []
    for ranks, device in [(1, "host"), (2, "host"), (3, "host"), (2, "opencl")]:
        done = mpirun(
            plenor, ranks, *words, "-o", f"{ranks}{device}.npy", device=device, timing=True
        )
        if ranks > 1:
            tiles = json.loads(done.stderr.splitlines()[-1])["tiles_by_rank"]
            assert len(tiles) == ranks and min(tiles) > 0
        stacks.append(np.load(plenor.folder / f"{ranks}{device}.npy"))
    assert stacks[0].any()
    np.testing.assert_array_equal(stacks[1], stacks[0])
    np.testing.assert_array_equal(stacks[2], stacks[0])
    np.testing.assert_allclose(stacks[3], stacks[0], atol=1e-5 * np.abs(stacks[0]).max())

    mpirun(plenor, 3, "cpi.correlate", "a.npy", "b.npy", "-o", "gamma.npy", device="host")
    np.testing.assert_allclose(np.load(plenor.folder / "gamma.npy"), frames, atol=1e-7)


def test_ranks_share_a_pipeline_that_measures_streams_and_prints(plenor):
    image = ndimage.gaussian_filter(np.random.default_rng(5).random((301, 203)), 3)
    image = np.interp(image, (image.min(), image.max()), (0, 255)).astype(np.uint8)
    np.save(plenor.folder / "in.npy", image)
    (plenor.folder / "blobs.xml").write_text(PIPELINE)
    words = ["run", "blobs.xml", "--device", "host", "--tile", "16,256"]
    alone = plenor(*words, "-o", "alone.png")
    shared = mpirun(plenor, 3, *words, "-o", "shared.png")
    assert shared.stdout == alone.stdout
    assert len(alone.stdout.splitlines()) > 3
    masks = [plenor.array("convert", name) for name in ("alone.png", "shared.png")]
    np.testing.assert_array_equal(masks[0], masks[1])


@pytest.mark.parametrize("failing", [0, 1])
def test_a_rank_that_fails_ends_the_job_with_its_message(plenor, frames, failing):
    words = ["cpi.correlate", "a.npy", "b.npy", "-o", "gamma.npy", "--device", "host"]
    ranks = [words, words]
    ranks[failing] = [word.replace("b.npy", "lost.npy") for word in words]
    done = mpirun_apart(plenor, *ranks)
    assert done.returncode == 1
    assert "plenor: " + ("rank 1: " if failing else "") + "lost.npy" in done.stderr
    assert sorted(os.listdir(plenor.folder)) == ["a.npy", "b.npy"]


def test_a_rank_that_fails_in_a_tile_ends_the_job_too(plenor, frames):
    words = ["cpi.correlate", "a.npy", "b.npy", "-o", "gamma.npy", "--device", "host"]
    done = mpirun_apart(plenor, words, [*words, "--memory", "1K"])
    assert done.returncode == 1
    assert "plenor: rank 1: " in done.stderr and "memory" in done.stderr
    assert sorted(os.listdir(plenor.folder)) == ["a.npy", "b.npy"]


def test_ranks_with_different_jobs_are_refused_unless_they_work_apart(plenor):
    np.save(plenor.folder / "in.npy", np.arange(64, dtype=np.uint8).reshape(8, 8))
    jobs = [
        ["improc.threshold", "in.npy", "--level", level, "-o", f"{level}.npy", "--device", "host"]
        for level in (10, 50)
    ]
    for other, reason in [
        (jobs[1], "-o '50.npy'"),
        ([50 if word == 10 else word for word in jobs[0]], "--level is 50, not 10"),
        ([*jobs[0], "--select", "y=0:4"], "--select 'y=0:4'"),
    ]:
        done = mpirun_apart(plenor, jobs[0], other)
        assert done.returncode == 2
        assert reason in done.stderr

    assert mpirun_apart(plenor, *[[*job, "--cluster", "off"] for job in jobs]).returncode == 0
    assert [np.count_nonzero(np.load(plenor.folder / f"{n}.npy")) for n in (10, 50)] == [53, 13]


def test_a_checkpoint_of_one_process_resumes_on_several_ranks(plenor, frames):
    words = ["cpi.correlate", "a.npy", "b.npy", "-o", "gamma.npy", "--device", "host"]
    checkpoint = plenor.folder / "job"
    # A limit on the size of files breaks the run off at a known point, as a full disk would.
    limit = (frames.size * 4 + 1000,) * 2
    broken = subprocess.run(
        plenor.command(*words, checkpoint="job", tile="1,1,3000"),
        cwd=plenor.folder,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
    )
    assert broken.returncode == 1 and b"job: " in broken.stderr
    assert "resuming" in mpirun(plenor, 2, *words, checkpoint="job").stderr
    np.testing.assert_allclose(np.load(plenor.folder / "gamma.npy"), frames, atol=1e-7)
    assert not checkpoint.exists()


def break_off(plenor, words, limit):
    """Leaves the checkpoint `job`, as a disk would that is full after so many bytes."""
    broken = subprocess.run(
        plenor.command(*words, checkpoint="job"),
        cwd=plenor.folder,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert broken.returncode == 1 and b"job: " in broken.stderr


def test_a_checkpoint_covers_a_file_that_a_text_parameter_names(plenor):
    image = np.random.default_rng(0).random((64, 64), "f4")
    np.save(plenor.folder / "in.npy", image)
    weights = plenor.folder / "weights.txt"
    weights.write_text("2")
    words = ["improc.convolve", "in.npy", "--weights", weights, "-o", "out.npy", "--tile", "4,64"]
    break_off(plenor, words, image.nbytes + 200)
    weights.write_text("3")
    assert "the file of --weights" in plenor.fails(2, *words, checkpoint="job")
    weights.write_text("2")
    assert "resuming" in plenor(*words, checkpoint="job").stderr
    np.testing.assert_array_equal(np.load(plenor.folder / "out.npy"), 2 * image)


@pytest.mark.parametrize("other", ["in.npy", "weights.txt"])
def test_ranks_that_see_different_files_under_one_name_stop(plenor, other):
    image = np.ones((40, 40), "f4")
    for rank in ("0", "1"):
        (plenor.folder / rank).mkdir()
        image[-1, -1] = 2 if (rank, other) == ("1", "in.npy") else 1
        np.save(plenor.folder / rank / "in.npy", image)
        weight = "2" if (rank, other) == ("1", "weights.txt") else "1"
        (plenor.folder / rank / "weights.txt").write_text(weight)
    job = plenor.command("improc.convolve", "in.npy", "-o", "out.npy", weights="weights.txt")
    ranks = [["-n", "1", "-wdir", str(plenor.folder / rank), *job] for rank in ("0", "1")]
    done = finished(start(plenor, ["mpirun", *ranks[0], ":", *ranks[1]]))
    assert done.returncode == 2
    assert "rank 1" in done.stderr and "the same files" in done.stderr
    assert not (plenor.folder / "0/out.npy").exists()


def test_a_checkpoint_covers_a_model_that_is_found_by_its_short_name(plenor, monkeypatch):
    np.save(plenor.folder / "in.npy", np.random.default_rng(0).integers(0, 255, (200, 40), "u1"))
    stock = Path("/usr/share/opencv4/haarcascades")
    model = plenor.folder / "haarcascade_mine.xml"
    model.write_bytes((stock / "haarcascade_lefteye_2splits.xml").read_bytes())
    monkeypatch.setenv("PLENOR_CASCADE_PATH", str(plenor.folder))
    words = ["cascade.detect", "in.npy", "--cascade", "mine", "--tile", "2", "--device", "host"]
    break_off(plenor, words, 2500)
    model.write_bytes((stock / "haarcascade_righteye_2splits.xml").read_bytes())
    assert "It needs the files" in plenor.fails(2, *words, checkpoint="job")
    model.write_bytes((stock / "haarcascade_lefteye_2splits.xml").read_bytes())
    assert "resuming" in plenor(*words, checkpoint="job").stderr
