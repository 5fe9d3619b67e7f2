"""Compiles what a driver was given for NVIDIA's and AMD's GPUs, with Clang and libclc."""

import re
import shutil
import subprocess
from pathlib import Path

LIBCLC = Path("/usr/lib/clc")
PTXAS = shutil.which("ptxas") or shutil.which("ptxas", path="/usr/local/cuda/bin")
SPILLS = re.compile(r"properties for (\w+)\n.*?(\d+) bytes spill stores")


def run(command, text):
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def assembly(build, target, *options):
    flags, source = build.split("\n", 1)
    library = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", LIBCLC / f"{target}.bc"]
    command = ["clang", "-x", "cl", "-target", target, "-O3", "-S", "-o", "-", *library, *options]
    return run([*command, *flags.split(), "-"], source).stdout


def for_amd(build, processor):
    return assembly(build, "amdgcn--amdhsa", f"-mcpu={processor}", "-nogpulib")


def for_nvidia(build):
    newer_ptx = ["-Xclang", "-target-feature", "-Xclang", "+ptx75"]
    return assembly(build, "nvptx64--nvidiacl", "-march=sm_80", *newer_ptx)


def spilled_bytes(ptx, architecture):
    """By kernel."""
    log = run([PTXAS, f"-arch={architecture}", "-v", "-o", "/dev/null", "-"], ptx).stderr
    return {kernel: int(count) for kernel, count in SPILLS.findall(log)}
