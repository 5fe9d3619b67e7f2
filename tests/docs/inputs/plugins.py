from pictures import blobs
from PIL import Image

Image.fromarray(blobs(40, 48, 3)).save("picture.png")
