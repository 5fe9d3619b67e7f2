"""The filters against OpenCV and SciPy. filter_tiling.cpp sweeps tile sizes and tiny images.

Each type costs a kernel build, so the host runs them all and the devices a few for each filter.
Set PLENOR_EVERY_TYPE=1 to run them all everywhere.
"""

import os
import subprocess
from functools import partial

import cv2
import h5py
import numpy as np
import pytest
from conftest import DEVICES
from scipy import ndimage

TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"]
SCIPY_MODES = {"reflect": "mirror", "replicate": "nearest", "zero": "constant"}
OPENCV_BORDERS = {
    "reflect": cv2.BORDER_REFLECT_101,
    "replicate": cv2.BORDER_REPLICATE,
    "zero": cv2.BORDER_CONSTANT,
}
GREY, COLOUR, STACK = (45, 203), (21, 71, 3), (6, 13, 70)


def on_types(cpu=(), gpu=()):
    """Gives a test `flags` and `dtype`: every type on the host, and the named ones on kernels."""
    chosen = {"host": TYPES, "cpu-kernels": cpu, "gpu-kernels": gpu}
    cases = [
        pytest.param(DEVICES[device], dtype, id=f"{device}-{dtype}")
        for device, types in chosen.items()
        for dtype in (TYPES if os.environ.get("PLENOR_EVERY_TYPE") else types)
    ]
    return pytest.mark.parametrize("flags, dtype", cases)


def noise(shape, dtype="uint8", seed=0):
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return (random.standard_normal(shape) * 100).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def per_axis(image, y, x, other):
    """A SciPy argument that leaves planes and channels alone."""
    return {GREY: (y, x), COLOUR: (y, x, other), STACK: (other, y, x)}[image.shape]


def assert_same(result, expected):
    np.testing.assert_array_equal(result, expected, strict=True)


def assert_close(result, expected, dtype):
    """Within one level, or 1e-5 of the largest value."""
    assert (result.dtype, result.shape) == (dtype, expected.shape)
    if result.dtype.kind == "f":
        np.testing.assert_allclose(result, expected, 0, 1e-5 * np.nanmax(np.abs(expected)))
    else:
        limits = np.iinfo(dtype)
        np.testing.assert_allclose(result, expected.clip(limits.min, limits.max), 0, 0.75)


def cases(dtype):
    """Grey, colour and a stack, each under another border rule."""
    return [(noise(s, dtype), b) for s, b in zip([GREY, COLOUR, STACK], SCIPY_MODES, strict=True)]


def scipy_sobel(image, axis, others, mode):
    result = ndimage.correlate1d(image.astype(float), [-1, 0, 1], axis, mode=mode)
    for other in others:
        result = ndimage.correlate1d(result, [1, 2, 1], other, mode=mode)
    return result


@pytest.mark.parametrize("axis", ["x", "y"])
def test_sobel_of_bytes_equals_opencv(plenor, device, axis):
    for shape, border in [(GREY, "reflect"), (COLOUR, "replicate"), (GREY, "zero")]:
        image = noise(shape)
        orders = (1, 0) if axis == "x" else (0, 1)
        expected = cv2.Sobel(image, cv2.CV_16S, *orders, borderType=OPENCV_BORDERS[border])
        result = plenor.array("improc.sobel", image, *device, axis=axis, border=border)
        assert_same(result, expected)


@pytest.mark.parametrize("device", ["host", "opencl"])
def test_sobel_is_right_in_bands_of_rows_of_any_remainder(plenor, device):
    random = np.random.default_rng(4)
    for rows in range(3, 10):
        image = noise((rows, random.integers(66, 140), random.choice([1, 3])), seed=rows).squeeze()
        axis = "xy"[rows % 2]
        border = list(SCIPY_MODES)[rows % 3]
        expected = scipy_sobel(image, 1 - rows % 2, [rows % 2], SCIPY_MODES[border]).astype("i2")
        run = partial(plenor.array, "improc.sobel", image, axis=axis, device=device)
        assert_same(run(border=border, tile="5,67" if rows == 9 else 200), expected)
        assert_same(run(border="valid"), expected[1:-1, 1:-1])


