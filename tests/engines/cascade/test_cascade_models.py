"""Finding and reading cascade files."""

import numpy as np
import pytest
from cascade_cases import ALT2, boxes, old_model, opencv, portrait, rows, small_model

BAD_MODELS = {
    "cut off": (small_model()[:400], "cut off"),
    "empty": ("", "not XML"),
    "other XML": ("<svg><g/></svg>", "not an OpenCV cascade"),
    "HOG": (small_model(kind="HOG"), "HOG"),
    "huge window": (small_model(size=5000), "5000x5000"),
    "box too wide": (small_model(rect="1 0 8 4 2."), "outside the window"),
    "box above": (small_model(rect="0 -1 8 4 2."), "outside the window"),
    "tilted box": (small_model(rect="1 0 2 2 2.", tilted=1), "outside the window"),
    "LBP cells": (small_model(rect="0 0 3 2", kind="LBP"), "outside the window"),
    "feature index": (small_model(nodes="0 -1 1 0.1"), "feature index 1"),
    "node index": (small_model(nodes="0 1 0 0.1"), "node index 1"),
    "leaf index": (small_model(nodes="0 -2 0 0.1"), "leaf index 2"),
    "loop": (small_model(nodes="0 1 0 0.1 0 2 0 0.1 1 -1 0 0.1"), "loop"),
    "own child": (small_model(nodes="0 1 0 0.1 1 -1 0 0.1"), "loop"),
    "short node": (small_model(nodes="0 -1 0"), "too few numbers"),
    "no number": (small_model(threshold="nan"), "not a number"),
    "old loop": (old_model("<left_node>0</left_node>"), "loop"),
    "old index": (old_model("<left_node>7</left_node>"), "node index 7"),
}


@pytest.fixture
def image(plenor):
    np.save(plenor.folder / "image.npy", portrait(64, 64))
    return "image.npy"


@pytest.mark.parametrize("fault", BAD_MODELS)
def test_a_bad_model_is_refused_with_its_name_and_the_cause(plenor, image, fault):
    text, cause = BAD_MODELS[fault]
    (plenor.folder / "bad.xml").write_text(text)
    message = plenor.fails(1, "cascade.detect", image, "-o", "boxes.json", cascade="bad.xml")
    assert "bad.xml" in message
    assert cause in message
    assert not (plenor.folder / "boxes.json").exists()


@pytest.mark.parametrize(
    "text",
    [
        old_model(),
        small_model(rect="4 0 2 4 2.5", tilted=1),
        small_model(nodes="2 0 0 0.02  -1 -2 0 -0.3  1 -3 0 -0.1", leaves="-1 1 -1 1"),
    ],
    ids=["old tree", "tilted to the edges", "child before its parent"],
)
def test_unusual_models_work_as_in_opencv(plenor, device, text):
    model = plenor.folder / "model.xml"
    model.write_text(text)
    expected = opencv(portrait(75, 61), model, minNeighbors=0)
    assert expected
    assert (
        boxes(rows(plenor, portrait(75, 61), *device, cascade=model, min_neighbors=0)) == expected
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_model_saved_on_windows_reads_the_same(plenor, encoding):
    (plenor.folder / "saved.xml").write_text(ALT2.read_text(), encoding=encoding, newline="\r\n")
    assert boxes(rows(plenor, portrait(), cascade="saved.xml")) == opencv(portrait())


def test_a_missing_model_says_how_to_get_it(plenor, image):
    message = plenor.fails(1, "cascade.detect", image, env={"PLENOR_CASCADE_PATH": "nowhere"})
    assert "frontalface_alt2" in message
    assert "apt-get install opencv-data" in message


def test_short_names_are_looked_up_in_the_users_folders(plenor, image):
    (plenor.folder / "models").mkdir()
    (plenor.folder / "models/haarcascade_mine.xml").write_text(small_model())
    done = plenor("cascade.detect", image, cascade="mine", env={"PLENOR_CASCADE_PATH": "models"})
    assert "image.npy" in done.stdout
