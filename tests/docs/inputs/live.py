from pathlib import Path

import numpy as np

Path("frames").mkdir()
Path("frames/filename0.bin").write_bytes(np.random.default_rng(0).bytes(512 * 16384))
