from pictures import blobs
from PIL import Image

Image.fromarray(blobs(16, 16, 3)).save("portrait.png")
