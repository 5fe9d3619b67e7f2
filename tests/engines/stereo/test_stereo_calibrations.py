"""Calibrations as other programs write them, and depth that is never silently wrong."""

import gzip

import cv2
import numpy as np
import pytest
import tifffile
import yaml
from stereo_oracles import shifted_pair
from test_stereo_rig import (
    LENSES,
    POSE,
    SIZE,
    assert_rectified,
    noise,
    remapped,
    views_of,
    write_opencv,
)

FOUR = {name: value[:, :4].copy() if name[0] == "D" else value for name, value in LENSES.items()}
Q = "[1, 0, 0, -16, 0, 1, 0, -12, 0, 0, 0, 400, 0, 0, 10, 0]"
EIGHT_PIXELS = np.full((24, 32), 8, np.float32)


def cameras_of(views):
    return [[FOUR["M" + n], FOUR["D" + n], views[int(n) - 1], views[int(n) + 1]] for n in "12"]


def assert_fisheye_views(found, pictures, balance=0.0):
    flags = cv2.CALIB_ZERO_DISPARITY
    views = cv2.fisheye.stereoRectify(*FOUR.values(), SIZE, *POSE.values(), flags, balance=balance)
    maps = cv2.fisheye.initUndistortRectifyMap
    assert_rectified(found, pictures, cameras_of(views), make_maps=maps)


def assert_pinhole_views(found, pictures):
    views = cv2.stereoRectify(*FOUR.values(), SIZE, *POSE.values())
    assert_rectified(found, pictures, cameras_of(views))


def smooth():
    """Views that differ in the last bit may round a position differently."""
    return np.array([cv2.GaussianBlur(each, (0, 0), 1.5) for each in noise()])


def test_four_coefficients_need_a_model(plenor, tmp_path):
    pictures = smooth()
    flagged = write_opencv(tmp_path / "flagged.yml", {**FOUR, **POSE, "fisheye_model": 1})
    assert_fisheye_views(plenor.array("stereo.rectify", *pictures, calib=flagged), pictures)
    bare = write_opencv(tmp_path / "bare.yml", {**FOUR, **POSE})
    call = "stereo.rectify", "input0.npy", "input1.npy"
    assert "--lens fisheye" in plenor.fails(2, *call, "-o", "x.npy", calib=bare)
    assert "contradicts" in plenor.fails(2, *call, "-o", "x.npy", calib=flagged, lens="pinhole")
    assert_fisheye_views(plenor.array(*call, calib=bare, lens="fisheye", alpha=0.6), pictures, 0.6)
    assert_pinhole_views(plenor.array(*call, calib=bare, lens="pinhole"), pictures)


def as_pose(rotation, translation):
    return np.block([[rotation, np.reshape(translation, (3, 1))], [np.eye(4)[3:]]])


def intrinsics(side):
    return {
        "camera_model": "pinhole",
        "intrinsics": FOUR["M" + side][[0, 1, 0, 1], [0, 1, 2, 2]].tolist(),
        "resolution": list(SIZE),
    }


ELSEWHERE = as_pose(cv2.Rodrigues(np.array([0.3, 1.2, -0.5]))[0], [0.2, -0.1, 0.4])


def test_kalibrs_chain_is_followed(plenor, tmp_path):
    def write(model, *cameras):
        chain = {
            f"cam{number}": intrinsics(side)
            | {"distortion_model": model, "distortion_coeffs": FOUR["D" + side][0].tolist()}
            | {name: pose.tolist() for name, pose in poses.items()}
            for number, (side, poses) in enumerate(cameras)
        }
        (tmp_path / "chain.yaml").write_text(yaml.safe_dump(chain, default_flow_style=None))

    pictures, between = smooth(), as_pose(*POSE.values())
    write("equidistant", ("1", {}), ("2", {"T_cn_cnm1": between}))
    assert_fisheye_views(plenor.array("stereo.rectify", *pictures, calib="chain.yaml"), pictures)
    call = "stereo.rectify", "input0.npy", "input1.npy", "--calib", "chain.yaml"
    write("radtan", ("1", {"T_cam_imu": ELSEWHERE}), ("2", {"T_cam_imu": between @ ELSEWHERE}))
    assert_pinhole_views(plenor.array(*call), pictures)
    back = between @ np.linalg.inv(ELSEWHERE)
    write("radtan", ("1", {}), ("1", {"T_cn_cnm1": ELSEWHERE}), ("2", {"T_cn_cnm1": back}))
    assert "--cameras" in plenor.fails(2, *call, "-o", "x.npy")
    assert_pinhole_views(plenor.array(*call, cameras="0,2"), pictures)
    write("fov", ("1", {}), ("2", {"T_cn_cnm1": between}))
    assert "'fov'" in plenor.fails(1, *call, "-o", "x.npy")


