"""The one reader of tables, as people and spreadsheets save them. See `docs/logs.md`."""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cognimat.errors import InputError, suggest

MAX_TABLE_BYTES = 1 << 28
#: Of a table that is read whole.
MAX_CELLS, MAX_LINES = 1 << 24, 1 << 21
SEPARATORS = ",;\t|"
#: The header is sought among this many rows.
PREAMBLE_ROWS = 50
GAPS = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
REMARK = re.compile(r"```|#(?![A-Z/0]+[!?])")  # but not a spreadsheet's #DIV/0!
SUMMARY = re.compile(r"(?i)(grand |sub)?(totals?|sum|mean|average|min|max):?")
#: Either a decimal comma or a separator of thousands.
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_GROUPED = {
    mark: re.compile(rf"[+-]?\d{{1,3}}([{group} '’\xa0\u202f\u2009]\d{{3}})+(\{mark}\d*)?")
    for mark, group in (".,", ",.")
}

#: Each row that is not empty, with the line that it ends on.
Rows = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Table:
    """Only the columns that were asked for, as text, with the line that each row ends on."""

    file: Path
    columns: dict[str, list[str]]
    lines: list[int]
    separator: str
    decimal_commas: bool  #: Whether any cell of the file shows a comma as its decimal mark.

    def numbers(self, name: str) -> NDArray[np.float64]:
        """A column, with NaN for each gap."""
        cells = self.columns[name]
        dotted = (cell.replace(".", ",") for cell in cells if "." in cell)
        thousands = self.decimal_commas and all(map(_EITHER.fullmatch, dotted))
        try:
            values = np.array(cells, float)
            if np.isfinite(values).all() and not thousands:
                return values
        except ValueError:
            pass
        cells = [cell.replace("−", "-") for cell in cells]
        mark = "," if thousands else self._decimal_mark(name, cells)
        values = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells):
            if _GROUPED[mark].fullmatch(cell):
                cell = re.sub(rf"[^-+\d{mark}]", "", cell)
            if _NUMBER.fullmatch(pointed := cell.replace(mark, ".")) and (
                mark == "." or "." not in cell
            ):
                values[row] = float(pointed)
            if not np.isfinite(values[row]) and cell.lower() not in GAPS:
                raise self.error(name, row, "is not a number; correct it, or empty the cell")
        return values

    def _decimal_mark(self, name: str, cells: list[str]) -> str:
        with_comma = [row for row, cell in enumerate(cells) if "," in cell]
        for row in with_comma:
            if not _EITHER.fullmatch(cells[row]):
                return "." if _GROUPED["."].fullmatch(cells[row]) else ","
        if not with_comma or any("." in cell for cell in cells):
            return "."
        if self.separator == ";":  # spreadsheets choose it where the comma is the decimal mark
            return ","
        raise self.error(
            name, with_comma[0], "may be a decimal or a number of thousands; save it with a point"
        )

    def error(self, name: str, row: int, problem: str) -> InputError:
        where = f"line {self.lines[row]}, column {name}"
        return InputError(f"{self.columns[name][row]!r:.40} {problem}", key=where, file=self.file)


def _may_be_a_case(row: list[str], places: Collection[int]) -> bool:
    """Its first cell is not wanted, and all that are wanted are there."""
    return all(0 < place < len(row) and row[place].strip() for place in places)


def read_table(
    file: Path, names: Sequence[str], words: Collection[str] = (), *, labelled: bool = False
) -> Table:
    """The header is the first row that has all `names`, whatever their case and padding.

    Rows above it, a row of units below it, empty rows, comments and totals are skipped. A
    cell that is among the lower-case `words` is data, whatever it looks like. Where each row
    is a case that may be `labelled`, one whose label looks like a total or a comment is refused.
    """
    with reading(file):
        text = _text_of(file)
        separator, skipped, header = _find_header(text, names, file)
        rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        places = {name: header.index(plain(name)) for name in names}
        columns: dict[str, list[str]] = {name: [] for name in places}
        lines = []
        for row in itertools.islice(rows, skipped + 1, None):
            joined = "".join(row)
            if not joined.strip():
                continue
            first = row[0].strip()
            remark = REMARK.match(joined) and row[0].lower() not in GAPS
            summary = first[:1].isalpha() and SUMMARY.fullmatch(first) and plain(first) not in words
            if (remark or summary) and labelled and _may_be_a_case(row, places.values()):
                raise InputError(
                    f"starts with {first!r:.40}, so it may be a total or a comment; give it "
                    "another label, or delete it",
                    key=f"line {rows.line_num}",
                    file=file,
                )
            if remark:
                continue
            if "\n" in joined and joined.partition("\n")[2].count(separator) >= len(header) - 1:
                raise InputError(
                    "opens a quotation that swallows the rows after it; close it or remove it",
                    key=f"line {rows.line_num - joined.rstrip().count(chr(10))}",
                    file=file,
                )
            if summary:
                continue
            if rows.line_num <= skipped + 2 and not any(
                _NUMBER.match(cell) or plain(cell) in words for cell in row
            ):
                continue  # units
            if "".join(row[len(header) :]).strip():
                raise InputError(
                    f"has {len(row)} cells, and the header has {len(header)}; quote any cell that "
                    f"holds {separator!r}",
                    key=f"line {rows.line_num}",
                    file=file,
                )
            lines.append(rows.line_num)
            for name, place in places.items():
                columns[name].append(row[place].strip() if place < len(row) else "")
        commas = separator != "," and any(
            not _EITHER.fullmatch(cell[1])
            for cell in re.finditer(
                rf"(?m)(?:^|[{separator}]) *(-?\d+,\d+) *(?=$|[{separator}])", text
            )
        )
        return Table(file, columns, lines, separator, commas)