def test_outputs_too_large_for_the_cache_are_as_right_as_small_ones(plenor):
    image = noise((2051, 4099))
    sobel = plenor.array("improc.sobel", image, device="opencl", repeat=2)
    assert_same(sobel, cv2.Sobel(image, cv2.CV_16S, 1, 0))
    median = plenor.array("improc.median", image, device="opencl", repeat=2)
    assert_same(median, cv2.medianBlur(image, 3))


@on_types(cpu=["uint32"])
def test_sobel_widens_integers_so_that_they_stay_exact(plenor, flags, dtype):
    image = noise(STACK, dtype)
    result = plenor.array("improc.sobel", image, *flags, axis="y")
    expected = scipy_sobel(image, 1, [2], "mirror")
    if image.dtype.kind == "f":
        assert_close(result, expected, dtype)
    else:
        assert_same(result, expected.astype(f"int{16 * image.itemsize}"))


@on_types(cpu=["float32"], gpu=["uint16"])
def test_sobel_magnitude_in_3d_equals_scipy(plenor, flags, dtype):
    image = noise(STACK, dtype) * (1e-25 if dtype == "float32" else 1)
    expected = ndimage.generic_gradient_magnitude(image.astype(float), ndimage.sobel, mode="mirror")
    result = plenor.array("improc.sobel", image, "--3d", *flags, axis="magnitude")
    assert_close(result, expected, "float64" if dtype == "float64" else "float32")


@on_types(cpu=["uint8", "int32", "float32"], gpu=["uint8"])
def test_gaussian_equals_scipy(plenor, flags, dtype):
    for (image, border), sigma in zip(cases(dtype), [1.3, 6.1, 0.4], strict=True):
        expected = ndimage.gaussian_filter(
            image.astype(float),
            per_axis(image, sigma, sigma, 0),
            mode=SCIPY_MODES[border],
            radius=int(np.ceil(4 * sigma)),
        )
        result = plenor.array("improc.gaussian", image, *flags, sigma=sigma, border=border)
        assert_close(result, expected, dtype)


def test_gaussian_in_3d_leaves_channels_apart(plenor, device):
    image = noise((7, 2, 12, 40))
    expected = ndimage.gaussian_filter(image.astype(float), (0.5, 0, 1, 1), mode="mirror")
    result = plenor.array("improc.gaussian", image, "--3d", *device, sigma_z=0.5, axes="ZCYX")
    assert_close(result, expected, "uint8")


def test_gaussian_may_be_far_wider_than_the_image(plenor):
    image = noise(GREY, "float32") + 500
    expected = ndimage.gaussian_filter(image.astype(float), 70, mode="nearest")
    result = plenor.array("improc.gaussian", image, sigma=70, border="replicate")
    assert_close(result, expected, "float32")


@pytest.mark.parametrize("axis", "zyx")
@pytest.mark.parametrize("order", [1, 2])
def test_derivative_equals_scipy(plenor, axis, order):
    image, number = noise(STACK, "float32"), "zyx".index(axis)
    weights = [-0.5, 0, 0.5] if order == 1 else [1, -2, 1]
    plain = ndimage.correlate1d(image.astype(float), weights, number, mode="mirror")
    result = plenor.array("improc.derivative", image, "--3d", axis=axis, order=order)
    assert_close(result, plain, "float32")
    orders = [order * (i == number) for i in range(3)]
    smooth = ndimage.gaussian_filter(image.astype(float), 1.5, orders, mode="mirror")
    result = plenor.array("improc.derivative", image, "--3d", axis=axis, order=order, sigma=1.5)
    assert_close(result, smooth, "float32")


@on_types(cpu=["uint8", "float32"], gpu=["uint8"])
def test_box_equals_scipy(plenor, flags, dtype):
    for (image, border), (x, y) in zip(cases(dtype), [(35, 7), (4, 3), (9, 16)], strict=True):
        size, mode = per_axis(image, y, x, 1), SCIPY_MODES[border]
        expected = ndimage.uniform_filter(image.astype(float), size, mode=mode)
        result = plenor.array("improc.box", image, *flags, size=f"{x}x{y}", border=border)
        assert_close(result, expected, dtype)


