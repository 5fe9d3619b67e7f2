"""PLY against plyfile, and PCD against its published layout."""

import struct

import imagecodecs
import numpy as np
import pytest
from plyfile import PlyData, PlyElement

NAMES = ["x", "y", "z", "red", "green", "blue"]
COMPRESSED_HEADER = (
    b"# .PCD v0.7\nFIELDS x y z curvature rgb\nSIZE 4 4 4 4 4\nTYPE F F F F F\n"
    b"WIDTH 7\nHEIGHT 5\nPOINTS 35\nDATA binary_compressed\n"
)


@pytest.fixture
def cloud(tmp_path):
    random = np.random.default_rng(0)
    cloud = np.dstack([random.normal(size=(5, 7, 3)), random.integers(0, 256, (5, 7, 3))])
    cloud[1, 2:5, :3] = np.nan
    np.save(tmp_path / "cloud.npy", cloud.astype(np.float32))
    return cloud.astype(np.float32)


def packed_colours(cloud):
    return (cloud[..., 3:] @ [65536, 256, 1]).astype("<u4").ravel()


@pytest.mark.parametrize("flags", [[], ["--ascii"]])
def test_ply_holds_the_points_that_exist(plenor, cloud, tmp_path, flags):
    plenor("convert", "cloud.npy", "-o", "c.ply", *flags)
    expected = cloud[np.isfinite(cloud[..., 0])]
    vertices = PlyData.read(tmp_path / "c.ply")["vertex"].data
    assert list(vertices.dtype.names) == NAMES
    np.testing.assert_array_equal(vertices.tolist(), expected)
    np.testing.assert_array_equal(plenor.array("convert", "c.ply"), expected)


@pytest.mark.parametrize("style", [{"text": True}, {"byte_order": ">"}, {"byte_order": "<"}])
def test_another_writers_mesh_gives_its_vertices(plenor, tmp_path, style):
    columns = [("x", "f8"), ("nx", "f4"), ("y", "f8"), ("z", "i2")]
    vertices = np.array([(0.1, 9, 2, 3), (4, 9, 5, -6)], columns)
    faces = np.array([([0, 1, 0],)], [("vertex_indices", "i4", 3)])
    elements = [PlyElement.describe(vertices, "vertex"), PlyElement.describe(faces, "face")]
    PlyData(elements, **style).write(tmp_path / "mesh.ply")
    assert "face" in plenor("convert", "mesh.ply", "-o", "m.npy").stderr
    assert "--lossy" in plenor.fails(2, "convert", "mesh.ply", "-o", "mesh.ply")
    assert np.load(tmp_path / "m.npy").tolist() == [[0.1, 2, 3, 9], [4, 5, -6, 9]]


@pytest.mark.parametrize("flags", [[], ["--ascii"]])
def test_float_colours_and_other_fields_survive(plenor, tmp_path, flags):
    columns = [(name, "f4") for name in NAMES] + [("label", "u4"), ("ring", "i2")]
    vertices = np.array([(1, 2, 3, 0, 0.2, 1, 2**31 + 1, -5)], columns)
    PlyData([PlyElement.describe(vertices, "vertex")]).write(tmp_path / "a.ply")
    plenor("convert", "a.ply", "-o", "b.ply", "-o", "b.pcd", *flags)
    assert PlyData.read(tmp_path / "b.ply")["vertex"].data.tolist() == vertices.tolist()
    assert b"FIELDS x y z rgb label ring\n" in (tmp_path / "b.pcd").read_bytes()
    assert plenor.array("convert", "b.pcd").tolist() == [[1, 2, 3, 0, 51, 255, 2**31 + 1, -5]]


def test_a_viewpoint_and_a_field_of_several_values_survive(plenor, tmp_path):
    lines = [
        "FIELDS x y z rgba h",
        "SIZE 4 4 4 4 4",
        "TYPE F F F U F",
        "COUNT 1 1 1 1 2",
        "WIDTH 1",
    ]
    lines += [
        "HEIGHT 1",
        "VIEWPOINT 1 2 3 0 1 0 0",
        "POINTS 1",
        "DATA ascii",
        "1 2 3 2147549699 4 5",
    ]
    (tmp_path / "a.pcd").write_text("\n".join(["# .PCD v0.7", *lines, ""]))
    plenor("convert", "a.pcd", "-o", "b.pcd", "-o", "b.ply", "--ascii")
    assert (tmp_path / "b.pcd").read_text().splitlines()[2:] == lines
    assert plenor.json("info", "b.ply")["attributes"]["viewpoint"] == [1, 2, 3, 0, 1, 0, 0]


def test_pcd_keeps_rows_columns_and_holes(plenor, cloud, tmp_path):
    plenor("convert", "cloud.npy", "-o", "c.pcd")
    header, data = (tmp_path / "c.pcd").read_bytes().split(b"DATA binary\n")
    assert {b"FIELDS x y z rgb", b"WIDTH 7", b"HEIGHT 5", b"POINTS 35"} <= set(header.splitlines())
    records = np.frombuffer(data, [("xyz", "<f4", 3), ("rgb", "<u4")])
    np.testing.assert_array_equal(records["xyz"], cloud[..., :3].reshape(-1, 3))
    np.testing.assert_array_equal(records["rgb"], packed_colours(cloud))
    plenor("convert", "c.pcd", "-o", "text.pcd", "--ascii")
    np.testing.assert_array_equal(plenor.array("convert", "text.pcd"), cloud)


def test_a_compressed_pcd_is_read(plenor, cloud, tmp_path):
    columns = cloud[..., :3].reshape(-1, 3).T.tobytes() + bytes(4 * 35)
    columns += packed_colours(cloud).tobytes()
    packed = imagecodecs.lzf_encode(columns)
    sizes = struct.pack("<II", len(packed), len(columns))
    (tmp_path / "c.pcd").write_bytes(COMPRESSED_HEADER + sizes + packed)
    np.testing.assert_array_equal(plenor.array("convert", "c.pcd", select="c=:6"), cloud)


@pytest.mark.parametrize("name", ["c.ply", "c.pcd"])
@pytest.mark.parametrize("flags", [[], ["--ascii"]])
def test_a_file_that_is_cut_off_is_refused(plenor, cloud, tmp_path, name, flags):
    plenor("convert", "cloud.npy", "-o", name, *flags)
    whole = (tmp_path / name).read_bytes()
    for length in (40, whole.rindex(b"\n", 0, -60) + 1):
        (tmp_path / name).write_bytes(whole[:length])
        message = plenor.fails(1, "convert", name, "-o", "x.npy")
        assert name in message and "cut off" in message


def test_a_picture_is_not_a_cloud(plenor, tmp_path):
    np.save(tmp_path / "picture.npy", np.zeros((4, 5, 3), np.uint8))
    assert "a cloud is floats" in plenor.fails(2, "convert", "picture.npy", "-o", "c.ply")
