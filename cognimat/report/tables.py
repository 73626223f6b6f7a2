"""Tables as CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any


def csv_of(rows: Iterable[Sequence[Any]]) -> str:
    """Text that would start a formula gets an apostrophe in front."""
    text = io.StringIO()
    csv.writer(text).writerows([map(_inert, row) for row in rows])
    return text.getvalue()


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell
