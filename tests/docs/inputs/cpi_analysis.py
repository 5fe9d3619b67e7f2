import numpy as np

scene = np.zeros((2, 32, 48), np.uint8)
scene[0, 4:26, 4:8] = scene[0, 4:8, 4:18] = 255
scene[1, 18:22, 28:44] = scene[1, 26:30, 28:44] = 255
np.save("scene.npy", scene)
