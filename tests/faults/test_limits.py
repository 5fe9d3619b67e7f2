"""An input beyond a limit of docs/limits.md is refused, within a gigabyte and seconds of work."""

import json
import subprocess

import numpy as np
import pytest
import tifffile

CONVERT = ["convert", "{}", "-o", "out.npy"]
INFO = ["info", "{}"]
RUN = ["run", "{}"]
PARAMETERS = ["improc.sobel", "a.npy", "-o", "out.npy", "--params", "{}"]
CALIBRATION = ["stereo.depth", "a.npy", "-o", "out.npy", "--calib", "{}"]
CASCADE = ["cascade.detect", "a.npy", "--cascade", "{}"]
WEIGHTS = ["improc.convolve", "a.npy", "-o", "out.npy", "--weights", "{}"]
PLY = "ply\nformat ascii 1.0\nelement vertex 1\n" + "".join(f"property float {n}\n" for n in "xyz")


def numbered(form, count):
    return "".join(form.format(number, number + 1) for number in range(count))


def text(make):
    return lambda path: path.write_text(make())


def hole(size):
    def save(path):
        with path.open("w") as file:
            file.write(" " * 8192)
            file.truncate(size)

    return save


def described(make):
    def save(path):
        tifffile.imwrite(path, np.zeros((1, 1), "u1"), description=make(), metadata=None)

    return save


def implied_pages(path):
    described(lambda: "ImageJ=1\nimages=99999999\n")(path)
    with path.open("r+") as file:
        file.truncate(1 << 27)


