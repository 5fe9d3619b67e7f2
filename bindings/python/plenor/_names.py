"""Turning a plugin's names into Python's."""

import difflib
import keyword
import re
from collections.abc import Container, Iterable


def keyword_of(name: str, taken: Container[str] = ()) -> str:
    """`z-a` is z_a, `3d` is _3d and `lambda` is lambda_. A name that is taken gains a _ too."""
    word = re.sub(r"\W", "_", name, flags=re.ASCII)
    if not word.isidentifier():
        word = "_" + word
    while keyword.iskeyword(word) or word in taken:
        word += "_"
    return word


def suggestion(given: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(given, list(known), n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""