def headings_of(file: Path, names: Sequence[str]) -> list[str]:
    """Those of the row that has most of `names`."""
    with reading(file):
        return [
            cell.strip() for cell in _likeliest_header(_text_of(file), names)[2] if cell.strip()
        ]


def read_rows(file: Path) -> Rows:
    """A table with no known header. Its separator is the one that splits most rows alike."""

    def regularity(separator: str) -> tuple[int, bool]:
        widths = Counter(len(row) for row in _first_rows(text, separator) if len(row) > 1)
        return max(widths.values(), default=0), separator != ","  # a comma may be a decimal mark

    with reading(file):
        text = _text_of(file)
        separator = max(SEPARATORS, key=regularity)
        if text.count(separator) + text.count("\n") > MAX_CELLS:
            raise InputError(f"has over {MAX_CELLS:,} cells, the limit; thin it out", file=file)
        if text.count("\n") > MAX_LINES:
            raise InputError(f"has over {MAX_LINES:,} lines, the limit; thin it out", file=file)
        rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        return [(rows.line_num, cells) for row in rows if any(cells := [*map(str.strip, row)])]


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.replace(",", ".").replace("−", "-")))


def _text_of(file: Path) -> str:
    if file.stat().st_size <= MAX_TABLE_BYTES:
        with file.open(encoding="utf-8-sig") as opened:
            if (
                len(text := opened.read(MAX_TABLE_BYTES + 1)) <= MAX_TABLE_BYTES
            ):  # a pipe has no size
                return text
    raise InputError("is over 256 MiB, the limit for a table; thin it out", file=file)


@contextmanager
def reading(file: Path) -> Iterator[None]:
    """Whatever keeps a file from being read becomes an `InputError`."""
    try:
        yield
        return
    except OSError as error:
        problem = (
            f"cannot be read ({error.strerror}); check the path, which is relative to the spec"
        )
    except UnicodeDecodeError:
        problem = 'is not UTF-8 text; save it as "CSV UTF-8"'
    except csv.Error as error:
        problem = f"is not a table ({error}); check its quotation marks"
    raise InputError(problem, file=file)


def plain(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()).casefold())


def _first_rows(text: str, separator: str) -> Iterator[list[str]]:
    rows = csv.reader(io.StringIO(text[: 1 << 20]), delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # the wrong separator may leave a cell too long
        yield from itertools.islice(rows, PREAMBLE_ROWS)


def _likeliest_header(text: str, names: Sequence[str]) -> tuple[str, int, list[str]]:
    wanted = set(map(plain, names))
    candidates = [
        (separator, number, row)
        for separator in SEPARATORS
        for number, row in enumerate(_first_rows(text, separator))
    ]

    def likelihood(candidate: tuple[str, int, list[str]]) -> tuple[int, ...]:
        separator, number, row = candidate
        # With one column, the right separator is one that splits no decimal comma.
        return len(wanted & set(map(plain, row))), sum(map(bool, row)), -number, separator == ";"

    return max(candidates, key=likelihood, default=(",", 0, []))


def _find_header(text: str, names: Sequence[str], file: Path) -> tuple[str, int, list[str]]:
    separator, number, row = _likeliest_header(text, names)
    header = list(map(plain, row))
    counts = Counter(header)
    for name in names:
        if not counts[plain(name)]:
            known = [cell.strip() for cell in row if cell.strip()]
            remedy = suggest(name, known[:200]) if known else "the file needs a header row"
            raise InputError(f"has no column '{name}'; {remedy}", file=file)
        if counts[plain(name)] > 1:
            raise InputError(f"has two columns named '{name}'; rename one", file=file)
    return separator, number, header
