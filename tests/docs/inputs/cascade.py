import skimage.data
from PIL import Image

Image.fromarray(skimage.data.astronaut()[:256, :384]).save("astronaut.png")
