from pathlib import Path

import numpy as np

Path("frames").mkdir()
noise = np.random.default_rng(0).integers(0, 256, (3, 512 * 16384), np.uint8)
np.bitwise_and.reduce(noise).tofile("frames/filename0.bin")
