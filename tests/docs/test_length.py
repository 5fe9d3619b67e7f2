"""The manual stays short enough to be read."""

import json
import re

from conftest import ROOT
from pages import FENCE

MOST_WORDS = 22_000
GENERATED = {"operations.md", "benchmarks.md"}


def words_in(text):
    """Code blocks, comments, the targets of links and the bars of tables are not words."""
    prose = re.sub(r"<!--.*?-->|(?<=\])\([^)]*\)", "", FENCE.sub("", text))
    return sum(bool(re.search(r"\w", word)) for word in prose.split())


def written_pages():
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        if page.name not in GENERATED:
            yield page.name, page.read_text(encoding="utf-8")
    for notebook in (ROOT / "docs").glob("*.ipynb"):
        cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
        texts = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
        yield notebook.name, "\n\n".join(texts)


def test_only_prose_is_counted():
    assert words_in("# One\n| [two](a.md) | `three` |\n|---|---|\n```sh\nno more\n```\nfour") == 4


def test_the_written_manual_is_within_its_limit():
    counts = {name: words_in(text) for name, text in written_pages()}
    assert sum(counts.values()) < MOST_WORDS, counts
