import numpy as np
import tifffile
from pictures import blobs

tifffile.imwrite("raw.tif", blobs(40, 48))
tifffile.imwrite("dark.tif", np.full((40, 48), 3, "u1"))
tifffile.imwrite("flat.tif", np.full((40, 48), 250, "u1"))
