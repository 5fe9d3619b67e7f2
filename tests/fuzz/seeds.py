"""Small, valid inputs for each fuzz target. `seeds.py FOLDER` writes FOLDER/TARGET/NUMBER."""

import io
import json
import re
import struct
import sys
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import tifffile
from PIL import Image
from zarr import create_group

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/engines/cascade"))
from cascade_cases import old_model, small_model  # noqa: E402

GREY = (np.arange(35, dtype="u1") * 7).reshape(5, 7)
COLOUR = np.dstack([GREY, GREY[::-1], 255 - GREY])
POINTS = np.arange(24, dtype="<f4").reshape(6, 4)


def saved(save, *arguments, **options):
    file = io.BytesIO()
    save(file, *arguments, **options)
    return file.getvalue()


def npy():
    arrays = [GREY, GREY.astype(">i4"), np.asfortranarray(COLOUR, "f2"), GREY > 9, np.float64(1)]
    later = saved(np.lib.format.write_array, GREY[:0], (2, 0))
    return [*(saved(np.save, array) for array in arrays), later]


def pnm():
    texts = [b"P1\n# dots\n3 2\n010\n1 0 1\n", b"P2 2 1 999 7 999", b"P3 1 2 9 1 2 3 4 5 6\n"]
    pictures = [GREY, GREY > 99, COLOUR, GREY.astype("u2"), GREY.astype("f4")]
    return texts + [saved(Image.fromarray(picture).save, "PPM") for picture in pictures]


def ply():
    def header(encoding):
        names = [*(f"float {axis}" for axis in "xyz"), "uchar red", "uchar green", "uchar blue"]
        properties = "".join(f"property {name}\n" for name in [*names, "int8 flag"])
        return (
            f"ply\nformat {encoding} 1.0\ncomment plenor cloud 1, unit mm\nelement vertex 2\n"
            f"{properties}element face 1\nproperty list uchar int vertex_indices\nend_header\n"
        ).encode()

    binary = [header(f"binary_{end}_endian") + POINTS.tobytes() for end in ("little", "big")]
    return [header("ascii") + b"1 2.5 3 4 5 6 7\n-1 nan 1e3 0 9 255 -7\n3 0 1 0\n", *binary]


def pcd():
    header = (
        b"# .PCD v0.7\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F U\nCOUNT 1 1 1 1\n"
        b"WIDTH 3\nHEIGHT 2\nPOINTS 6\nDATA "
    )
    packed = imagecodecs.lzf_encode(bytes(96))
    return [
        header + b"ascii\n" + b"1 2.5 nan 65535\n" * 6,
        header + b"binary\n" + POINTS.tobytes(),
        header + b"binary_compressed\n" + struct.pack("<II", len(packed), 96) + packed,
    ]


def tiff():
    ways = [
        (GREY, {"rowsperstrip": 2}),
        (GREY > 99, {"bigtiff": True}),
        (GREY.astype(">u2"), {"compression": "zlib", "predictor": True}),
        (GREY.astype("f4"), {"compression": "zlib", "predictor": True, "rowsperstrip": 2}),
        (COLOUR, {"compression": "lzw", "tile": (16, 16)}),
        (COLOUR.T, {"compression": "packbits", "planarconfig": "separate", "photometric": "rgb"}),
        (COLOUR, {"photometric": "ycbcr"}),
        (GREY.astype("u2"), {"bitspersample": 12}),
        (GREY, {"colormap": np.ones((3, 256), "u2")}),
        (np.stack([GREY] * 2), {"imagej": True, "truncate": True}),
    ]
    return [saved(tifffile.imwrite, array, **options) for array, options in ways]


def tiff_description():
    attributes = {"coordinates": {"z": [0.5, 1, {"real": "inf"}]}, "made_by": {"inputs": ["a"]}}
    stamp = {"version": 1, "shape": [2, 3, 2, 4], "axes": "TZYX", "attributes": attributes}
    return [
        "ImageJ=1.11a\nimages=6\nframes=2\nslices=3\nunit=\\u00b5m\nspacing=2\nzorigin=1\n"
        f"finterval=0.1\nplenor={json.dumps(stamp)}\n",
        json.dumps({"shape": [2, 3, 2, 4], "axes": "TZYX", "plenor": stamp}),
        '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="a"><Image Name="b">'
        '<Pixels DimensionOrder="XYCZT" SizeX="4" SizeY="2" SizeC="2" SizeZ="3" SizeT="1" '
        'PhysicalSizeX="2" PhysicalSizeY="3" PhysicalSizeYUnit="nm" TimeIncrement="1">'
        '<Channel SamplesPerPixel="1"/><TiffData IFD="0" FirstZ="0" PlaneCount="6"><UUID>a</UUID>'
        "</TiffData></Pixels></Image></OME>",
    ]


