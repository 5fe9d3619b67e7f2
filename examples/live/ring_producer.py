"""A camera's side of a ring in shared memory, with nothing but NumPy.

    python ring_producer.py NAME FRAMES.npy & plenor cpi.live shm:NAME ...

NumPy's stores are plain ones, which x86 keeps in order. On other processors use C, with release
stores as plenor/abi/ring.h says.
"""

import fcntl
import mmap
import os
import struct
import sys
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

VERSION, NUMBERS, PAGE = 1, 256, 4096
WRITTEN, MADE, ENDED, READ = 8, 9, 10, 16  # in words of 8 bytes
TYPES = {"uint8": 1, "uint16": 3}


class Ring:
    def __init__(self, name: str, like: NDArray[np.generic], slots: int = 1024) -> None:
        self.path = Path("/dev/shm", name)
        self.path.unlink(missing_ok=True)
        self.file = os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        fcntl.lockf(self.file, fcntl.LOCK_EX, 1, 0)  # byte 0: the producer is alive
        start = -(-(NUMBERS + 8 * slots) // PAGE) * PAGE
        os.posix_fallocate(self.file, 0, start + slots * like.nbytes)
        memory = mmap.mmap(self.file, 0)
        self.words = np.frombuffer(memory, "u8", NUMBERS // 8)
        self.numbers = np.frombuffer(memory, "u8", slots, NUMBERS)
        self.frames = np.frombuffer(memory, like.dtype, offset=start).reshape(slots, *like.shape)
        struct.pack_into("=4IQ", memory, 8, VERSION, TYPES[like.dtype.name], *like.shape, slots)
        memory[:8] = b"plenring"
        self.written = self.made = 0

    def has_reader(self) -> bool:
        question = struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, 1, 1, 0)  # byte 1
        answer = fcntl.fcntl(self.file, fcntl.F_GETLK, question)
        return bool(struct.unpack_from("h", answer)[0] != fcntl.F_UNLCK)

    def is_full(self) -> bool:
        return self.written - int(self.words[READ]) == len(self.frames)

    def put(self, frame: NDArray[np.generic]) -> None:
        slot = self.written % len(self.frames)
        self.frames[slot] = frame
        self.numbers[slot] = self.made
        self.words[WRITTEN] = self.written = self.written + 1
        self.words[MADE] = self.made = self.made + 1

    def drop(self) -> None:
        self.words[MADE] = self.made = self.made + 1

    def end(self) -> None:
        self.words[ENDED] = 1
        self.path.unlink()


def main() -> None:
    frames = np.load(sys.argv[2])
    ring = Ring(sys.argv[1], frames[0])
    while not ring.has_reader():
        time.sleep(0.01)
    for frame in frames:
        while ring.is_full() and ring.has_reader():  # a camera that cannot wait calls drop()
            time.sleep(0.001)
        ring.put(frame)
    ring.end()


if __name__ == "__main__":
    main()