@on_types(cpu=["float32"])
def test_box_in_3d_can_give_another_type(plenor, flags, dtype):
    image = noise(STACK, dtype)
    expected = ndimage.uniform_filter(image.astype(float), (3, 11, 11), mode="mirror")
    result = plenor.array("improc.box", image, "--3d", *flags, size=11, size_z=3, dtype="float32")
    assert_close(result, expected, "float32")


@on_types(cpu=["uint8"], gpu=["uint8"])
def test_convolve_equals_scipy(plenor, flags, dtype):
    random = np.random.default_rng(1)
    separable = np.outer(random.normal(size=4), random.normal(size=5))
    kernels = [random.normal(size=(11, 6)), separable, random.normal(size=(3, 3))]
    for (image, border), unscaled in zip(cases(dtype), kernels, strict=True):
        kernel = unscaled * 2 / np.abs(unscaled).sum()
        np.save(plenor.folder / "k.npy", kernel)
        weights = kernel.reshape(per_axis(image, *kernel.shape, 1))
        expected = ndimage.convolve(image.astype(float), weights, mode=SCIPY_MODES[border])
        words = ["improc.convolve", image, *flags]
        result = plenor.array(*words, kernel="k.npy", border=border, dtype=dtype)
        assert_close(result, expected, dtype)