def test_eurocs_sensors_are_placed_through_the_body(plenor, tmp_path):
    poses = {"1": ELSEWHERE, "2": ELSEWHERE @ np.linalg.inv(as_pose(*POSE.values()))}
    for side, pose in poses.items():
        sensor = intrinsics(side) | {
            "T_BS": {"cols": 4, "rows": 4, "data": pose.ravel().tolist()},
            "distortion_model": "radial-tangential",
            "distortion_coefficients": FOUR["D" + side][0].tolist(),
        }
        text = yaml.safe_dump(sensor, default_flow_style=None)
        (tmp_path / f"{side}.yaml").write_text("%YAML:1.0\n# A camera.\n" + text)
    pictures = smooth()
    found = plenor.array("stereo.rectify", *pictures, calib="1.yaml", calib_right="2.yaml")
    assert_pinhole_views(found, pictures)


def kitti_lines(fields):
    return "".join(
        f"{name}: {' '.join(f'{number:.12e}' for number in np.ravel(value))}\n"
        for name, value in fields.items()
    )


def test_kittis_raw_pictures_are_rectified_to_the_stated_size(plenor, tmp_path):
    views, fields = views_of(), {}
    for number, side in enumerate("12"):
        parts = SIZE, LENSES["M" + side], LENSES["D" + side][:, :5], (140, 100)
        parts += views["R" + side], views["P" + side]
        names = "S", "K", "D", "S_rect", "R_rect", "P_rect"
        fields |= {f"{name}_0{number}": part for name, part in zip(names, parts, strict=True)}
    (tmp_path / "c.txt").write_text("calib_time: 09-Jan-2012 13:57:47\n" + kitti_lines(fields))
    pictures = smooth()
    plenor.array("stereo.rectify", *pictures, "-o", "left=l.npy", calib="c.txt")
    expected = remapped(
        pictures[0], [fields[f"{name}_00"] for name in ("K", "D", "R_rect", "P_rect")]
    )
    assert abs(np.load(tmp_path / "l.npy").astype(int) - expected[:100, :140]).max() <= 1
    assert plenor.array("stereo.match", *pictures, calib="c.txt").shape == (100, 140)
    found = plenor.array("stereo.match", *shifted_pair((100, 140), 8), calib="c.txt")
    assert np.nanmedian(found) == pytest.approx(8, abs=0.05)


def test_kittis_pair_is_chosen_by_the_pictures_or_asked_for(plenor, tmp_path):
    offsets = enumerate((0, -40, 5, -43))
    cameras = {f"P{n}": [400, 0, 16, x, 0, 400, 12, 0, 0, 0, 1, 0] for n, x in offsets}
    (tmp_path / "calib.txt").write_text(kitti_lines(cameras) + "R_rect 1 0 0 0 1 0 0 0 1\n")
    metres = plenor.array("stereo.depth", EIGHT_PIXELS, calib="calib.txt", cameras="2,3")
    np.testing.assert_allclose(metres, 6, rtol=1e-6)
    message = plenor.fails(2, "stereo.depth", "input0.npy", "-o", "z.npy", calib="calib.txt")
    assert "--cameras 0,1" in message
    for folder, channels, expected in [("a", 1, 5), ("b", 3, 6), ("image_2", 1, 6)]:
        (tmp_path / folder).mkdir()
        paths = [f"{folder}/l.png", f"{folder}/r.png"]
        for path, view in zip(paths, shifted_pair((40, 64), 8), strict=True):
            cv2.imwrite(str(tmp_path / path), np.dstack([view] * channels))
        plenor("stereo.match", *paths, "-o", "d.tif", calib="calib.txt")
        found = plenor.array("stereo.depth", "d.tif", calib="calib.txt")
        assert np.nanmedian(found) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    "text",
    [
        f"Q: !!opencv-matrix\n   rows:4\n   cols:4\n   dt:d\n   data:{Q}\n",
        f'when: at: noon\nwho: *me\npath: "C:\\data\\"x"\n'
        f"Q: !^opencv-matrix {{ rows:4, cols:4, dt:d, data:{Q} }}\n",
        f"points:\n  - {{ x:1, y:2 }}\n  -word\n...\n---\n"
        f"Q: !!opencv-matrix\n rows: 4#four\n cols: 4\n dt: d\n data: {Q}\n",
        "".join(
            f"Q: !!opencv-matrix\n rows: 4\n cols: 4\n dt: d\n data: {q}\n" for q in (Q, [1] * 16)
        ),
    ],
)
def test_yaml_that_only_opencv_reads_is_read(plenor, tmp_path, text):
    (tmp_path / "q.yml").write_text("%YAML:1.0\n---\n" + text)
    storage = cv2.FileStorage(str(tmp_path / "q.yml"), cv2.FILE_STORAGE_READ)
    expected = cv2.reprojectImageTo3D(EIGHT_PIXELS, storage.getNode("Q").mat())
    np.testing.assert_allclose(plenor.array("stereo.cloud", EIGHT_PIXELS, calib="q.yml"), expected)


