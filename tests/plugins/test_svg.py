"""Drawings written as SVG, and painted by plenor, against rsvg-convert."""

import json
import subprocess

import numpy as np
import pytest
from PIL import Image

TRIANGLE = {"points": [0, 0, 9, 1, 4, 8], "color": "#ff8000", "opacity": 0.5}
DRAWING = {
    "format": "plenor.drawing",
    "version": 1,
    "width": 61,
    "height": 47,
    "background": "#204060",
    "triangles": [TRIANGLE],
}


def test_rsvg_paints_random_triangles_as_plenor_does(plenor, tmp_path):
    random = np.random.default_rng(3)
    triangles = [
        {
            "points": random.uniform(-20, 80, 6).round(2).tolist(),
            "color": "#" + random.bytes(3).hex(),
            "opacity": min(1, random.uniform(0, 1.2)),
        }
        for _ in range(30)
    ]
    triangles.append({**TRIANGLE, "points": [5, 5, 5, 5, 9, 9]})
    (tmp_path / "in.json").write_text(json.dumps({**DRAWING, "triangles": triangles}))
    plenor("convert", "in.json", "-o", "out.svg")
    subprocess.run(["rsvg-convert", "out.svg", "-o", "out.png"], cwd=tmp_path, check=True)
    theirs = np.array(Image.open(tmp_path / "out.png").convert("RGB")).astype(int)
    difference = np.abs(theirs - plenor.array("triangles.draw", "in.json"))
    # Cairo samples a row of pixels 15 times, so its edges are a little off.
    assert difference.max() <= 12
    assert (difference == 0).mean() > 0.75


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": "other"}, "not a drawing"),
        ({"version": 2}, "version '2'"),
        ({"width": 0}, "'width'"),
        ({"background": '"/><script>'}, "'background'"),
        ({"triangles": 3}, "'triangles'"),
        ({"triangles": [TRIANGLE, {**TRIANGLE, "points": [1, 2]}]}, "triangle 2: 'points'"),
        ({"triangles": [{**TRIANGLE, "points": [1e99] * 6}]}, "'points'"),
        ({"triangles": [{**TRIANGLE, "opacity": 128}]}, "'opacity'"),
    ],
)
def test_a_faulty_drawing_is_refused_by_the_member_at_fault(plenor, tmp_path, change, words):
    (tmp_path / "in.json").write_text(json.dumps({**DRAWING, **change}))
    assert words in plenor.fails(1, "convert", "in.json", "-o", "out.svg")
    assert not (tmp_path / "out.svg").exists()
    message = plenor.fails(1, "triangles.draw", "in.json", "-o", "out.png")
    assert words in message
    assert "in.json" in message


def test_a_picture_is_no_drawing(plenor, tmp_path):
    np.save(tmp_path / "in.npy", np.zeros((4, 4), np.uint8))
    assert "svg" in plenor.fails(2, "convert", "in.npy", "-o", "out.svg").lower()