@pytest.mark.parametrize("separable", [False, True])
def test_convolve_correlates_in_3d(plenor, device, separable):
    image, kernel = noise(STACK), noise((2, 3, 4)) + 1.0
    if separable:
        kernel = np.einsum("z,y,x", kernel[:, 0, 0], kernel[0, :, 0], kernel[0, 0])
    np.save(plenor.folder / "k.npy", kernel)
    expected = ndimage.correlate(image.astype(float), kernel / kernel.sum(), mode="mirror")
    words = ["--3d", "--correlate", "--normalize", *device]
    assert_close(plenor.array("improc.convolve", image, *words, kernel="k.npy"), expected, "uint8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_weights_read_alike_from_the_command_line_and_from_a_file(plenor, encoding):
    image = noise(GREY, "float32")
    (plenor.folder / "k.txt").write_bytes("# edges\r\n1\t-2.5  0\r\n3 4 5e-1\r\n".encode(encoding))
    expected = ndimage.convolve(image.astype(float), [[1, -2.5, 0], [3, 4, 0.5]], mode="mirror")
    (plenor.folder / "k.csv").write_bytes('"1";"-2.5";0;\n3;4;0.5;\n;;;\n'.encode(encoding))
    for weights in ["k.txt", "k.csv", "1,-2.5,0; 3, 4, 0.5"]:
        result = plenor.array("improc.convolve", image, device="host", weights=weights)
        assert_close(result, expected, "float32")


@pytest.mark.parametrize("weights, dtype", [([-1, 1], "f4"), ([1, 1], "f4"), ([0.5, 0.5], "u1")])
def test_convolve_never_saturates_unasked(plenor, weights, dtype):
    image = noise(GREY)
    result = plenor.array("improc.convolve", image, weights=",".join(map(str, weights)))
    assert_close(result, ndimage.convolve(image.astype(float), [weights], mode="mirror"), dtype)


@pytest.mark.parametrize("memory, most", [("1G", 2), ("4M", 20)])
def test_work_across_compressed_planes_does_not_decode_them_again(plenor, memory, most):
    """With little memory the planes are read from a temporary file, halos included."""
    stack = noise((24, 256, 256), "uint16") if memory == "4M" else noise((9, 2048, 1024), "uint16")
    path = plenor.folder / "stack.h5"
    with h5py.File(path, "w") as file:
        file.create_dataset("stack", data=stack, chunks=(1, *stack.shape[1:]), compression="lzf")
    words = ["--3d", "--size", "1", "--size-z", "17", "--tile", "4,16,1024", "--device", "host"]
    command = plenor.command("improc.dilate", path, "-o", "out.npy", *words, memory=memory)
    counted = ["sh", "-c", '"$@" && head -1 /proc/$$/io', "sh", *command]
    read = int(subprocess.check_output(counted, cwd=plenor.folder).split()[1])
    assert read < most * stack.nbytes
    expected = ndimage.maximum_filter1d(stack[:, ::7], 17, axis=0, mode="nearest")
    np.testing.assert_array_equal(np.load(plenor.folder / "out.npy")[:, ::7], expected)


@pytest.mark.parametrize("size", [3, 5, 7, 31])
def test_median_of_bytes_equals_opencv(plenor, device, size):
    smooth = cv2.normalize(cv2.blur(noise((60, 900)), (9, 9)), None, 0, 255, cv2.NORM_MINMAX)
    for image in [smooth, noise(COLOUR)]:
        result = plenor.array("improc.median", image, *device, size=size)
        assert_same(result, cv2.medianBlur(image, size))


@on_types(cpu=["float32"], gpu=["float32"])
def test_median_equals_scipy(plenor, flags, dtype):
    for (image, border), (x, y) in zip(cases(dtype), [(19, 14), (5, 5), (4, 3)], strict=True):
        expected = ndimage.median_filter(image, per_axis(image, y, x, 1), mode=SCIPY_MODES[border])
        result = plenor.array("improc.median", image, *flags, size=f"{x}x{y}", border=border)
        assert_same(result, expected)


@on_types(cpu=["uint8", "float32"], gpu=["uint8"])
def test_median_in_3d_equals_scipy(plenor, flags, dtype):
    image = noise(STACK, dtype)
    for size, depth in [(3, 3), (7, 5)]:
        result = plenor.array("improc.median", image, "--3d", *flags, size=size, size_z=depth)
        assert_same(result, ndimage.median_filter(image, (depth, size, size), mode="nearest"))


@on_types(cpu=["uint8", "float32"], gpu=["uint8"])
def test_median_counts_a_window_of_257_in_wide_counters(plenor, flags, dtype):
    image = np.full((9, 280), 7, dtype)
    image[:, 255:] = noise((9, 25)) // 2
    image[:, 265:] = 100
    padded = np.pad(image, 128, "edge")
    expected = [np.median(padded[4:261, x : x + 257]) for x in range(280)]
    result = plenor.array("improc.median", image, *flags, size=257)
    assert_same(result[4], np.array(expected, dtype))


@pytest.mark.parametrize("name, oracle", [("erode", cv2.erode), ("dilate", cv2.dilate)])
def test_morphology_equals_opencv(plenor, device, name, oracle):
    forms = {"box": cv2.MORPH_RECT, "ellipse": cv2.MORPH_ELLIPSE, "cross": cv2.MORPH_CROSS}
    for shape, x, y in [("box", 3, 3), ("box", 140, 9), ("ellipse", 15, 10), ("cross", 4, 7)]:
        image = cv2.blur(noise(COLOUR if x < 10 else (50, 400)), (5, 5))
        result = plenor.array(f"improc.{name}", image, *device, size=f"{x}x{y}", shape=shape)
        assert_same(result, oracle(image, cv2.getStructuringElement(forms[shape], (x, y))))


def test_wide_windows_are_as_right_as_narrow_ones(plenor, device):
    image = cv2.blur(noise((130, 150, 3)), (5, 5))
    ellipse = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (71, 64))
    eroded = plenor.array("improc.erode", image, *device, size="71x64", shape="ellipse")
    assert_same(eroded, cv2.erode(image, ellipse))
    stack = noise((3, 50, 130))
    expected = ndimage.uniform_filter(stack.astype(float), (2, 19, 103), mode="mirror")
    result = plenor.array("improc.box", stack, "--3d", *device, size="103x19", size_z=2, tile=40)
    assert_close(result, expected, "uint8")


@on_types(cpu=["int16"])
def test_erosion_in_3d_equals_scipy(plenor, flags, dtype):
    image = noise(STACK, dtype)
    for shape, connectivity in [("box", 3), ("cross", 1), ("ellipse", 1)]:
        footprint = ndimage.generate_binary_structure(3, connectivity)
        result = plenor.array("improc.erode", image, "--3d", *flags, shape=shape, border="zero")
        assert_same(result, ndimage.minimum_filter(image, footprint=footprint, mode="constant"))


