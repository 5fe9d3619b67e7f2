"""The steps of examples/pipelines/large_mask.xml as one libvips pipeline, for large_files.py.

Usage: vips_mask.py INPUT OUTPUT DARK SIGMA LEVEL same|default

The `vips` command would write a file after each step, so this calls the library. `same` asks for a
Gaussian as near to plenor's as libvips allows; by default it is cut off at a fifth of its height.
"""

import ctypes
import ctypes.util
import os
import sys


def main() -> None:
    source, target, dark, sigma, level, blur = sys.argv[1:]
    vips = ctypes.CDLL(ctypes.util.find_library("vips") or sys.exit("libvips is not installed"))
    vips.vips_error_buffer.restype = ctypes.c_char_p

    def check(status: int) -> None:
        if status != 0:
            sys.exit(vips.vips_error_buffer().decode())

    def step(name: str, first: object, *arguments: object) -> ctypes.c_void_p:
        result = ctypes.c_void_p()
        check(vips["vips_" + name](first, ctypes.byref(result), *arguments, None))
        return result

    real, ushort, in_floats, sequential = ctypes.c_double, 2, 1, 1
    options = [b"min_ampl", real(0.001), b"precision", in_floats] if blur == "same" else []
    check(vips.vips_init(b"vips_mask"))
    image = step("tiffload", os.fsencode(source), b"access", sequential)
    image = step("cast", step("linear1", image, real(1), real(-float(dark))), ushort)
    image = step("gaussblur", image, real(float(sigma)), *options)
    image = step("more_const1", image, real(float(level)))
    tiles = [b"tile", 1, b"tile_width", 256, b"tile_height", 256]
    check(vips.vips_tiffsave(image, os.fsencode(target), *tiles, None))


if __name__ == "__main__":
    main()