def zarr():
    names = ["zarr.json", "0/zarr.json", "0/c/0/0", ".zgroup", ".zattrs", "0/.zarray", "0/0.0"]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [0.5, 2]}]}
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "yx"]
    image = {"multiscales": [{"version": "0.4", "axes": axes, "datasets": [level]}]}
    for version, options in [
        (2, {"chunks": (4, 7), "order": "F"}),
        (2, {"chunks": (5, 4), "compressors": {"id": "blosc"}}),
        (3, {"chunks": (2, 4), "shards": (4, 8)}),
        (3, {"chunks": (5, 7), "compressors": None}),
    ]:
        files = {}
        attributes = image if version == 2 else {"ome": {"version": "0.5", **image}}
        group = create_group(files, zarr_format=version, attributes=attributes)
        group.create_array("0", data=GREY.astype("u2"), **options)
        parts = [files[name].to_bytes() if name in files else b"" for name in names]
        yield b"<>".join(re.sub(rb"\n *", b"", p) if p[:1] == b"{" else p for p in parts)


def gif():
    first, *rest = (Image.fromarray(np.roll(COLOUR, shift, 0)) for shift in range(3))
    moving = {"save_all": True, "append_images": rest, "transparency": 1}
    return [saved(first.save, "GIF", **options) for options in ({}, {**moving, "disposal": 2})]


def jpeg():
    exif = Image.Exif()
    exif[0x112] = 6
    ways = [(GREY, {"optimize": True}), (COLOUR, {"exif": exif, "progressive": True})]
    return [saved(Image.fromarray(array).save, "JPEG", **options) for array, options in ways]


