"""The manual's code and commands run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from conftest import PROGRAM, ROOT
from pages import FENCE, Reader, blocks_of

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
INPUTS = Path(__file__).with_name("inputs")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def reader_of(folder):
    """With the build as the installed plenor."""
    build = PROGRAM.parents[1]
    variables = dict(os.environ)
    for name, first in [
        ("PATH", f"{PROGRAM.parent}{os.pathsep}{Path(sys.executable).parent}"),
        ("CMAKE_PREFIX_PATH", build),
    ]:
        variables[name] = os.pathsep.join(filter(None, [str(first), variables.get(name)]))
    return closing(Reader(ROOT, folder, variables))


@each_page
def test_the_code_of_a_page_runs(page, tmp_path):
    with reader_of(tmp_path) as reader:
        inputs = INPUTS / (page.stem.lower().replace("-", "_") + ".py")
        if inputs.exists():
            command = [sys.executable, "-B", inputs]
            subprocess.run(command, cwd=reader.folder, env=reader.variables, check=True)
        for block in blocks_of(page):
            reader.follow(block)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_the_links_of_a_page_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text(encoding="utf-8")))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


@pytest.mark.parametrize(
    "text, fault",
    [
        ("```sh\nfalse\ntrue\n```", "false"),
        ("```python\nx = 1\n```\n```python\nassert x == 2, 'x is kept'\n```", "Error: x is kept"),
        ("```sh\nexport A=1\n```\n```sh\necho $A\n```\n<!-- output -->\n```text\n2\n```", "lacks"),
        ("<!-- from: LICENSE -->\n```c\nint invented;\n```", "lacks the line"),
        ("<!-- not run -->\n```sh\ntrue\n```", "needs a reason"),
        ("```cpp\nint unchecked;\n```", "or a mark"),
    ],
)
def test_a_page_that_is_untrue_fails(text, fault, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(text + "\n")
    with reader_of(tmp_path) as reader, pytest.raises(AssertionError, match=fault):
        for block in blocks_of(page):
            reader.follow(block)
