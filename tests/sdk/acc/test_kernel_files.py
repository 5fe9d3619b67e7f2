"""Operations made of a .cl file and its descriptor."""

import numpy as np
import pytest
from conftest import ROOT
from scipy import ndimage

EXAMPLES = {"PLENOR_PATH": str(ROOT / "examples/kernels")}
HERE = {"PLENOR_PATH": "."}
RANDOM = np.random.default_rng(0)
COLOUR = RANDOM.integers(0, 256, (23, 31, 3), "u1")
TWO_DEVICES = {"POCL_DEVICES": "pthread pthread"}


def write(folder, body, source, name="own.op", stem="op"):
    (folder / f"{stem}.xml").write_text(
        f'<operation version="1" name="{name}" summary="A trial">\n{body}\n</operation>\n'
    )
    (folder / f"{stem}.cl").write_text(source)


def test_a_point_expression_takes_typed_parameters_and_spreads_a_plane(plenor, tmp_path):
    write(
        tmp_path,
        """<point/> <input name="stack"/> <input name="dark"/> <output dtype="int16"/>
        <parameter name="gain" default="2"/> <parameter name="negate" type="flag"/>
        <parameter name="mode" choices="plain,add-one"/>""",
        "(negate != 0 ? -gain : gain) * (stack - dark)\n+ (mode == mode_add_one)  // no line break",
    )
    stack, dark = COLOUR.transpose(2, 0, 1).copy(), COLOUR[..., 0]
    result = plenor.array("own.op", stack, dark, gain=3, negate=True, mode="add-one", env=HERE)
    assert result.dtype == "i2" and np.array_equal(result, 1 - 3 * (stack.astype("i2") - dark))


@pytest.mark.parametrize("kernels", ["cpu", "gpu"])
def test_a_stencil_matches_scipy_at_every_border_on_two_devices(plenor, kernels):
    flags = {"amount": 0.7, "kernels": kernels, "device": "all", "tile": "5,7,1"}
    for border, mode in [("reflect", "mirror"), ("replicate", "nearest"), ("zero", "constant")]:
        mean = ndimage.uniform_filter(COLOUR.astype("f8"), (3, 3, 1), mode=mode)
        expected = np.clip(COLOUR + 0.7 * (COLOUR - mean), 0, 255)
        flags["border"] = border
        result = plenor.array("lab.sharpen", COLOUR, **flags, env=EXAMPLES | TWO_DEVICES)
        assert result.dtype == "u1" and np.abs(result - expected).max() < 0.501
    flags["border"] = "valid"
    assert np.array_equal(
        plenor.array("lab.sharpen", COLOUR, **flags, env=EXAMPLES), result[1:-1, 1:-1]
    )


def test_a_stencil_reads_across_planes_and_inputs_and_knows_its_place(plenor, tmp_path):
    write(
        tmp_path,
        """<stencil halo="2,0,0.5*depth" border="zero"/> <input name="a"/> <input name="b"/>
        <parameter name="depth" type="integer" default="1"/> <parameter name="w" type="reals"/>""",
        '#include "place.h"\nreturn w[w_count - 1] * a(-2, 0, 1) + b(1, 0) + PLACE;',
    )
    (tmp_path / "place.h").write_text("#define PLACE (pixel.x + 100 * pixel.y + 1e4f * pixel.z)")
    a = RANDOM.integers(0, 2**31, (2, 5, 2, 6, 9), "i4")
    b = RANDOM.integers(0, 256, a.shape, "u1")
    _, z, _, y, x = np.indices(a.shape)
    expected = (x + 100 * y + 10_000 * z).astype("f8")
    expected[:, :-1, ..., 2:] += 0.25 * a[:, 1:, ..., :-2]
    expected[..., :-1] += b[..., 1:]
    for tile in ("99", "1,2,1,4,4"):
        result = plenor.array("own.op", a, b, w="9,0.25", axes="TZCYX", tile=tile, env=HERE)
        assert np.array_equal(result, np.rint(expected))


def test_a_kernel_with_local_memory_gives_each_of_its_outputs(plenor, tmp_path):
    def mean_of(image):
        return ndimage.uniform_filter(image.astype("f8"), (5, 5, 1), mode="mirror")

    mean = mean_of(COLOUR)
    deviation = np.sqrt(mean_of(COLOUR.astype("f8") ** 2) - mean**2)
    for tile in ("99", "9,5,3"):
        result = plenor.array("lab.spread", COLOUR, "-o", "mean=m.npy", tile=tile, env=EXAMPLES)
        assert np.allclose(result, deviation, atol=1e-3)
        assert np.abs(np.load(tmp_path / "m.npy") - mean).max() < 0.501


