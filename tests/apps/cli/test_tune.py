import json

import numpy as np
import pytest


@pytest.fixture
def tuning(plenor):
    return {"PLENOR_TUNING": str(plenor.folder / "tuning.xml")}


@pytest.fixture
def image(plenor):
    pixels = np.random.default_rng(0).integers(0, 256, (701, 903), np.uint8)
    np.save(plenor.folder / "in.npy", pixels)
    return pixels


def test_tuning_is_stored_for_the_host_and_the_device_and_changes_no_result(plenor, tuning, image):
    found = plenor.json("tune", "improc.median", device="1", env=tuning)
    assert {row["device"] for row in found} == {d["name"] for d in plenor.json("devices")[:2]}
    assert all(
        row["pass"].startswith("improc.median: ") and row["ns_per_unit"] > 0 for row in found
    )

    tuned = plenor.array("improc.median", "in.npy", device="opencl", env=tuning)
    np.testing.assert_array_equal(tuned, plenor.array("improc.median", "in.npy", device="host"))
    plenor("tune", reset=True, env=tuning)
    assert not (plenor.folder / "tuning.xml").exists()


@pytest.mark.parametrize(
    "text",
    ["<tuning", '<tuning version="1"><tuning_version type="integer">2</tuning_version></tuning>'],
)
def test_a_damaged_or_later_file_is_ignored_by_jobs_and_kept_by_tune(plenor, tuning, image, text):
    (plenor.folder / "tuning.xml").write_text(text)
    warning = plenor("improc.sobel", "in.npy", "-o", "out.npy", env=tuning).stderr
    assert "tuning.xml" in warning and "ignored" in warning
    assert "--reset" in plenor.fails(1, "tune", "improc.sobel", env=tuning)
    assert (plenor.folder / "tuning.xml").read_text() == text


def test_a_small_job_does_not_wait_for_a_driver(plenor, tuning, image):
    cache = plenor.folder / "cache"
    surroundings = {**tuning, "PLENOR_CACHE_DIR": str(cache)}
    done = plenor("improc.sobel", "in.npy", "-o", "out.npy", timing=True, env=surroundings)
    assert json.loads(done.stderr)["devices"] == ["host"]
    assert not list(cache.glob("drivers/*"))

    done = plenor(
        "improc.median", "in.npy", "-o", "out.npy", timing=True, repeat=2, env=surroundings
    )
    assert json.loads(done.stderr)["devices"] != ["host"]
    assert list(cache.glob("drivers/*"))
