import numpy as np
import pytest
from formats_support import DTYPES, assert_same, failure, noise, read


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", ["<C", ">F"])
def test_every_type_reads_in_either_order_and_byte_order(plenor, dtype, order):
    array = np.asarray(noise((3, 5, 2, 37), order[0] + dtype), order=order[1])
    assert_same(read(plenor, array), array)


@pytest.mark.parametrize("shape", [(), (1,), (7,), (1, 1), (0, 5), (2, 1, 3, 1, 2)])
def test_any_rank_keeps_its_shape(plenor, shape):
    array = noise(shape, "i2")
    assert_same(read(plenor, array), array)


def test_a_region_of_a_column_major_file_is_the_same_region(plenor):
    array = np.asfortranarray(noise((9, 70, 50), "u2"))
    assert_same(read(plenor, array, select="z=2:7,y=5:69,x=1:40"), array[2:7, 5:69, 1:40])


def test_booleans_read_as_uint8_and_every_half_float_as_float32(plenor):
    mask = noise((5, 9), bool)
    assert_same(read(plenor, mask), mask.astype("u1"))
    halves = np.arange(65536, dtype="u2").view("f2")
    assert_same(read(plenor, halves), halves.astype("f4"))


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_later_header_versions_are_read(plenor, version):
    with open(plenor.folder / "a.npy", "wb") as file:
        np.lib.format.write_array(file, noise((4, 5)), version)
    assert_same(read(plenor, "a.npy"), noise((4, 5)))


@pytest.mark.parametrize(
    ("dtype", "cause"), [("c8", "c8"), ("U3", "U3"), (object, "O"), ("i4,f4", "records")]
)
def test_what_is_not_a_real_number_is_named(plenor, dtype, cause):
    np.save(plenor.folder / "a.npy", np.zeros(3, dtype))
    assert cause in failure(plenor, "a.npy")