def sensor_list(path):
    for number in range(1025):
        with path.with_name(f"{number}.bin").open("w") as file:
            file.truncate(256 * 512 // 8)
    path.write_text("*.bin\n" * 100_000)


def pipeline(make):
    return text(lambda: f"<pipeline>{make()}</pipeline>")


def cascade(stages):
    return text(
        lambda: (
            "<opencv_storage><a><stageType>BOOST</stageType><featureType>HAAR</featureType>"
            "<width>8</width><height>8</height><features><_><rects><_>0 0 1 1 1</_></rects></_>"
            f"</features><stages>{stages()}</stages></a></opencv_storage>"
        )
    )


def stage(nodes):
    return (
        "<_><stageThreshold>0</stageThreshold><weakClassifiers><_><internalNodes>"
        f"{'0 0 0 0 ' * nodes}</internalNodes><leafValues>1</leafValues></_></weakClassifiers></_>"
    )


DOUBLING = '<variable name="v{1}" default="${{v{0}}}${{v{0}}}"/>'
ALIASES = "a{1}: &a{1} [" + ", ".join(["*a{0}"] * 16) + "]\n"
BEYOND = {
    "large.json": (INFO, hole(1 << 40), "256 MiB"),
    "deep.json": (INFO, text(lambda: "[" * 10**6), "60 levels"),
    "wide.json": (INFO, text(lambda: "{" + numbered('"{}":1,', 10**5) + '"a":1}'), "16384 members"),
    "long.json": (INFO, text(lambda: "[" + "1," * 2**25 + "1]"), "33554432 values"),
    "bushy.json": (INFO, text(lambda: "[" + "[]," * 2**20 + "1]"), "1048576 nodes"),
    "large.csv": (INFO, hole(1 << 40), "256 MiB"),
    "wide.csv": (INFO, text(lambda: "a," * 10**6 + "\n"), "16384 columns"),
    "long.csv": (INFO, text(lambda: ("," * 1023 + "\n") * 2**15 + "1,2\n"), "33554432 cells"),
    "head.ply": (INFO, text(lambda: PLY + "comment\n" * 10**4 + "end_header\n"), "64 KiB"),
    "line.ply": (CONVERT, text(lambda: PLY + "end_header\n" + "1 " * 10**6), "1 MiB"),
    "wide.pcd": (
        INFO,
        text(lambda: "FIELDS x\nSIZE 4\nTYPE F\nCOUNT 999999999\nWIDTH 1\nHEIGHT 1\nDATA ascii\n"),
        "4096 values",
    ),
    "axes.npy": (INFO, lambda path: np.save(path, np.zeros([1] * 17)), "16 axes"),
    "deep.tif": (INFO, described(lambda: '{"a":' * 10**5), "60 levels"),
    "keys.tif": (INFO, described(lambda: "ImageJ=1\n" + numbered("{}=1\n", 10**5)), "16384 lines"),
    "pages.tif": (INFO, implied_pages, "4194304 pages"),
    "frames.txt": (INFO, sensor_list, "1048576 files"),
    "large.xml": (PARAMETERS, hole(1 << 30), "4 MiB"),
    "deep.xml": (PARAMETERS, text(lambda: "<a>" * 10**5 + "</a>" * 10**5), "64 deep"),
    "wide.xml": (PARAMETERS, text(lambda: f"<a>{numbered('<b{}/>', 10**5)}</a>"), "1024 members"),
    "keys.xml": (PARAMETERS, text(lambda: "<a" + numbered(' b{}=""', 10**5) + "/>"), "1024 attr"),
    "steps.xml": (RUN, pipeline(lambda: "<step/>" * 10**5), "1000 steps"),
    "doubling.xml": (
        RUN,
        pipeline(lambda: '<variable name="v0" default="a"/>' + numbered(DOUBLING, 99)),
        "16 MiB",
    ),
    "large.yml": (CALIBRATION, text(lambda: numbered("a{}: 1\n", 10**6)), "1 MiB"),
    "deep.yml": (CALIBRATION, text(lambda: "a: " + "[" * 10**5), "YAML"),
    "aliases.yml": (CALIBRATION, text(lambda: "a0: &a0 1\n" + numbered(ALIASES, 99)), "65536"),
    "large-model.xml": (CASCADE, hole(1 << 30), "64 MiB"),
    "stages.xml": (CASCADE, cascade(lambda: stage(1) * 1001), "1000 stages"),
    "nodes.xml": (CASCADE, cascade(lambda: stage(10**6 + 1)), "1000000 nodes"),
    "weights.txt": (WEIGHTS, hole(1 << 30), "8 MiB"),
}


def attempt(plenor, *words):
    np.save(plenor.folder / "a.npy", np.ones((12, 16), "f4"))
    command = plenor.capped(plenor.command(*words, device="host"), seconds=20)
    return subprocess.run(command, cwd=plenor.folder, capture_output=True, text=True)


@pytest.mark.parametrize("name", BEYOND)
def test_a_file_beyond_a_limit_is_refused_with_that_limit(plenor, name):
    words, save, limit = BEYOND[name]
    save(plenor.folder / name)
    done = attempt(plenor, *(word.format(name) for word in words))
    assert done.returncode in (1, 2) and limit in done.stderr, done.stderr[:500]
    assert name in done.stderr or name == "doubling.xml"


@pytest.mark.parametrize(
    ("words", "limit"),
    [
        (["improc.expression", "--formula", "a+" * 50_000 + "a"], "4096 characters"),
        (["improc.expression", "--formula", "(" * 4000], "48 deep"),
        (["improc.expression", "--formula", "a+" * 2000 + "a"], "96 operations"),
        (["cpi.refocus", "--z", "0:1:9999999999"], "1000000"),
        (["improc.sobel", "--threads", 10**9], "4096"),
        (["improc.sobel", "--tile", "1," * 99 + "1"], "16 axes"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[1],
)
def test_a_parameter_beyond_a_limit_is_refused_with_that_limit(plenor, words, limit):
    done = attempt(plenor, *words, "a.npy", "-o", "out.npy")
    assert done.returncode == 2 and words[1] in done.stderr and limit in done.stderr, done.stderr


def test_rows_with_no_name_in_common_do_not_become_a_huge_table(plenor):
    (plenor.folder / "a.json").write_text(json.dumps([{f"a{n}": n} for n in range(8000)]))
    assert json.loads(attempt(plenor, "info", "a.json", "--json").stdout)["kind"] == "tree"


def test_a_calibration_may_hold_whole_rectification_maps(plenor):
    q = [1, 0, 0, -8, 0, 1, 0, -6, 0, 0, 0, 100, 0, 0, 5, 0]
    (plenor.folder / "a.yml").write_text(f"map:\n  data: [{'1.25, ' * 10**7}1]\nQ: {q}\n")
    done = attempt(plenor, *(word.format("a.yml") for word in CALIBRATION))
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(np.load(plenor.folder / "out.npy"), 20)


def test_the_longest_pipeline_may_fork_and_join_at_every_step(plenor):
    fork = '<step name="b{0}" operation="improc.median" from="a{0}" size="3"/>'
    join = '<step name="a{1}" operation="improc.multiply" from="a{0} b{0}"/>'
    (plenor.folder / "a.xml").write_text(
        f'<pipeline><read name="a0" file="a.npy"/>{numbered(fork + join, 499)}'
        '<write from="a499" file="out.npy"/></pipeline>'
    )
    done = attempt(plenor, "run", "a.xml")
    assert done.returncode == 0, done.stderr
    assert (np.load(plenor.folder / "out.npy") == 1).all()
