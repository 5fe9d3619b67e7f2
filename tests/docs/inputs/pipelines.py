from pathlib import Path

import tifffile
from pictures import blobs

Path("pictures").mkdir()
for name in ("cells.tif", "pictures/a.tif", "pictures/b.tif"):
    tifffile.imwrite(name, blobs(40, 48))
