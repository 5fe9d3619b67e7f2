"""NumPy's and DLPack's memory going in and coming out."""

import copy
import gc
import pickle
import tracemalloc
import weakref

import h5py
import numpy as np
import plenor as pl
import pytest
import xarray
from scipy import ndimage

RANDOM = np.random.default_rng(0)
IMAGE = RANDOM.integers(0, 256, (23, 31), "u1")
STACK = pl.Array(
    RANDOM.random((5, 6, 8), "f4"),
    "ZYX",
    {"pixel_size": {"x": 0.5, "y": 0.5, "unit": "um"}, "coordinates": {"z": [0, 1.5, 3, 5, 9]}},
)


def sobel(image):
    return ndimage.sobel(np.array(image, "f8"), axis=-1, mode="mirror")


class Tensor:
    """Another library's array, which speaks only DLPack."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


def unaligned(array):
    moved = np.ndarray(array.shape, array.dtype, bytearray(array.nbytes + 1), offset=1)
    moved[...] = array
    return moved


def field_of_records(array):
    records = np.zeros(array.shape, [("pixel", array.dtype), ("flag", "u1")])
    records["pixel"] = array
    return records["pixel"]


@pytest.mark.parametrize(
    "dtype", ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "q", "f2", "f4", "f8", ">u2"]
)
def test_every_type_of_number_is_read_rightly(dtype):
    image = (IMAGE // 3).astype(dtype)
    assert np.array_equal(pl.improc.sobel(image, axis="x"), sobel(image))


@pytest.mark.parametrize("device", ["host", "opencl"])
@pytest.mark.parametrize(
    "view",
    [
        np.transpose,
        np.asfortranarray,
        lambda a: a[::-1, ::-2],
        lambda a: a[3:19, 5:20],
        lambda a: a[:, 4:5],
        lambda a: np.broadcast_to(a[0], a.shape),
        lambda a: np.frombuffer(a.tobytes(), a.dtype).reshape(a.shape),
        unaligned,
        field_of_records,
    ],
)
def test_any_view_gives_what_its_copy_gives(view, device):
    image = view(IMAGE.astype("u2"))
    edges = pl.improc.sobel(image, axis="x", device=device, tile=[7, 9])
    assert np.array_equal(edges, sobel(image))


def test_random_slices_of_a_stack_are_read_rightly():
    random = np.random.default_rng(1)
    volume = random.integers(0, 99, (7, 9, 11, 5), "i2")
    for _ in range(100):
        key = tuple(slice(None, None, random.choice([-3, -1, 1, 2])) for _ in volume.shape)
        view = volume[key].transpose(random.permutation(4))
        assert np.array_equal(pl.improc.add(view, value=1), view + 1)


@pytest.mark.parametrize("lend", [np.asarray, Tensor, memoryview, lambda a: Tensor(a[::-1].T)])
def test_an_input_is_not_copied(lend):
    image = np.zeros((4, 4), "u1")
    planned = pl.improc.add(lend(image), value=1, result="lazy")
    image[...] = 5
    assert (planned.load() == 6).all()


def test_a_result_is_not_copied_and_passes_on_by_dlpack():
    image = np.zeros((2000, 2000), "u1")
    tracemalloc.start()
    result = pl.improc.add(image, value=1, device="host")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < image.nbytes / 10
    assert np.shares_memory(np.from_dlpack(result), result)


def test_an_input_lives_as_long_as_it_is_needed_and_no_longer():
    image = IMAGE.copy()
    alive = weakref.ref(image)
    planned = pl.improc.sobel(image, axis="x", result="lazy")
    del image
    gc.collect()
    result = planned.load()
    del planned
    assert alive() is None
    assert np.array_equal(result, sobel(IMAGE))


def test_a_result_never_shares_memory_with_an_input_or_another_result():
    same = pl.improc.crop(IMAGE, region=(0, 0, 31, 23))
    assert not np.shares_memory(same, IMAGE)
    assert not np.shares_memory(pl.wrap(IMAGE).load(), IMAGE)
    planned = pl.improc.label(IMAGE > 99, result="lazy")
    planned.load()[...] = 0
    assert planned.load().max() > 0


def test_results_do_not_count_against_the_budget():
    image = RANDOM.integers(0, 256, (256, 256), "u1")
    with pl.using(memory="4M", device="host"):
        kept = [pl.improc.ssim(image, image, output=["score", "map"]) for _ in range(30)]
        kept += [pl.improc.label(image > 99) for _ in range(30)]
    assert np.array_equal(kept[30], kept[-1])


@pytest.mark.parametrize(
    "image, fault",
    [
        (IMAGE.astype(complex), "not complex128"),
        (IMAGE.astype(object), "not object"),
        (np.ma.masked_less(IMAGE, 9), "filled"),
        ({"a": 1}, "not a dict"),
    ],
)
def test_what_is_no_image_is_a_type_error(image, fault):
    with pytest.raises(TypeError, match=fault):
        pl.improc.sobel(image)


def test_a_number_is_an_input_that_widens_the_result_no_more_than_it_must():
    assert np.array_equal(pl.improc.add(IMAGE, 3), np.minimum(IMAGE.astype(int) + 3, 255))
    assert pl.improc.multiply(IMAGE, 0.5).dtype == "f4"
    assert np.array_equal(pl.improc.multiply(IMAGE / 1, 0.1), IMAGE * 0.1)


def test_out_is_filled_whether_dense_strided_or_the_input_itself():
    expected = pl.improc.gaussian(IMAGE, sigma=2)
    for out in (np.empty_like(IMAGE), np.empty((31, 46), "u1").T[::2]):
        assert pl.improc.gaussian(IMAGE, sigma=2, out=out) is out
        assert np.array_equal(out, expected)
    for lend in (np.asarray, Tensor, memoryview, pl.wrap):
        image = IMAGE.copy()
        pl.improc.gaussian(lend(image), sigma=2, out=image, tile=5)
        assert np.array_equal(image, expected)


def test_an_out_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match=r"`out` is uint8 \(23, 31\).* int16"):
        pl.improc.sobel(IMAGE, axis="x", out=IMAGE.copy())
    with pytest.raises(TypeError, match="may be written"):
        pl.improc.gaussian(IMAGE, sigma=1, out=np.broadcast_to(IMAGE, IMAGE.shape))


def test_axes_and_attributes_pass_through_operations_copies_and_pickle():
    smooth = pl.improc.gaussian(STACK, sigma=1)
    for same in (smooth, smooth.copy(), copy.deepcopy(smooth), pickle.loads(pickle.dumps(smooth))):
        assert np.array_equal(same, smooth)
        assert same.axes == "ZYX"
        assert same.attributes["made_by"]["parameters"]["sigma"] == 1
        assert pl.improc.bin(same, factor=2).attributes["pixel_size"]["x"] == 1
    smooth.attributes["pixel_size"]["x"] = 4
    assert pl.improc.bin(smooth, factor=2).attributes["pixel_size"]["x"] == 8


def test_a_result_tells_every_step_that_made_it():
    result = IMAGE
    for value in range(4):
        result = pl.improc.add(result, value=value)
    made_by = result.attributes["made_by"]
    assert [step["parameters"]["value"] for step in [*made_by["earlier"], made_by]] == [0, 1, 2, 3]


def test_axes_say_what_an_operation_does():
    planes = RANDOM.random((6, 7, 3), "f4")
    assert pl.improc.project(pl.Array(planes, "ZYX"), axis="z").shape == (7, 3)
    with pytest.raises(ValueError, match="axes"):
        pl.Array(planes, "ZZX")


def test_slices_and_arithmetic_keep_the_geometry_and_nothing_leaves_it_wrong():
    stack = pl.improc.add(STACK, value=0)
    part = (2 * stack)[1::2, :, ::4]
    assert part.coordinates["z"].tolist() == [1.5, 5]
    assert part.attributes["pixel_size"] == {"x": 2, "y": 0.5, "unit": "um"}
    assert "made_by" not in part.attributes
    assert (stack[:, 0].axes, stack[0].axes, stack[0].coordinates) == ("ZX", "YX", {})
    for other in (stack.T, stack[[4, 0]], stack.reshape(5, 8, 6), np.roll(stack, 1, 0)):
        assert not other.attributes
    assert type(stack.mean()) is np.float32
    assert type(stack.max(axis=0)) is np.ndarray
    assert stack.attributes["pixel_size"]["x"] == 0.5


def test_a_value_computes_any_slice_of_itself():
    planned = pl.improc.add(STACK, value=1, result="lazy")
    assert (planned.shape, planned.dtype, planned.axes) == ((5, 6, 8), "f4", "ZYX")
    for key in np.s_[2, -1, ::-2, 3:3], np.s_[(1, 2, 3), (..., 1), (0, slice(5, 0, -2))]:
        for one in key:
            assert np.array_equal(planned[one], STACK[one] + 1)
    assert planned[::2].coordinates["z"].tolist() == [0, 3, 9]
    with pytest.raises(IndexError):
        planned[5]


def test_bits_pass_packed():
    frames = RANDOM.integers(0, 2, (40, 4, 22), "u1")
    packed = np.packbits(frames, axis=-1, bitorder="little")
    bits = pl.wrap_bits(packed, 22)
    assert np.array_equal(bits.load(), frames)
    assert np.array_equal(bits[3:9, 1, 11:19], frames[3:9, 1, 11:19])
    assert np.array_equal(bits.packed_bits(), packed)
    assert np.array_equal(pl.cpi.correlate(bits), pl.cpi.correlate(frames > 0))


def test_a_dataset_is_read_by_region_and_its_failure_is_an_error(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        dataset = file.create_dataset("image", data=IMAGE.astype(">u2"))
        planned = pl.improc.sobel(dataset, axis="x", result="lazy", device="host", tile=8)
        assert np.array_equal(planned, sobel(IMAGE))
    with pytest.raises(pl.Error, match="an input cannot be read"):
        planned.load()


@pytest.mark.parametrize("kernels", ["cpu", "gpu"])
def test_a_result_stays_on_the_device_until_it_is_asked_for(kernels):
    with pl.using(device="opencl", kernels=kernels):
        image = IMAGE.astype("u2")
        held = pl.wrap(image).to_device()
        image[...] = 0
        edges = pl.improc.sobel(held, axis="x", result="device")
        again = pl.improc.sobel(held, axis="x")
    assert isinstance(edges, pl.Value)
    assert np.array_equal(again, sobel(IMAGE))
    assert np.array_equal(np.from_dlpack(edges), again)
    assert np.array_equal(pl.improc.add(edges, value=1, device="host"), again + 1)


FRAMES = (RANDOM.random((90, 8, 24)) < 0.3).astype("u1")
FOCUS = {"z_a": 0, "z_b": 100, "z": [30], "device": "host"}


def test_a_gamma_keeps_its_binning_through_arithmetic_or_is_refused():
    gamma = pl.cpi.correlate(FRAMES, bin_b=2, device="host")
    stack = pl.cpi.refocus(gamma, **FOCUS)
    zeros = pl.Array(np.zeros(gamma.shape, "f4"))
    for same in (
        gamma * 1,
        zeros + gamma,
        np.where(gamma > -9, gamma, 0),
        gamma[:],
        np.nan_to_num(gamma),
    ):
        np.testing.assert_array_equal(pl.cpi.refocus(same, **FOCUS), stack)
    for other in (gamma[::2], gamma.transpose(2, 3, 0, 1), np.stack([gamma, gamma]).mean(0)):
        with pytest.raises(pl.UsageError, match="bin"):
            pl.cpi.refocus(other, **FOCUS)
    np.testing.assert_array_equal(pl.cpi.refocus(other, bin_a=1, bin_b=2, **FOCUS), stack)


def test_a_result_that_was_changed_in_place_does_not_merge():
    parts = [pl.cpi.correlate(FRAMES, frames=(first, 45), device="host") for first in (0, 45)]
    parts[0] *= 2
    with pytest.raises(pl.Error, match="processed"):
        pl.cpi.merge(*parts)


def test_an_xarrays_dimensions_are_its_axes():
    frames = xarray.DataArray(FRAMES.transpose(2, 0, 1), dims=("x", "time", "y"))
    assert pl.wrap(frames).axes == "XTY"
    gamma = pl.cpi.correlate(FRAMES, bin_b=2, device="host")
    np.testing.assert_array_equal(pl.cpi.correlate(frames, bin_b=2, device="host"), gamma)
    named = xarray.DataArray(np.asarray(gamma), dims=("y", "x", "y2", "x2"), attrs={"bin_b": 2})
    np.testing.assert_array_equal(
        pl.cpi.refocus(named.transpose("x2", "y", "y2", "x"), **FOCUS),
        pl.cpi.refocus(gamma, **FOCUS),
    )
