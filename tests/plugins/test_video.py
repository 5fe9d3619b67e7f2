"""A video is refused, with the command that makes frames of it."""

import shlex

import cv2
import numpy as np
import pytest


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "mp4v"), ("it's 100%.avi", "MJPG"), ("12:30.mkv", "MJPG")]
)
def test_a_video_is_refused_with_a_command_for_ffmpeg(plenor, tmp_path, name, codec):
    writer = cv2.VideoWriter(str(tmp_path / name), cv2.VideoWriter_fourcc(*codec), 25, (32, 24))
    writer.write(np.zeros((24, 32, 3), np.uint8))
    writer.release()
    message = plenor.fails(1, "stereo.match", name, name, "-o", "d.npy")
    _, folder, _, program, _, source, *_, frames = shlex.split(message.splitlines()[-1])
    assert program == "ffmpeg" and source == ("file:" if ":" in name else "") + name
    assert frames == folder + "/%06d.png" and "%" not in folder
    (tmp_path / name).rename(tmp_path / "recording")
    assert "ffmpeg -i recording" in plenor.fails(1, "info", "recording")


def test_a_still_picture_in_a_movies_container_is_no_video(plenor, tmp_path):
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(40))
    assert "ffmpeg" not in plenor.fails(1, "info", "a.heic")
