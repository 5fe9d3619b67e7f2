"""triangles.fit, judged by rsvg-convert, Pillow and scikit-image."""

import json
import signal
import subprocess
import time

import numpy as np
import pytest
from PIL import Image, ImageSequence
from skimage import data
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

QUICK = {"count": 20, "effort": 1}


def load(path):
    return np.array(Image.open(path).convert("RGB"))


def psnr(truth, picture):
    return peak_signal_noise_ratio(truth, picture, data_range=255)


def photograph(folder, size=(75, 53)):
    Image.fromarray(data.astronaut()).resize(size, Image.LANCZOS).save(folder / "in.png")
    return load(folder / "in.png")


def drawn_by_rsvg(path):
    subprocess.run(["rsvg-convert", path, "-o", path.with_suffix(".rsvg.png")], check=True)
    return load(path.with_suffix(".rsvg.png"))


def curve(path):
    table = np.genfromtxt(path, delimiter=",", names=True, ndmin=1)
    assert list(table["triangles"]) == list(range(len(table)))
    return table["psnr"]


def fit(plenor, *words, source="in.png", **flags):
    """Writes out.png, .svg, .json and .csv, and returns the JSON."""
    outputs = [word for kind in ("png", "svg", "json", "csv") for word in ("-o", f"out.{kind}")]
    plenor("triangles.fit", source, *outputs, *words, **flags)
    return json.loads((plenor.folder / "out.json").read_text())


def test_every_output_shows_the_reported_psnr(plenor, device, tmp_path):
    truth = photograph(tmp_path)
    drawing = fit(plenor, *device, **QUICK)
    assert len(drawing["triangles"]) == 20
    assert drawing["psnr"] > 16.7
    assert psnr(truth, load(tmp_path / "out.png")) == pytest.approx(drawing["psnr"], abs=1e-6)
    assert psnr(truth, drawn_by_rsvg(tmp_path / "out.svg")) == pytest.approx(
        drawing["psnr"], abs=0.1
    )
    decibels = curve(tmp_path / "out.csv")
    assert len(decibels) == 21
    assert decibels[-1] == pytest.approx(drawing["psnr"])
    assert (np.diff(decibels) > 0).all()


def test_one_translucent_triangle_over_two_tones_is_found(plenor, device, tmp_path):
    """Only one colour and one alpha explain both tones, and the closed form must give them."""
    drawing = {"format": "plenor.drawing", "version": 1, "width": 75, "height": 53}
    dark_half = {"points": [0, 0, 75, 0, 0, 53], "color": "#301040", "opacity": 1}
    drawing |= {"background": "#e0d0c0", "triangles": [dark_half]}
    (tmp_path / "tones.json").write_text(json.dumps(drawing))
    hidden = {"points": [9.5, 8, 66, 17.25, 30, 47], "color": "#28c878", "opacity": 0.6}
    drawing["triangles"].append(hidden)
    (tmp_path / "hidden.json").write_text(json.dumps(drawing))
    plenor("convert", "hidden.json", "-o", "hidden.svg")
    drawn_by_rsvg(tmp_path / "hidden.svg")
    found = fit(
        plenor,
        *device,
        source="hidden.rsvg.png",
        resume="tones.json",
        count=2,
        polish=0,
        iterations=100,
    )["triangles"][-1]
    corners = sorted(np.reshape(found["points"], (3, 2)).tolist())
    np.testing.assert_allclose(corners, [[9.5, 8], [30, 47], [66, 17.25]], atol=1)
    np.testing.assert_allclose(list(bytes.fromhex(found["color"][1:])), [40, 200, 120], atol=6)
    assert found["opacity"] == pytest.approx(0.6, abs=0.03)


def test_a_seed_fixes_the_triangles_whatever_the_threads_and_tiles(plenor, device, tmp_path):
    photograph(tmp_path)
    flags = {"count": 30, "effort": 0}
    first = fit(plenor, *device, seed=7, **flags)
    assert fit(plenor, *device, seed=7, threads=1, tile="7,33", **flags) == first
    assert fit(plenor, *device, seed=8, **flags) != first


