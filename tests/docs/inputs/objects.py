from pathlib import Path

import numpy as np
import tifffile

z, y, x = np.ogrid[:32:2, :40, :60]
balls = np.minimum((x - 21) ** 2, (x - 38) ** 2) + (y - 20) ** 2 + (z - 16) ** 2 < 100
Path("stacks").mkdir()
for name in ("stacks/a.tif", "stacks/b.tif"):
    metadata = {"axes": "ZYX", "spacing": 1, "unit": "um"}
    stack = (100 + 900 * balls).astype("u2")
    tifffile.imwrite(name, stack, imagej=True, resolution=(2, 2), metadata=metadata)