@pytest.mark.parametrize("name", ["q.yml", "q.xml", "q.json", "q.yml.gz"])
def test_base64_and_gzip_are_read(plenor, tmp_path, name):
    storage = cv2.FileStorage(str(tmp_path / name), cv2.FILE_STORAGE_WRITE_BASE64)
    storage.write("map", np.ones((700, 700), np.float32))
    storage.write("Q", np.reshape(yaml.safe_load(Q), (4, 4)).astype(np.float32))
    storage.release()
    np.testing.assert_allclose(plenor.array("stereo.depth", EIGHT_PIXELS, calib=name), 5)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"name: a rig\nlenses: 2\n", "Kalibr"),
        (b"[LEFT_CAM_HD]\nfx=700\n", "KITTI"),
        (b"Some words.\n", "EuRoC"),
        (gzip.compress(b"Q: " + Q.encode())[:-12], "cut short"),
    ],
)
def test_an_unknown_kind_is_refused_as_that(plenor, tmp_path, content, words):
    (tmp_path / "rig.cfg").write_bytes(content)
    np.save(tmp_path / "d.npy", EIGHT_PIXELS)
    message = plenor.fails(1, "stereo.depth", "d.npy", "-o", "z.npy", calib="rig.cfg")
    assert "rig.cfg" in message and words in message


def test_depth_is_taken_in_the_views_that_were_matched(plenor, tmp_path):
    write_opencv(tmp_path / "rig.yml", {**LENSES, **POSE})
    for name, view in zip("lr", shifted_pair(SIZE[::-1], 12), strict=True):
        cv2.imwrite(str(tmp_path / f"{name}.png"), view)
    rig = {"calib": "rig.yml", "alpha": 1}
    plenor(
        "stereo.match", "l.png", "r.png", "-o", "d.tif", fill=True, raw=True, min_disparity=1, **rig
    )
    plenor("stereo.rectify", "l.png", "r.png", "-o", "left=a.png", "-o", "right=b.png", **rig)
    plenor(
        "stereo.match",
        "a.png",
        "b.png",
        "-o",
        "e.tif",
        fill=True,
        raw=True,
        min_disparity=1,
        calib="rig.yml",
    )
    expected = cv2.reprojectImageTo3D(tifffile.imread(tmp_path / "d.tif"), views_of(alpha=1)["Q"])
    for words in (["d.tif"], ["d.tif", "--calib", "rig.yml"], ["e.tif"]):
        np.testing.assert_allclose(
            plenor.array("stereo.depth", *words), expected[..., 2], rtol=1e-4
        )
    for flags in ({"calib": "rig.yml", "alpha": 0}, {"focal": 150, "baseline": 0.12}):
        assert "--alpha 1" in plenor.fails(2, "stereo.cloud", "d.tif", "-o", "c.ply", **flags)
    message = plenor.fails(1, "stereo.depth", "d.tif", "-o", "z.npy", select="x=9:99")
    assert "cropping" in message
    plenor("convert", "d.tif", "-o", "d.npy")
    assert "--alpha none" in plenor.fails(
        2, "stereo.depth", "d.npy", "-o", "z.npy", calib="rig.yml"
    )
    found = plenor.array("stereo.depth", "d.npy", **rig)
    np.testing.assert_allclose(found, expected[..., 2], rtol=1e-4)


def test_a_rig_whose_second_camera_is_on_the_left_is_matched(plenor, tmp_path):
    lens = {"M": LENSES["M1"], "D": np.zeros((1, 5))}
    fields = {name + side: value for name, value in lens.items() for side in "12"}
    write_opencv(tmp_path / "rig.yml", {**fields, "R": np.eye(3), "T": np.array([[0.1], [0], [0]])})
    plenor.array("stereo.match", *shifted_pair(SIZE[::-1], -8), "-o", "d.tif", calib="rig.yml")
    assert np.nanmedian(plenor.array("stereo.depth", "d.tif")) == pytest.approx(1.9, rel=0.01)


@pytest.mark.parametrize("least", [16, 0, -16])
def test_opencvs_holes_are_known_or_asked_for(plenor, least):
    pair = shifted_pair((40, 150), least + 9.4)
    stored = cv2.StereoSGBM_create(least, 32, 5).compute(*pair)
    holes = stored == 16 * (least - 1)
    rig = {"focal": 700, "baseline": 0.12, "doffs": 30}
    expected = np.where(holes | (stored == 0), np.nan, 84 / (stored / 16 + 30))
    for found in (
        plenor.array("stereo.depth", stored, scale="opencv", **rig),
        plenor.array("stereo.depth", np.float32(stored / 16), **rig),
        plenor.array("stereo.depth", stored[:, ::-1], scale=16, min_disparity=least, **rig),
    ):
        assert np.nanmean(found) == pytest.approx(np.nanmean(expected), rel=1e-5)
        assert np.isnan(found).sum() == np.isnan(expected).sum()
    if least > 0:
        message = plenor.fails(2, "stereo.depth", "input0.npy", "-o", "z.npy", scale=16, **rig)
        assert "--min-disparity: 16" in message


def test_a_baseline_of_doubtful_unit_is_asked_about(plenor):
    rig = {"focal": 400, "baseline": 3.3}
    np.testing.assert_allclose(
        plenor.array("stereo.depth", EIGHT_PIXELS, baseline_unit="cm", **rig), 1.65, rtol=1e-6
    )
    assert "--baseline-unit" in plenor.fails(2, "stereo.depth", "input0.npy", "-o", "z.npy", **rig)