def test_refitting_beats_placing_alone(plenor, device, tmp_path):
    photograph(tmp_path)
    placed = fit(plenor, *device, count=30, effort=1, polish=0)["psnr"]
    assert fit(plenor, *device, count=30, effort=1, polish=6)["psnr"] > placed + 0.3


@pytest.mark.parametrize("particles", [1, 21, 128])
def test_a_swarm_may_have_any_number_of_particles(plenor, device, tmp_path, particles):
    photograph(tmp_path)
    fit(plenor, *device, count=6, swarms=2, particles=particles, iterations=10, polish=0)
    decibels = curve(tmp_path / "out.csv")
    assert decibels[6] > decibels[0] + 1


@pytest.mark.parametrize(("name", "peer"), [("monalisa", 28.3), ("owl", 21.7)])
def test_the_paintings_beat_primitive_by_a_decibel(plenor, shared, tmp_path, name, peer):
    painting = Image.open(shared(f"data/paintings/{name}.png"))
    painting.resize((256, 256), Image.LANCZOS).save(tmp_path / "in.png")
    for effort in ("low", "5"):
        fit(plenor, device="opencl", count=200, effort=effort)
        assert psnr(load(tmp_path / "in.png"), drawn_by_rsvg(tmp_path / "out.svg")) > peer + 1
        assert (np.diff(curve(tmp_path / "out.csv")) > 0).all()


def test_the_ssim_metric_gives_the_higher_ssim(plenor, tmp_path):
    truth = photograph(tmp_path, (96, 96))
    scores = {}
    for metric in ("mse", "ssim"):
        assert len(fit(plenor, count=50, effort=3, metric=metric)["triangles"]) == 50
        scores[metric] = structural_similarity(truth, load(tmp_path / "out.png"), channel_axis=2)
        assert (np.diff(curve(tmp_path / "out.csv")) > 0).all()
    assert scores["ssim"] > scores["mse"] + 0.01


def test_a_reduced_search_is_judged_at_full_size(plenor, tmp_path):
    truth = photograph(tmp_path, (701, 467))
    finer = fit(plenor, count=60, effort=1)["psnr"]
    drawing = fit(plenor, count=60, effort=1, search_size=64)
    assert len(drawing["triangles"]) == 60
    assert psnr(truth, drawn_by_rsvg(tmp_path / "out.svg")) == pytest.approx(
        drawing["psnr"], abs=0.05
    )
    assert drawing["psnr"] > finer - 1
    assert (np.diff(curve(tmp_path / "out.csv")) > 0).all()


