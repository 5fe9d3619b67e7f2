"""Runs clang-tidy on source files: `python scripts/tidy.py CLANG_TIDY FILE...`, from the root.

Most of its time goes on the headers, so a folder that is compiled as one file is checked as one.
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

# libstdc++ 12 uses what it has itself deprecated, and some of the build's warnings are GCC's alone.
FLAGS = ["-fno-caret-diagnostics", "-Wno-deprecated-declarations", "-Wno-unknown-warning-option"]


def units_of(files: list[Path]) -> list[Path]:
    """The files that the compiler is given for these, the longest first."""
    commands = json.loads(Path("build/compile_commands.json").read_text(encoding="utf-8"))
    compiled = [Path(command["file"]) for command in commands]
    joined_in = {
        (unit.parent / name).resolve(): unit
        for unit in compiled
        if unit.parent.name == "joined"
        for name in re.findall(r'#include "(.*)"', unit.read_text(encoding="utf-8"))
    }
    units = {joined_in.get(file.resolve(), file) for file in files}
    return sorted(units, key=lambda unit: -list(joined_in.values()).count(unit))


def findings(tidy: str, unit: Path) -> str:
    command = [tidy, "--quiet", "--config-file=.clang-tidy", "-p", "build", str(unit)]
    command += [f"--extra-arg={flag}" for flag in FLAGS]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return (done.stdout + done.stderr or f"{tidy} failed\n") if done.returncode else ""


def main(tidy: str, *files: str) -> int:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = "".join(pool.map(partial(findings, tidy), units_of(list(map(Path, files)))))
    print(found, end="")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