def test_it_has_help_and_checks_its_parameters(plenor):
    assert "How far the mean reaches" in plenor("help", "lab.sharpen", env=EXAMPLES).stdout
    words = ["lab.sharpen", "in.npy", "-o", "out.npy"]
    assert "--radius: must be at most 10" in plenor.fails(2, *words, radius=11, env=EXAMPLES)


@pytest.mark.parametrize(
    "form, source",
    [
        ("<point/>", "image +\n\n  misspelt"),
        ("<stencil/>", '#include "empty.h"\n\nreturn misspelt;'),
        ("<kernel/>", "kernel void run(ARGUMENTS) {\r\n\r\n  result[0] = misspelt;\r\n}"),
    ],
    ids=["point", "stencil", "kernel"],
)
def test_a_build_error_names_the_users_file_and_line(plenor, tmp_path, form, source):
    write(tmp_path, form, source, stem='o "p')
    (tmp_path / "empty.h").write_text("\n" * 9)
    np.save(tmp_path / "in.npy", COLOUR)
    message = plenor.fails(1, "own.op", "in.npy", "-o", "out.npy", env=HERE)
    assert "o _p.cl:3:" in message and "misspelt" in message


def test_a_read_beyond_the_halo_is_an_error_that_the_check_reports(plenor, tmp_path):
    write(tmp_path, '<stencil halo="1"/>', "return at(0, -1000000);")
    done = plenor.attempt("check", "op.xml")
    assert done.returncode == 1
    assert "reads 1000000 pixels away along y, beyond the halo of 1" in done.stdout


def test_each_bad_descriptor_costs_only_itself_and_says_why(plenor, tmp_path):
    faults = {
        "": ":1: say what the .cl file holds",
        "<point/><kernel/>": ":2: give just one",
        "<stencel/>": "did you mean stencil?",
        '<stencil hallo="1"/>': "did you mean halo?",
        '<stencil halo="radius"/>': "halo: 'radius' is not a number",
        '<stencil halo="-1"/>': "halo: '-1'",
        '<stencil halo="1" border="wrap"/>': "'wrap' is none of",
        '<kernel group="0"/>': "group: '0'",
        '<point/>\n<parameter name="n" type="integer" default="0.5"/>': ":3: --n: '0.5' is not",
        '<point/><parameter name="n" minimum="2" maximum="1"/>': "minimum above its maximum",
        '<point/><parameter name="n" type="text"/>': "'text' is none of real",
        '<point/><parameter name="a);b"/>': "cannot be a name",
        '<point/><parameter name="local"/>': "has a meaning in kernels",
        '<point/><parameter name="device"/>': "an option of plenor's own",
        '<point/><parameter name="image"/>': "'image' is used twice",
        '<point/><output dtype="bit"/>': "dtype: 'bit'",
        '<point/><output name="a"/><output name="b"/>': "only a <kernel>",
        "<point>": "malformed XML",
    }
    for number, body in enumerate(faults):
        write(tmp_path, body, "image", f"own.op{number}", f"bad{number:02}")
    for stem, name in [("good", "own.op"), ("x_twin", "own.op"), ("y_nameless", "op")]:
        write(tmp_path, "<point/>", "image", name, stem)
    write(tmp_path, "<point/>", "image", "own.later", "y_version")
    later = tmp_path / "y_version.xml"
    later.write_text(later.read_text().replace('version="1"', 'version="2" novel="yes"'))
    (tmp_path / "z_alone.cl").write_text("image")
    good = tmp_path / "good.xml"
    good.write_text(good.read_text(), encoding="utf-16", newline="\r\n")

    listed = plenor.json("list", env=HERE)
    assert [one["name"] for one in listed["operations"] if one["engine"] == "own"] == ["own.op"]
    expected = [*faults.values(), "is taken", "not a name like", "version 2", "no descriptor"]
    for rejected, words in zip(listed["rejected"], expected, strict=True):
        assert words in rejected["reason"]
    assert faults["<stencel/>"] in plenor.fails(2, "own.op2", env=HERE)