def test_a_smooth_picture_matches_its_svg_where_rounding_matters(plenor, tmp_path):
    y, x = np.mgrid[:64, :90]
    truth = np.dstack([60 + x // 2, 90 + y // 2, 200 - (x + y) // 4]).astype(np.uint8)
    Image.fromarray(truth).save(tmp_path / "in.png")
    reported = fit(plenor, count=80, effort=2)["psnr"]
    assert reported > 44
    assert psnr(truth, drawn_by_rsvg(tmp_path / "out.svg")) == pytest.approx(reported, abs=0.3)


def test_a_target_stops_at_the_first_triangle_that_reaches_it(plenor, tmp_path):
    photograph(tmp_path)
    fit(plenor, target_psnr=19, effort=1)
    decibels = curve(tmp_path / "out.csv")
    assert decibels[-2] < 19 <= decibels[-1]
    missed = plenor("triangles.fit", "in.png", "-o", "out.svg", target_psnr=60, **QUICK)
    assert "--target-psnr 60 was not reached" in missed.stderr


def test_a_time_limit_ends_a_run_that_would_take_hours(plenor, tmp_path):
    truth = photograph(tmp_path, (256, 256))
    done = plenor(
        "triangles.fit", "in.png", "-o", "out.png", count=100000, effort=9, time_limit=0.3
    )
    assert "time limit" in done.stderr
    assert load(tmp_path / "out.png").shape == truth.shape


def test_a_run_resumes_from_its_json(plenor, tmp_path):
    photograph(tmp_path)
    first = fit(plenor, **QUICK)
    (tmp_path / "first.json").write_text(json.dumps(first), encoding="utf-16")
    kept = fit(plenor, resume="first.json", count=30, effort=1, polish=0)
    assert kept["triangles"][:20] == first["triangles"]
    assert len(kept["triangles"]) == 30
    assert fit(plenor, resume="first.json", **QUICK)["psnr"] >= first["psnr"]
    photograph(tmp_path, (150, 106))
    larger = fit(plenor, resume="first.json", count=20, polish=0)["triangles"]
    np.testing.assert_allclose(larger[0]["points"], 2 * np.array(first["triangles"][0]["points"]))
    message = plenor.fails(
        2, "triangles.fit", "in.png", "-o", "a.svg", resume="first.json", count=5
    )
    assert "first.json has 20 triangles" in message


def test_ctrl_c_keeps_the_placed_triangles_and_the_old_output(plenor, tmp_path):
    truth = photograph(tmp_path, (128, 128))
    (tmp_path / "out.svg").write_text("old")
    outputs = ["-o", "out.svg", "-o", "out.csv", "-o", "out.png", "-o", "out.json"]
    line = plenor.command("triangles.fit", "in.png", *outputs, count=100000, device="host")
    for patience in (1, 4, 16):
        with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
            time.sleep(patience)
            process.send_signal(signal.SIGINT)
            message = process.communicate(timeout=60)[1]
        if "partial" in message and len(curve(tmp_path / "out.partial.csv")) > 1:
            break
    assert process.returncode == 130
    assert "out.partial.svg" in message
    assert (tmp_path / "out.svg").read_text() == "old"
    decibels = curve(tmp_path / "out.partial.csv")
    assert decibels[-1] > decibels[0]
    assert psnr(truth, drawn_by_rsvg(tmp_path / "out.partial.svg")) == pytest.approx(
        decibels[-1], abs=0.1
    )
    assert psnr(truth, load(tmp_path / "out.partial.png")) == pytest.approx(decibels[-1])
    resumed = fit(plenor, resume="out.partial.json", count=len(decibels), polish=0)
    assert resumed["psnr"] > decibels[-1]


def test_outputs_come_at_any_size(plenor, tmp_path):
    photograph(tmp_path)
    fit(plenor, scale=4, **QUICK)
    large = load(tmp_path / "out.png")
    assert large.shape == (212, 300, 3)
    assert psnr(large, drawn_by_rsvg(tmp_path / "out.svg")) > 45
    np.testing.assert_array_equal(plenor.array("triangles.draw", "out.json", tile="7,33"), large)
    assert plenor.array("triangles.draw", "out.json", size="31x200").shape == (200, 31, 3)


def test_the_gif_shows_the_triangles_arrive(plenor, tmp_path):
    truth = photograph(tmp_path)
    fit(plenor, "-o", "out.gif", frames=8, **QUICK)
    with Image.open(tmp_path / "out.gif") as gif:
        frames = [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]
    assert len(frames) == 8
    assert (np.diff([psnr(truth, frame) for frame in frames]) > 0).all()
    assert np.abs(load(tmp_path / "out.png").astype(int) - frames[-1]).mean() < 1


def test_each_row_of_the_table_is_the_psnr_of_that_many_triangles(plenor, tmp_path):
    truth = photograph(tmp_path)
    fit(plenor, **QUICK)
    for count in (0, 1, 13):
        picture = plenor.array("triangles.draw", "out.json", count=count)
        assert psnr(truth, picture) == pytest.approx(curve(tmp_path / "out.csv")[count])


def test_every_depth_and_layout_of_one_grey_picture_gives_the_same_result(plenor):
    grey = data.camera()[::11, ::9]
    expected = plenor.array("triangles.fit", grey, **QUICK)
    assert (expected == expected[..., :1]).all()
    assert psnr(grey, expected[..., 0]) > 20
    opaque = np.full_like(grey, 255)
    for same in (
        grey.astype(np.uint16) * 257,
        grey / 255,
        np.dstack([grey, opaque]),
        np.dstack([grey, grey, grey, opaque]).astype(np.uint16) * 257,
        grey[None],
    ):
        np.testing.assert_array_equal(plenor.array("triangles.fit", same, **QUICK), expected)
    shifted = grey.astype(np.int32) * 16 - 1000
    np.testing.assert_array_equal(
        plenor.array("triangles.fit", shifted, levels="-1000,3080", **QUICK), expected
    )


@pytest.mark.parametrize(
    ("flags", "colour"), [({}, (255, 255, 255)), ({"background": "#036"}, (0, 51, 102))]
)
def test_transparent_areas_take_the_background(plenor, tmp_path, flags, colour):
    sprite = np.zeros((60, 60, 4), np.uint8)
    sprite[..., 1] = 255
    sprite[20:40, 20:40] = (200, 30, 30, 128)
    Image.fromarray(sprite).save(tmp_path / "in.png")
    assert fit(plenor, count=4, **flags)["background"] == "#" + bytes(colour).hex()
    for picture in (load(tmp_path / "out.png"), drawn_by_rsvg(tmp_path / "out.svg")):
        assert (picture[:10] == colour).all()
        np.testing.assert_allclose(picture[25, 30], np.add(colour, (200, 30, 30)) / 2, atol=6)


def test_a_diagram_starts_from_its_paper(plenor, tmp_path):
    diagram = np.full((50, 70, 3), (250, 245, 230), np.uint8)
    diagram[10:30, 20:60] = (0, 0, 200)
    Image.fromarray(diagram).save(tmp_path / "in.png")
    drawing = fit(plenor, count=4)
    assert drawing["background"] == "#faf5e6"
    assert drawing["psnr"] > 25


@pytest.mark.parametrize("size", [(1, 1), (40, 30)])
def test_one_colour_needs_no_triangle(plenor, device, tmp_path, size):
    Image.new("RGB", size, (10, 200, 77)).save(tmp_path / "in.png")
    assert fit(plenor, "-o", "out.gif", *device)["triangles"] == []
    assert list(curve(tmp_path / "out.csv")) == [np.inf]
    truth = load(tmp_path / "in.png")
    for picture in (
        load(tmp_path / "out.png"),
        load(tmp_path / "out.gif"),
        drawn_by_rsvg(tmp_path / "out.svg"),
    ):
        np.testing.assert_array_equal(picture, truth)


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (3, 2), (1, 1500), (1500, 1), (17, 33)])
def test_the_error_falls_on_noise_of_any_shape(plenor, device, tmp_path, shape):
    noise = np.random.default_rng(sum(shape)).integers(0, 256, (*shape, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "in.png")
    fit(plenor, *device, count=5, effort=0, background="black")
    decibels = curve(tmp_path / "out.csv")
    assert len(decibels) > 1
    assert (decibels[1:] > decibels[:-1]).all()


@pytest.mark.parametrize(
    ("array", "flags", "status", "words"),
    [
        (np.zeros((5, 8, 8), np.uint8), {}, 1, "--select z=0"),
        (np.zeros(8, np.uint8), {}, 1, "not a picture"),
        (np.zeros((8, 8), np.int64), {}, 2, "--levels"),
        (np.zeros((8, 8)), {"levels": "3,3"}, 2, "--levels"),
        (np.zeros((8, 8)), {"background": "#12345"}, 2, "--background"),
        (np.zeros((8, 8)), {"scale": 2, "size": 9}, 2, "not both"),
        (np.zeros((8, 8)), {"scale": 1e30}, 2, "--scale"),
        (np.zeros((8, 8)), {"metric": "ssim", "polish": 0}, 2, "--polish 0"),
        (np.zeros((8, 8)), {"count": 0}, 2, "--count"),
    ],
)
def test_a_bad_call_names_its_cause(plenor, tmp_path, array, flags, status, words):
    np.save(tmp_path / "in.npy", array)
    assert words in plenor.fails(status, "triangles.fit", "in.npy", "-o", "out.svg", **flags)
    assert not (tmp_path / "out.svg").exists()


def test_floats_beyond_one_need_their_levels_and_nan_is_transparent(plenor, tmp_path):
    np.save(tmp_path / "in.npy", np.array([[np.nan, 7.0], [np.inf, 1.0]]))
    assert "--levels" in plenor.fails(2, "triangles.fit", "in.npy", "-o", "out.png")
    plenor("triangles.fit", "in.npy", "-o", "out.png", levels="0,1")
    assert (load(tmp_path / "out.png") == 255).all()
