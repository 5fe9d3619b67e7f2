import h5py
import numpy as np
import pytest
from cpi_oracle import (
    assert_close,
    by_area,
    covariance,
    differential,
    random_frames,
    rays,
    refocused,
)

FOCUS = {"z_a": 0, "z_b": 100, "z": "-60,35,80"}
RAYS = rays([-60, 35, 80], 0, 100)
# Of unequal length and brightness, so that the covariance between their means is most of Γ.
PARTS = [
    random_frames(count, 7, 22, lit, count) for count, lit in [(300, 0.1), (77, 0.5), (1, 0.3)]
]
A, B = np.split(np.concatenate(PARTS), 2, axis=2)


def make_parts(plenor, operation, extension="h5", **flags):
    for number, frames in enumerate(PARTS):
        np.save(plenor.folder / "frames.npy", frames)
        plenor(operation, "frames.npy", "-o", f"{number}.{extension}", device="host", **flags)
    return [f"{number}.{extension}" for number in range(len(PARTS))]


@pytest.mark.parametrize("flags", [{}, {"differential": True}])
def test_merged_gammas_are_the_gamma_of_all_the_frames_and_merge_again(plenor, device, flags):
    first, second, third = make_parts(plenor, "cpi.correlate", **flags)
    plenor("cpi.merge", first, second, "-o", "two.h5", *device)
    plenor("cpi.merge", third, "two.h5", "-o", "all.h5", *device, tile="3,2")
    with h5py.File(plenor.folder / "all.h5") as file:
        assert_close(file["merged"][:], differential(A, B) if flags else covariance(A, B), 2e-6)
        assert file["merged"].attrs["frames"] == len(A)
        assert np.allclose(file["mean_b"], B.mean(0), rtol=1e-12)


def test_merged_stacks_are_the_stack_of_all_the_frames(plenor, device):
    parts = make_parts(plenor, "cpi.reconstruct", "tif", **FOCUS)
    assert_close(
        plenor.array("cpi.merge", *parts, *device), refocused(covariance(A, B), RAYS), 1e-5
    )


def test_stacks_merge_with_both_corrections_and_an_axis(plenor, device):
    flags = {"area": True, "aperture": 99, "differential": True, "axis_b": "1.5,-1", **FOCUS}
    stack = plenor.array("cpi.merge", *make_parts(plenor, "cpi.reconstruct", **flags), *device)
    assert_close(stack, by_area(differential(A, B), RAYS, (0, 0), (1.5, -1)), 1e-4)


def test_a_refocused_gamma_merges_with_a_reconstructed_stack(plenor):
    parts = make_parts(plenor, "cpi.reconstruct", **FOCUS)
    plenor("cpi.correlate", "frames.npy", "-o", "gamma.h5", device="host")
    plenor("cpi.refocus", "gamma.h5", "-o", parts[-1], device="host", **FOCUS)
    assert_close(
        plenor.array("cpi.merge", *parts, device="host"), refocused(covariance(A, B), RAYS), 1e-5
    )
    assert "kind" in plenor.fails(1, "cpi.merge", parts[0], "gamma.h5", "-o", "out.h5")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"roi_b": "10,0,11,7"}, "--roi-b"),
        ({"mirror_a": "x"}, "--mirror-a"),
        ({"lag": 1}, "--lag"),
        ({"mask": "mask.npy"}, "--mask"),
        ({"differential": True}, "--differential"),
        ({"aperture": 3}, "--aperture"),
        ({"detrend": 8}, "--detrend"),
        ({"linearise": True}, "--linearise"),
        ({"bin_t": 2}, "--bin-t"),
        ({"mag_b": 1.01}, "planes"),
        ({"axis_a": "0,1"}, "planes"),
        ({"z": "35"}, "planes"),
    ],
)
def test_parts_of_another_geometry_are_refused(plenor, flags, cause):
    np.save(plenor.folder / "frames.npy", PARTS[0])
    np.save(plenor.folder / "mask.npy", np.eye(7, 22))
    plenor("cpi.reconstruct", "frames.npy", "-o", "one.h5", device="host", **FOCUS)
    plenor("cpi.reconstruct", "frames.npy", "-o", "other.h5", device="host", **(FOCUS | flags))
    message = plenor.fails(1, "cpi.merge", "one.h5", "other.h5", "-o", "out.h5")
    assert "one.h5 and other.h5" in message and cause in message


def test_parts_that_overlap_or_have_been_processed_are_refused(plenor):
    np.save(plenor.folder / "frames.npy", PARTS[0])
    np.save(plenor.folder / "moved.npy", PARTS[0])
    for name, source, frames in (
        ("a", "frames", "0:99"),
        ("b", "frames", "99:9"),
        ("c", "moved", "105:50"),
    ):
        plenor("cpi.correlate", f"{source}.npy", "-o", f"{name}.h5", frames=frames, device="host")
    plenor("cpi.merge", "a.h5", "b.h5", "-o", "ab.h5")
    assert "frames 105:3" in plenor.fails(1, "cpi.merge", "ab.h5", "c.h5", "-o", "out.h5")
    assert "both hold" in plenor.fails(1, "cpi.merge", "a.h5", "a.h5", "-o", "out.h5")

    plenor("improc.multiply", "a.h5", "-o", "scaled.h5", value=2, device="host")
    for name in ("scaled", "b"):
        plenor("cpi.refocus", f"{name}.h5", "-o", f"{name}_stack.h5", device="host", **FOCUS)
    for parts in (("scaled.h5", "b.h5"), ("scaled_stack.h5", "b_stack.h5")):
        message = plenor.fails(1, "cpi.merge", *parts, "-o", "out.h5")
        assert parts[0] in message and "improc.multiply" in message
