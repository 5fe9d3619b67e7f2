import tifffile
from pictures import blobs
from PIL import Image

Image.fromarray(blobs(40, 48, 3)).save("photo.png")
Image.fromarray(blobs(40, 48) > 128).save("mask.png")
tifffile.imwrite("stack.tif", blobs(6, 20, 24))
tifffile.imwrite("cells.tif", blobs(40, 48))