@pytest.mark.parametrize("flags", [DEVICES["host"], DEVICES["cpu-kernels"]])
def test_a_nan_has_a_stated_rank_and_stays_within_its_windows(plenor, flags):
    image = noise(GREY, "float32")
    image[10:20, 10:20], image[30, 100] = np.nan, -np.float32(np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(image, (7, 7)).reshape(39, 197, 49)

    def run(name):
        return plenor.array(f"improc.{name}", image, *flags, size=7, border="valid")

    assert_same(run("dilate"), np.fmax.reduce(windows, axis=2))
    assert_same(run("median"), np.sort(windows)[..., 24])
    assert_close(run("box"), windows.mean(axis=2, dtype=float), "float32")


@on_types(cpu=["uint8"], gpu=["uint8"])
def test_resize_equals_scipy(plenor, flags, dtype):
    for (image, border), (x, y) in zip(cases(dtype), [(90, 101), (150, 8), (71, 30)], strict=True):
        shape = np.array(per_axis(image, y, x, 0))
        zoom = np.where(shape > 0, shape / image.shape, 1)
        mode = "grid-constant" if border == "zero" else SCIPY_MODES[border]
        expected = ndimage.zoom(image.astype(float), zoom, order=1, mode=mode, grid_mode=True)
        result = plenor.array("improc.resize", image, *flags, size=f"{x}x{y}", border=border)
        assert_close(result, expected, dtype)


def test_each_method_of_resizing_does_what_it_says(plenor, device):
    def resize(image, *words, **flags):
        return plenor.array("improc.resize", image, *words, *device, **flags)

    image, stack = noise(GREY), noise(STACK)
    area = cv2.resize(image.astype(float), (60, 17), interpolation=cv2.INTER_AREA)
    assert_close(resize(image, size="60x17", method="area"), area, "uint8")
    assert_same(resize(image, scale=3, method="nearest"), image.repeat(3, 0).repeat(3, 1))
    volume = ndimage.zoom(stack.astype(float), 2, order=1, mode="nearest", grid_mode=True)
    assert_close(resize(stack, "--3d", scale=2), volume, "uint8")
    parabola = (np.arange(9) ** 2 * 3).astype("uint8")[None]
    places = (np.arange(36) + 0.5) / 4 - 0.5
    cubic = resize(parabola, size="36x1", method="cubic")
    assert_close(cubic[0, 6:-6], places[6:-6] ** 2 * 3, "uint8")


@pytest.mark.parametrize(
    "status, words, message",
    [
        (2, "gaussian --sigma 0", "--sigma"),
        (2, "gaussian --sigma-z 2", "--sigma-z needs --3d"),
        (2, "median --3d", "a.npy has the axes 'YX'"),
        (2, "median --size 0", "--size"),
        (2, "sobel --axis z", "--axis z needs --3d"),
        (2, "box --size 51 --border valid", "45 pixels along y, and the window has 51"),
        (1, "erode --axes XY", "a.npy has the axes 'XY'"),
        (2, "convolve", "--kernel or --weights"),
        (2, "convolve --weights 1,2;3", "--weights, row 2: it has 1 weights"),
        (2, "convolve --weights 1,-1 --normalize", "sum to zero"),
        (1, "convolve --weights commas.txt", "commas.txt, row 1: '5 0' is not a number"),
        (1, "convolve --weights absent.txt", "absent.txt"),
        (1, "convolve --kernel nan.npy", "nan.npy holds a weight that is not finite"),
        (2, "resize", "--size or --scale"),
        (2, "resize --scale 1e30", "--scale"),
    ],
)
def test_a_wrong_call_names_its_cause(plenor, status, words, message):
    np.save(plenor.folder / "a.npy", noise(GREY))
    np.save(plenor.folder / "nan.npy", [[1, np.nan]])
    (plenor.folder / "commas.txt").write_text("0,5 0,5\n")
    name, *flags = words.split()
    words = [f"improc.{name}", "a.npy", *flags, "-o", "b.npy"]
    assert message in plenor.fails(status, *words, device="host")
