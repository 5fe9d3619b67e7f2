"""Calibrations, rectification, clouds and depth, against OpenCV and known planes."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from plyfile import PlyData
from stereo_oracles import as_bytes, shifted_pair, texture

SIZE = (161, 120)
LENSES = {
    "M1": np.array([[150, 0, 82.5], [0, 152, 58.2], [0, 0, 1]]),
    "D1": np.array([[-0.21, 0.08, 0.002, -0.001, 0.01]]),
    "M2": np.array([[155, 0, 77.1], [0, 154, 61.7], [0, 0, 1]]),
    "D2": np.array(
        [[-0.1, 0.03, 0.001, 0.002, 0, 0.05, 0.01, 0, 0.002, 0, -0.003, 0, 0.01, -0.02]]
    ),
}
POSE = {
    "R": cv2.Rodrigues(np.array([0.02, -0.04, 0.015]))[0],
    "T": np.array([[-0.12], [0.004], [-0.006]]),
}
CALIB_TXT = """cam0=[500 0 30.5; 0 500 20; 0 0 1]
cam1=[500 0 42.5; 0 500 20; 0 0 1]
doffs=12
baseline=150
width=64
height=40
ndisp=16
"""


def views_of(**options):
    found = cv2.stereoRectify(*LENSES.values(), SIZE, *POSE.values(), **options)
    return dict(zip(["R1", "R2", "P1", "P2", "Q"], found, strict=False))


def write_opencv(path, fields):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for name, value in fields.items():
        storage.write(name, value)
    storage.release()
    return path


def write_ros(path, model, camera, distortion, rotation, projection):
    text = f"image_width: {SIZE[0]}\nimage_height: {SIZE[1]}\ndistortion_model: {model}\n"
    for name, matrix in [
        ("camera_matrix", camera),
        ("distortion_coefficients", distortion),
        ("rectification_matrix", rotation),
        ("projection_matrix", projection),
    ]:
        rows, columns = matrix.shape
        text += f"{name}:\n  rows: {rows}\n  cols: {columns}\n  data: {matrix.ravel().tolist()}\n"
    path.write_text(text)
    return path


def camera(views, side):
    return [{**LENSES, **views}[name + side] for name in "MDRP"]


def remapped(picture, parts, make_maps=cv2.initUndistortRectifyMap):
    return cv2.remap(picture, *make_maps(*parts, SIZE, cv2.CV_32FC1), cv2.INTER_LINEAR)


def noise(dtype=np.uint8, *channels):
    top = np.iinfo(dtype).max
    return np.random.default_rng(0).integers(0, top, (2, *SIZE[::-1], *channels)).astype(dtype)


def assert_rectified(found, pictures, cameras, **options):
    expected = np.hstack(
        [remapped(*each, **options) for each in zip(pictures, cameras, strict=True)]
    )
    assert found.dtype == expected.dtype
    assert abs(found.astype(int) - expected).max() <= 1


@pytest.mark.parametrize(
    ("name", "pictures"), [("a.xml", noise(np.uint8, 3)), ("a.yml", noise(np.uint16))]
)
def test_views_are_within_a_level_of_opencvs(plenor, device, tmp_path, name, pictures):
    views = views_of(alpha=1)
    calib = write_opencv(tmp_path / name, {**LENSES, **views})
    for tile in ({}, {"tile": "7,33"}):
        found = plenor.array("stereo.rectify", *pictures, *device, calib=calib, **tile)
        assert_rectified(found, pictures, [camera(views, side) for side in "12"])


@pytest.mark.parametrize("zoom", [{}, {"alpha": 0}, {"alpha": 0.7}])
def test_a_pose_alone_gives_opencvs_views(plenor, tmp_path, zoom):
    pictures = noise()
    files = {
        "calib": write_opencv(tmp_path / "intrinsics.yml", LENSES),
        "extrinsics": write_opencv(tmp_path / "extrinsics.yml", POSE),
    }
    found = plenor.array("stereo.rectify", *pictures, **files, **zoom)
    assert_rectified(found, pictures, [camera(views_of(**zoom), side) for side in "12"])


@pytest.mark.parametrize(
    ("model", "make_maps"),
    [
        ("plumb_bob", cv2.initUndistortRectifyMap),
        ("equidistant", cv2.fisheye.initUndistortRectifyMap),
    ],
)
def test_ros_camera_info_is_read(plenor, tmp_path, model, make_maps):
    pictures = noise()
    cameras = [camera(views_of(), side) for side in "12"]
    for parts in cameras:
        parts[1] = parts[1][:, :4].copy()
    left, right = (write_ros(tmp_path / f"{i}.yaml", model, *cameras[i]) for i in range(2))
    found = plenor.array("stereo.rectify", *pictures, calib=left, calib_right=right)
    assert_rectified(found, pictures, cameras, make_maps=make_maps)
    assert "--calib-right" in plenor.fails(
        1, "stereo.rectify", "input0.npy", "input1.npy", "-o", "x.npy", calib=left
    )


def photograph(side, rotation, translation, distance):
    """A textured wall at `distance` before the left camera, as one raw camera sees it."""
    pixels = np.indices(SIZE[::-1])[::-1].reshape(2, -1).T.astype(float)
    directions = cv2.undistortPoints(pixels[:, None], LENSES["M" + side], LENSES["D" + side])[:, 0]
    rays = np.c_[directions, np.ones(len(directions))] @ rotation
    origin = -translation.ravel() @ rotation
    hits = origin + rays * (distance - origin[2]) / rays[:, 2:]
    places = (hits[:, :2] * 150 / distance + 200).astype(np.float32).reshape(*SIZE[::-1], 2)
    return as_bytes(cv2.remap(texture((400, 400)), places, None, cv2.INTER_CUBIC))


def test_a_wall_seen_by_a_raw_rig_comes_out_at_its_distance(plenor, tmp_path):
    calib = write_opencv(tmp_path / "rig.xml", {**LENSES, **POSE})
    left = photograph("1", np.eye(3), np.zeros(3), 1.1)
    right = photograph("2", *POSE.values(), 1.1)
    disparity = plenor.array("stereo.match", left, right, calib=calib, disparities=32)
    points = plenor.array("stereo.cloud", disparity, calib=calib, alpha="none")
    distances = (points @ views_of()["R1"])[20:-20, 40:-20, 2]
    assert np.mean(abs(distances - 1.1)) < 0.01


@pytest.mark.parametrize("name", ["T", "translation"])
def test_a_cloud_takes_the_views_that_matching_takes(plenor, tmp_path, name):
    """Without R1 and R2 the stored projections are of no use, so both go by the pose."""
    zoomed = {key: views_of(alpha=1)[key] for key in ("P1", "P2")}
    fields = {**LENSES, **zoomed, "R": POSE["R"], name: POSE["T"]}
    disparity = np.full(SIZE[::-1], 20, np.float32)
    found = plenor.array(
        "stereo.cloud", disparity, calib=write_opencv(tmp_path / "a.yml", fields), alpha="none"
    )
    expected = cv2.reprojectImageTo3D(disparity, views_of()["Q"])
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("missing", ["M1", "D2", "R", "T"])
def test_a_missing_field_is_named(plenor, tmp_path, missing):
    fields = {name: value for name, value in {**LENSES, **POSE}.items() if name != missing}
    write_opencv(tmp_path / "rig.yml", fields)
    np.save(tmp_path / "a.npy", noise()[0])
    message = plenor.fails(1, "stereo.rectify", "a.npy", "a.npy", "-o", "x.npy", calib="rig.yml")
    assert f"rig.yml: the field {missing} " in message and "is missing" in message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CALIB_TXT.replace("baseline=150\n", ""), "baseline is missing"),
        (CALIB_TXT.replace("=150", "=150,5"), "'150,5' in baseline is not a number"),
        (CALIB_TXT.replace("500 0 30.5", "500 30.5"), "cam0 has 8 numbers"),
        (CALIB_TXT.replace("=64", "=128"), "128x40, but these are 64x40"),
        ("<opencv_storage><Q>1 2</opencv_storage>", "not well-formed XML"),
        ("<opencv_storage><R>1</R></opencv_storage>", "Q (the reprojection matrix) is missing"),
        ("Q: [1, 2", "not well-formed YAML"),
        ("", "empty"),
    ],
)
def test_a_broken_calibration_is_explained(plenor, tmp_path, text, words):
    (tmp_path / "calib.txt").write_text(text)
    np.save(tmp_path / "d.npy", np.ones((40, 64), np.float32))
    message = plenor.fails(1, "stereo.cloud", "d.npy", "-o", "c.ply", calib="calib.txt")
    assert "calib.txt" in message and words in message


def test_points_are_opencvs_from_q_or_from_the_rig(plenor, device, tmp_path):
    disparity = np.random.default_rng(0).uniform(1, 40, SIZE[::-1]).astype(np.float32)
    views = views_of()
    expected = cv2.reprojectImageTo3D(disparity, views["Q"])
    for fields in ({"Q": views["Q"]}, {"P1": views["P1"], "P2": views["P2"]}, {**LENSES, **POSE}):
        calib = write_opencv(tmp_path / "q.xml", fields)
        found = plenor.array(
            "stereo.cloud", disparity, *device, calib=calib, alpha="none", tile="50,70"
        )
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_middleburys_calibration_gives_depth_in_metres_and_millimetres(plenor, tmp_path, encoding):
    (tmp_path / "calib.txt").write_text(CALIB_TXT, encoding=encoding, newline="\r\n")
    disparity = plenor.array("stereo.match", *shifted_pair((40, 64), 8), calib="calib.txt")
    metres = plenor.array("stereo.depth", disparity, calib="calib.txt")
    assert np.nanmedian(metres) == pytest.approx(0.150 * 500 / (8 + 12), rel=0.005)
    plenor("stereo.depth", "input0.npy", "-o", "z.png", calib="calib.txt")
    millimetres = cv2.imread(str(tmp_path / "z.png"), cv2.IMREAD_UNCHANGED)
    np.testing.assert_allclose(millimetres, np.nan_to_num(metres) * 1000, atol=0.51)
    points = plenor.array("stereo.cloud", disparity, calib="calib.txt")
    np.testing.assert_allclose(points[..., 2], metres * 1000, rtol=1e-5)


def test_a_disparity_without_a_point_never_gives_infinity(plenor, device, tmp_path):
    disparity = np.float32([[0, np.nan, 10], [np.inf, -2, 20]])
    colour = np.arange(18, dtype=np.uint8).reshape(2, 3, 3)
    np.save(tmp_path / "colour.npy", colour)
    flags = {"focal": 100, "baseline": 0.2, "cx": 1, "cy": 0, "color": "colour.npy"}
    points = plenor.array("stereo.cloud", disparity, *device, **flags)
    assert np.isnan(points[:, :2]).all()
    np.testing.assert_allclose(points[:, 2], [[0.02, 0, 2], [0.01, 0.01, 1]], rtol=1e-6)
    plenor("stereo.cloud", "input0.npy", "-o", "c.ply", *device, **flags)
    vertices = PlyData.read(tmp_path / "c.ply")["vertex"].data.tolist()
    np.testing.assert_array_equal(vertices, np.c_[points[:, 2], colour[:, 2]])


def test_integer_disparities_need_a_scale(plenor, tmp_path):
    stored = np.uint16([[160, 0, 160]] * 2)
    flags = {"focal": 100, "baseline": 0.2}
    found = plenor.array("stereo.depth", stored, scale="opencv", **flags)
    np.testing.assert_allclose(found[0], [2, np.nan, 2], rtol=1e-6)
    assert "--scale" in plenor.fails(2, "stereo.depth", "input0.npy", "-o", "z.npy", **flags)


def test_depth_beyond_sixteen_bits_is_refused_unless_it_is_left_out(plenor, tmp_path):
    np.save(tmp_path / "d.npy", np.float32([[1, 2, 100]] * 2))
    call = "stereo.depth", "d.npy", "-o", "z.png", "--focal", 1000, "--baseline", 0.1
    assert "--max-depth" in plenor.fails(1, *call)
    assert not (tmp_path / "z.png").exists()
    plenor(*call, max_depth=65)
    assert cv2.imread(str(tmp_path / "z.png"), cv2.IMREAD_UNCHANGED)[0].tolist() == [0, 50000, 1000]


def test_the_example_pipeline_takes_a_pair_to_a_cloud(plenor, tmp_path):
    scene = tmp_path / "scenes/wall"
    scene.mkdir(parents=True)
    (scene / "calib.txt").write_text(CALIB_TXT)
    for name, view in zip(("left.png", "right.png"), shifted_pair((40, 64), 8), strict=True):
        cv2.imwrite(str(scene / name), view)
    pipeline = Path(__file__).parents[3] / "examples/pipelines/stereo_cloud.xml"
    plenor("run", pipeline, "scenes", "-o", "clouds")
    vertices = PlyData.read(tmp_path / "clouds/wall.ply")["vertex"]
    assert np.median(vertices["z"]) == pytest.approx(0.150 * 500 / (8 + 12), rel=0.005)
    assert vertices["red"].std() > 20
