"""A machine whose OpenCL drivers are ours: tests/support/faulty_driver, and PoCL beside it."""

import json
import os
import shutil
import subprocess

import numpy as np
from conftest import PROGRAM
from scipy import ndimage

LIBRARY = PROGRAM.parents[1] / "tests/libfaulty_driver.so"
IMAGE = np.random.default_rng(0).integers(0, 256, (600, 700), "u1")
EDGES = ndimage.sobel(IMAGE.astype("i2"), axis=1, mode="mirror")


class Machine:
    """`faults` are listed in faults.hpp. Device 1 is the faulty one. The cache starts empty."""

    def __init__(self, plenor, faults="", pocl=False):
        self.plenor = plenor
        self.vendors = plenor.folder / "vendors"
        self.cache = plenor.folder / "cache"
        self.diary = plenor.folder / "diary"
        self.vendors.mkdir()
        self.diary.mkdir()
        self.library = self.install("a")
        if pocl:
            (self.vendors / "pocl.icd").write_text("libpocl.so.2\n")
        self.env = {
            "OCL_ICD_VENDORS": str(self.vendors),
            "PLENOR_CACHE_DIR": str(self.cache),
            "FAULTY_ICD": faults,
            "FAULTY_DIARY": str(self.diary),
        }
        np.save(plenor.folder / "image.npy", IMAGE)

    def install(self, name):
        library = shutil.copy(LIBRARY, self.vendors / f"lib{name}.so")
        (self.vendors / f"{name}.icd").write_text(f"{library}\n")
        return library

    def devices(self, *words):
        return self.plenor.json("devices", *words, env=self.env)[1:]

    def attempt(self, *words, output="edges.npy", **flags):
        sobel = ["improc.sobel", "image.npy", "--axis", "x", "-o", output, "--timing"]
        if flags.get("device", "auto") == "auto":
            # Otherwise so short a job would stay on the host.
            flags.update(repeat=2, threads=1)
        return self.plenor.attempt(*sobel, *words, env=self.env, **flags)

    def computes(self, *words, output="edges.npy", **flags):
        """The result must be right. Returns the messages, and the devices that ran."""
        done = self.attempt(*words, output=output, **flags)
        assert done.returncode == 0, done.stderr
        assert np.array_equal(np.load(self.plenor.folder / output), EDGES)
        *messages, timing = done.stderr.splitlines()
        return "\n".join(messages), json.loads(timing)["devices"]

    def refuses(self, *words, **flags):
        """It must fail cleanly. Returns the message."""
        done = self.attempt(*words, output="refused.npy", **flags)
        assert done.returncode == 1, done.stderr
        assert not [*self.plenor.folder.glob("refused.npy"), *self.plenor.folder.glob(".plenor*")]
        return done.stderr

    def selftest(self, *words, **flags):
        """Returns the exit status and the report."""
        command = self.plenor.command("selftest", "--json", *words, **flags)
        # It has time limits of its own.
        env = {**os.environ, **self.env}
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr
        return done.returncode, json.loads(done.stdout)

    def events(self, kind, program="plenor"):
        """The details of each event of a kind that the driver has seen in a program."""
        path = self.diary / "diary.txt"
        lines = [line.split() for line in path.read_text().splitlines()] if path.exists() else []
        return [[line[1], *line[3:]] for line in lines if (line[0], line[2]) == (program, kind)]

    def probes(self):
        return len(self.events("load", "plenor-helper"))


def require_passed(report, may_skip=()):
    """Every check of a self-test has run and passed, and the driver has had no complaint."""
    checks = [check for device in report["devices"] for check in device["checks"]]
    checks = [c for c in checks if not (c["result"] == "skipped" and c["operation"] in may_skip)]
    faults = [
        "{operation}, {case}, {kernels} kernels: {result}\n{message}{printed}".format(**check)
        for check in checks
        if check["result"] not in ("passed", "no kernel") or check["printed"]
    ]
    assert not faults, "\n".join(faults)
    assert any(check["launches"] for check in checks)
