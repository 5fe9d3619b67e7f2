import shutil
import sys
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[3] / "bench"))
import stereo_scene  # noqa: E402

WIDTH, HEIGHT = 128, 48
CAMERA = np.array([[WIDTH, 0, WIDTH / 2], [0, WIDTH, HEIGHT / 2], [0, 0, 1]])
LENSES = {"M1": CAMERA, "D1": np.zeros((1, 5)), "M2": CAMERA, "D2": np.zeros((1, 5))}
POSE = {"R": np.eye(3), "T": np.array([[-0.1], [0], [0]])}

stereo_scene.write(Path("room"), WIDTH, HEIGHT)
for name, fields in {"rig": LENSES | POSE, "intrinsics": LENSES, "extrinsics": POSE}.items():
    storage = cv2.FileStorage(f"{name}.yml", cv2.FILE_STORAGE_WRITE)
    for field, matrix in fields.items():
        storage.write(field, matrix)
    storage.release()

for side, shift in {"left": 0, "right": -0.1 * WIDTH}.items():
    Path(side).mkdir()
    for copy in (f"{side[0]}.png", f"{side}/0.png", f"{side}/1.png"):
        shutil.copy(f"room/{side}.png", copy)
    text = f"image_width: {WIDTH}\nimage_height: {HEIGHT}\ndistortion_model: plumb_bob\n"
    for name, matrix in {
        "camera_matrix": CAMERA,
        "distortion_coefficients": LENSES["D1"],
        "rectification_matrix": POSE["R"],
        "projection_matrix": np.column_stack([CAMERA, [shift, 0, 0]]),
    }.items():
        rows, columns = matrix.shape
        text += f"{name}: {{rows: {rows}, cols: {columns}, data: {matrix.ravel().tolist()}}}\n"
    Path(f"{side}.yaml").write_text(text)

Path("frames").mkdir()
for number in range(2):
    cv2.imwrite(f"frames/{number}.png", np.hstack([cv2.imread("l.png"), cv2.imread("r.png")]))
