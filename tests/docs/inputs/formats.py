import subprocess
from pathlib import Path

import tifffile
from pictures import blobs
from PIL import Image

tifffile.imwrite("cells.ome.tif", blobs(24, 2, 16, 20), metadata={"axes": "ZCYX"})
Path("scan").mkdir()
for number, plane in enumerate(blobs(5, 16, 20)):
    Image.fromarray(plane).save(f"scan/{number}.png")
tifffile.imwrite("gamma.tif", blobs(8, 8, 8, 8).astype("f4"))
refocus = "plenor cpi.refocus gamma.tif --z-a 0 --z-b 400 --z 0:400:41 --device host -o stack.h5"
subprocess.run(refocus.split(), check=True)
