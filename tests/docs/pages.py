"""Reads the code blocks of a page of the manual, and runs them as a reader would.

A page's blocks run in order in one empty folder, which inputs/PAGE.py may fill first. Its `sh`
blocks share one shell, and its `python` blocks one interpreter. `json` and `xml` must parse, and
`text` is only shown. Any other block needs a mark, which is a comment on the line above its fence:

    <!-- file: NAME -->                 save the block under that name
    <!-- from: PATH -->                 it quotes a file of the repository; "..." marks a gap
    <!-- output -->                     the last commands printed these lines
    <!-- not run: REASON -->            skip it
    <!-- not run "COMMAND": REASON -->  skip only the commands that start so
"""

import json
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

FENCE = re.compile(
    r"^(?P<marks>(?:[ \t]*<!--.*-->[ \t]*\n)*)"
    r"(?P<indent>[ \t]*)```(?P<language>\S*)[^\n]*\n(?P<text>(?:.*\n)*?)(?P=indent)```[ \t]*$",
    re.MULTILINE,
)
MARK = re.compile(r'<!--\s*(file|from|output|not run)(?: "(.+?)")?(?::\s*(.*?))?\s*-->')
TIME_LIMIT = 600

# Runs each block that it is sent in one namespace, as a console would, and answers with its fault.
INTERPRETER = """
import json, os, sys, traceback
def serve(requests, answers):
    for request in requests:
        place, code, folder, variables = json.loads(request)
        os.chdir(folder)
        os.environ.update(variables)
        with open(sys.argv[1], "w") as log:
            os.dup2(log.fileno(), 1)
        try:
            exec(compile(code, place, "exec"), sys.modules["__main__"].__dict__)
            fault = ""
        except BaseException:
            fault = traceback.format_exc()
        sys.stdout.flush()
        print(json.dumps(fault), file=answers, flush=True)
serve(sys.stdin, os.fdopen(os.dup(1), "w"))
"""


@dataclass
class Block:
    place: str
    language: str
    text: str
    marks: dict = field(default_factory=dict)
    skipped_commands: list = field(default_factory=list)


def blocks_of(page):
    source = page.read_text(encoding="utf-8")
    for found in FENCE.finditer(source):
        line = source.count("\n", 0, found.start("text"))
        block = Block(f"{page.name}:{line}", found["language"], textwrap.dedent(found["text"]))
        for comment in found["marks"].splitlines():
            mark = MARK.fullmatch(comment.strip())
            assert mark, f"{block.place}: {comment} is no known mark"
            kind, command, value = mark.groups()
            assert value or kind == "output", f"{block.place}: '{kind}' needs a reason or a name"
            if command:
                block.skipped_commands.append(command)
            else:
                block.marks[kind] = value
        yield block


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def require_excerpt(block, whole, name):
    """The block's lines must all be in `whole`, in order. A line of dots stands for a gap."""
    remaining = iter(lines_of(whole))
    for line in lines_of(block.text):
        if line.strip("/*# ") != "...":
            assert line in remaining, f"{block.place}: {name} lacks the line: {line}\n{whole}"


class Reader:
    """Follows one page in a scratch folder. Its shell and its Python keep their state."""

    def __init__(self, root, folder, variables):
        self.root = root
        self.folder = folder / "page"
        self.folder.mkdir()
        self.notes = folder
        self.variables = variables
        self.printed = ""
        self.python = None

    def close(self):
        if self.python:
            self.python.stdin.close()
            try:
                self.python.wait(TIME_LIMIT)
            finally:
                self.python.kill()

    def follow(self, block):
        if block.language == "json":
            json.loads(block.text)
        if block.language == "xml":
            ElementTree.fromstring(f"<block>{re.sub(r'<[?].*?[?]>', '', block.text)}</block>")
        if "from" in block.marks:
            name = block.marks["from"]
            require_excerpt(block, (self.root / name).read_text(encoding="utf-8"), name)
        if "output" in block.marks:
            require_excerpt(block, self.printed, "the output")
        if "file" in block.marks:
            path = self.folder / block.marks["file"]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(block.text, encoding="utf-8")
        if block.marks or block.language in ("json", "xml", "text", "math", "mermaid"):
            return
        runners = {"sh": self.run_shell, "python": self.run_python}
        assert block.language in runners, f"{block.place}: give it a language, or a mark"
        runners[block.language](block)

    def run_shell(self, block):
        commands = block.text.replace("\\\n", "").splitlines()
        for start in block.skipped_commands:
            assert any(line.startswith(start) for line in commands), f"{block.place}: no {start}"
            commands = [line for line in commands if not line.startswith(start)]
        state = self.notes / "state"
        script = "\n".join(["set -eo pipefail", *commands, 'env -0 > "$0"'])
        # A file, since a pipe would be held open by a job that the page leaves in the background.
        with open(self.notes / "shell.log", "w+", encoding="utf-8", errors="replace") as log:
            done = subprocess.run(
                ["bash", "-c", script, state],
                cwd=self.folder,
                env=self.variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                timeout=TIME_LIMIT,
            )
            log.seek(0)
            self.printed = log.read()
        assert done.returncode == 0, f"{block.place}:\n{block.text}\n{self.printed}"
        self.variables = dict(pair.split("=", 1) for pair in state.read_text().split("\0") if pair)
        self.folder = Path(self.variables["PWD"])

    def run_python(self, block):
        log = self.notes / "python.log"
        if not self.python:
            self.python = subprocess.Popen(
                [sys.executable, "-B", "-c", INTERPRETER, log],
                cwd=self.folder,
                env=self.variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
        request = [block.place, block.text, str(self.folder), self.variables]
        print(json.dumps(request), file=self.python.stdin, flush=True)
        answer = self.python.stdout.readline()
        self.printed = log.read_text(encoding="utf-8", errors="replace")
        fault = json.loads(answer) if answer else "Python ended"
        assert not fault, f"{block.place}:\n{block.text}\n{self.printed}\n{fault}"