def calibration():
    camera = np.array([[20, 0, 8], [0, 21, 6], [0, 0, 1.0]])
    rig = {"M1": camera, "D1": np.full((1, 5), 0.01), "M2": camera, "D2": np.full((1, 14), 0.01)}
    pose = {"R": np.eye(3), "T": np.array([[-0.1], [0], [0.01]])}
    views = cv2.stereoRectify(*rig.values(), (16, 12), *pose.values())
    stored = dict(zip(["R1", "R2", "P1", "P2", "Q"], views, strict=False))
    for extension, more in [(".xml", pose), (".yml", pose), (".yml", stored), (".json", stored)]:
        storage = cv2.FileStorage(extension, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
        for name, matrix in {**rig, **more}.items():
            storage.write(name, matrix.round(3))
        yield storage.releaseAndGetString().replace("0000000000000", "")
    yield "cam0=[50 0 8; 0 50 6; 0 0 1]\ndoffs=2\nbaseline=150\nwidth=16\nheight=12\nndisp=4\n"


def cascade():
    return [
        small_model(),
        small_model("1 -1 0 0.01 0 -2 0 0.5", "-1 1 0.5", "4 0 2 2 2.", tilted=1),
        small_model("0 -1 0 " + "-1 77 " * 4, rect="0 0 2 2", kind="LBP"),
        old_model(),
    ]


def drawing():
    triangle = {"points": [-3, 2, 50, 11.5, 20, 33], "color": "#f80", "opacity": 0.5}
    head = {"format": "plenor.drawing", "version": 1, "width": 45, "height": 37}
    return [json.dumps({**head, "background": "#14283c", "triangles": [triangle] * 2})]


def pipeline():
    return [
        """<pipeline version="1"><variable name="sigma" default="2" summary="blur"/>
        <read name="raw" file="${input}" select="z=0"/>
        <step name="soft" operation="improc.gaussian" from="raw"><sigma>${sigma}</sigma></step>
        <step name="sum" operation="improc.expression" from="a=raw b=soft" formula="a+b"/>
        <step name="facts" operation="improc.statistics" from="sum.image"/><print from="facts"/>
        <write from="sum" file="${stem}-${output}" compression="deflate"/></pipeline>"""
    ]


def tuning():
    def measured(name, kernels):
        return (
            f'<pass>{name}</pass><kernels>{kernels}</kernels><seconds type="real">1e-9</seconds>'
            '<tile_doublings type="integer">-1</tile_doublings>'
        )

    return [
        '<tuning version="1"><tuning_version type="integer">1</tuning_version><devices type="list">'
        "<item><name>a</name><vendor>b</vendor><kind>host</kind><driver>c</driver>"
        '<start_seconds type="real">0.1</start_seconds><launch_seconds type="real">0'
        f'</launch_seconds><usual>{measured("", "")}</usual><passes type="list">'
        f"<item>{measured('improc.sobel: sobel', 'gpu')}</item></passes></item></devices></tuning>"
    ]


def kernel_file():
    rare = """<operation name="a.b"><stencil halo="3*s,1,2" border="zero"/><details>c</details>
        <input name="d"/><parameter name="s" default="1"/><parameter name="e" choices="f,g"/>
        <parameter name="h" type="reals" default="1,2"/><example shape="3,4,5" s="2" dtype="int16"/>
        <agreement rule="share" bound="0.1"/></operation>"""
    return [rare, *(path.read_bytes() for path in sorted(ROOT.glob("examples/kernels/*.xml")))]


WRITTEN = {
    "checkpoint": [bytes([job]) + bytes(1500) for job in range(4)],
    "csv": [
        'name,x,"y, z"\n"a ""b""",1,2.5\n\'=1,NA,-3e2\ntotal,1,0\n',
        "sep=;\nA title\nz;p\n1.234,5;007\n2,5;8\n".encode("utf-16"),
        b"# a b\r\n1 2\r\n3   4\r\n",
        b"caf\xe9\tn\nx\t1'000\n",
    ],
    "json": [
        '[{"a": 1, "b": "x"}, {"a": NaN, "c": -Infinity}]',
        '{"a": [1, 2.5], "b": [[], {"c": null}, true], "d": ["\\u00e9"],"e": 18446744073709551615}',
    ],
    "sensor_list": ['# a run\n1.bin\n"run/2.bin"\nrun\\2.bin\nrun\n[12]*.bin\n'],
    "parameters": [
        '<cpi.reconstruct version="1" z_a="0"><z-b type="real">4</z-b><z>1:3:3</z>'
        '<item name="roi_a" type="integers">0,0,8,8</item><frames value="0:9"/></cpi.reconstruct>',
        '<improc.resize><size type="texts"><item>3x4</item></size></improc.resize>',
    ],
    "arguments": [
        "improc.gaussian\nsigma=2.5\nborder=valid",
        "improc.median\nsize=5x3",
        "improc.resize\nscale=\nsize=9x70",
        "improc.histogram\nbins=7\nrange=1,99",
        "improc.crop\nregion=1,2,3,4",
        "stereo.match\nmethod=sad\nblock=5\nmin_disparity=-2\ndisparities=9",
        "cpi.refocus\nz=1:9:3\nmag_b=-0.5",
        "cpi.correlate\nroi_a=1,1,4,4\nbin_a=2\nframes=3:40",
    ],
    "formula": [
        "a > 1e2 && !b ? -a ** 2 : max(a, +b) % 7",
        "sqrt(abs(a - b)) / (pi * b ^ .5) <= inf || a != nan",
    ],
    "weights": ['# blur\n1, 2, 1\n2, "4", 2,\n', "1 -2.5e0\n\t3 4\n", "1;2;3"],
    "rays": ["z,p,q\n1,0.5,0.5\n2,1,-0.25\n", "0;1;0\n"],
    "selection": ["0=1,y=2:9:3,x=-9:", "z=0:2,2=3@ZYX", "x=::2,2=:-1@QXY"],
}


def all_seeds():
    makers = [npy, pnm, ply, pcd, tiff, tiff_description, zarr, gif, jpeg]
    makers += [calibration, cascade, drawing, pipeline, tuning, kernel_file]
    seeds = {**WRITTEN, **{make.__name__: make() for make in makers}}
    return {
        target: [seed.encode() if isinstance(seed, str) else seed for seed in made]
        for target, made in sorted(seeds.items())
    }


if __name__ == "__main__":
    for target, seeds in all_seeds().items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (folder / f"seed{number}").write_bytes(seed)
