"""Tables and trees, which are dicts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenor._errors import UsageError
from plenor._native import Value as NativeValue


class Table(dict[str, NDArray[Any]]):
    """Named columns of one length, each a NumPy array. `pandas.DataFrame(table)` takes it."""

    __module__ = "plenor"

    def __init__(self, columns: Any = (), attributes: dict[str, Any] | None = None) -> None:
        super().__init__((name, np.asarray(column)) for name, column in dict(columns).items())
        self.attributes = attributes or {}

    @property
    def row_count(self) -> int:
        return len(next(iter(self.values()), ()))

    def rows(self) -> Iterator[dict[str, Any]]:
        """Each row, as plain numbers and text by the columns' names."""
        for cells in zip(*(column.tolist() for column in self.values()), strict=True):
            yield dict(zip(self, cells, strict=True))

    def __repr__(self) -> str:
        most = 20
        columns = [[name, *map(_cell, column[:most].tolist())] for name, column in self.items()]
        padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
        lines = ["  ".join(cells) for cells in zip(*padded, strict=False)]
        if self.row_count > most or not lines:
            lines.append(f"... {self.row_count} rows in all")
        return "\n".join(lines)


class Tree(dict[str, Any]):
    """Nested plain data, such as a report."""

    __module__ = "plenor"

    def __init__(self, members: Any = (), attributes: dict[str, Any] | None = None) -> None:
        super().__init__(members)
        self.attributes = attributes or {}


def _cell(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _column(name: str, cells: Any) -> Any:
    column = np.asarray(cells)
    if column.ndim == 1 and column.dtype.kind in "biuf":
        if column.dtype.kind == "u" and column.max(initial=0) >= 2**63:
            raise UsageError(f"the column {name!r} does not fit 64-bit signed integers")
        return np.ascontiguousarray(column, "f8" if column.dtype.kind == "f" else "i8")
    if column.ndim == 1 and all(isinstance(cell, str) for cell in column.tolist()):
        return column.tolist()
    raise TypeError(f"the column {name!r} is not a sequence of numbers, or of texts")


def lend_table(table: Any) -> NativeValue:
    """From a dict of columns, a pandas DataFrame or a structured array, or from one column."""
    if isinstance(table, np.ndarray | list | tuple) and np.asarray(table).dtype.kind in "biuf":
        table = {"column_1": table}
    names = table.dtype.names if isinstance(table, np.ndarray) else getattr(table, "keys", None)
    if names is None:
        raise TypeError(f"a table is a dict of columns, not {type(table).__name__}")
    names = names() if callable(names) else names
    value = NativeValue.table({str(name): _column(name, table[name]) for name in names})
    return value.relabelled(None, table.attributes) if isinstance(table, Table) else value


def lend_tree(tree: Any) -> NativeValue:
    value = NativeValue.tree(tree)
    return value.relabelled(None, tree.attributes) if isinstance(tree, Tree) else value


def content_of(loaded: NativeValue) -> Any:
    content = loaded.content()
    if loaded.kind == "table":
        columns = {k: np.array(v, str) if isinstance(v, list) else v for k, v in content.items()}
        return Table(columns, loaded.attributes())
    return Tree(content, loaded.attributes()) if isinstance(content, dict) else content
