"""Runs clang-tidy on source files: `python scripts/tidy.py CLANG_TIDY FILE...`, from the root.

Most of its time goes on the headers, so files with the same flags are checked several at once. If
such a batch fails, as it does when two files use one name, each of its files is judged alone.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

LARGEST_BATCH = 10
# libstdc++ 12 uses what it has itself deprecated.
EXTRA = ["--extra-arg=-fno-caret-diagnostics", "--extra-arg=-Wno-deprecated-declarations"]
UNNAMED_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.M | re.S)
DECLARED = re.compile(
    r"^(?!using namespace|template)(?:\w[^(={;\n]*?[ *&])(\w+)(?: ?[(={\[;]| : | final)", re.M
)


@dataclass
class Batch:
    flags: list[str]
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def flags_by_file() -> dict[Path, list[str]]:
    commands = json.loads(Path("build/compile_commands.json").read_text())
    return {
        Path(command["file"]).resolve(): shlex.split(command["command"].split(" -o ")[0])[1:]
        for command in commands
    }


def batches_of(files: list[Path]) -> list[Batch]:
    known = flags_by_file()
    batches: list[Batch] = []
    for file in files:
        flags = known.get(file, []) if file.suffix == ".cpp" else []
        text = file.read_text(encoding="utf-8")
        names = set(DECLARED.findall("".join(UNNAMED_NAMESPACE.findall(text))))
        names.update(re.findall(r"\b(?:main|PLENOR_PLUGIN|plenor_plugin_entry)\(", text))
        for batch in batches if flags else []:
            has_room = batch.flags == flags and len(batch.files) < LARGEST_BATCH
            if has_room and names.isdisjoint(batch.names):
                break
        else:
            batches.append(batch := Batch(flags))
        batch.files.append(file)
        batch.names |= names
    return batches


def findings(tidy: str, *words: object) -> str:
    command = [tidy, "--quiet", "--config-file=.clang-tidy", *EXTRA, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return (done.stdout + done.stderr or f"{tidy} failed\n") if done.returncode else ""


def check(tidy: str, batch: Batch) -> str:
    if len(batch.files) > 1:
        with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
            joined.writelines(f'#include "{file}"  // NOLINT\n' for file in batch.files)
            joined.flush()
            if not findings(tidy, joined.name, "--", *batch.flags, "-Wno-error"):
                return ""
    return "".join(findings(tidy, "-p", "build", file) for file in batch.files)


def main(tidy: str, *files: str) -> int:
    batches = batches_of([Path(file).resolve() for file in files])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = "".join(pool.map(partial(check, tidy), batches))
    print(found, end="")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
