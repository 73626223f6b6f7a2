"""Tables as CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any


def csv_of(rows: Iterable[Sequence[Any]]) -> str:
    """Text that would start a formula gets an apostrophe in front."""
    text = io.StringIO()
    csv.writer(text).writerows([map(_inert, row) for row in rows])
    return text.getvalue()


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell


def printable(text: str) -> str:
    """With no control characters, which a terminal would obey and an SVG cannot hold."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def table_of(records: Sequence[Mapping[str, Any]]) -> list[list[Any]]:
    """A row of headings, and then one for each record."""
    columns = list(dict.fromkeys(key for record in records for key in record))
    return [columns, *([record.get(key, "") for key in columns] for record in records)]


def aligned(rows: Sequence[Sequence[Any]]) -> Iterator[str]:
    """Lines for a terminal, with the columns of numbers flush right."""
    cells = [[f"{c:.4g}" if isinstance(c, float) else printable(c) for c in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    justify = [str.rjust if isinstance(cell, float) else str.ljust for cell in rows[-1]]
    for row in cells:
        yield "  ".join(
            f(cell, n) for f, cell, n in zip(justify, row, widths, strict=True)
        ).rstrip()
