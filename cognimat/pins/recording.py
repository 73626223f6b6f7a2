"""Telemetry on disk: tables in the user's units, beside the checkpoint that they start from."""

import io
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cognimat.errors import InputError
from cognimat.files import append_whole
from cognimat.pins.operator import Records
from cognimat.spec.io.design import IoDesign
from cognimat.spec.table import read_table

#: A longer recording goes on in another part, so that a spreadsheet can open each.
PART_CELLS = 10_000_000
_MOST_ROWS = 1_000_000


def part_of(first: Path, number: int) -> Path:
    return first.with_suffix(f".{number}{first.suffix}") if number > 1 else first


def start_of(first: Path) -> Path:
    return first.with_suffix(".safetensors")


class Recorder:
    """Each call appends whole lines, so a crash loses no more than its own."""

    def __init__(self, first: Path, design: IoDesign) -> None:
        self._first, self._design, self._rows = first, design, 0
        self._part_rows = min(_MOST_ROWS, PART_CELLS // len(design.record.columns))
        self._begin(first)

    def _begin(self, part: Path) -> None:
        part.parent.mkdir(parents=True, exist_ok=True)
        part.touch(exist_ok=False)
        headings = ",".join(f'"{n}"' for n in ["sample.seconds", *self._design.record.fields])
        append_whole(part, f"{headings}\n".encode())

    def add(self, records: Records) -> None:
        design = self._design
        reals = [field.meaning(records[field.name]) for field in design.record]
        rows = np.column_stack([records["sample.index"] * design.timing.seconds, *reals])
        while len(rows):
            number, used = divmod(self._rows, self._part_rows)
            if number and not used:
                self._begin(part_of(self._first, number + 1))
            now, rows = np.split(rows, [self._part_rows - used])
            np.savetxt(text := io.BytesIO(), now, "%.14g", ",")
            append_whole(part_of(self._first, number + 1), text.getvalue())
            self._rows += len(now)


def read_recording(first: Path, design: IoDesign) -> Iterator[Records]:
    """A part at a time."""
    parts = (part_of(first, number) for number in itertools.count(2))
    for part in (first, *itertools.takewhile(Path.exists, parts)):
        table, records = read_table(part, list(design.record.fields)), {}
        for field in design.record:
            exact = (table.numbers(field.name) - field.meaning(0)) / (field.lsb or 1)
            codes, form = np.rint(exact), field.format
            wild = (codes < form.min_code) | (codes > form.max_code)
            wrong = ~(np.abs(exact - codes) < 0.25) | wild & (field.name != "sample.index")
            for row in np.flatnonzero(wrong)[:1]:
                raise InputError(
                    f"line {table.lines[row]} has no value that the board can give; use the file "
                    "as `watch` wrote it, with all its digits",
                    key=field.name,
                    file=part,
                )
            records[field.name] = codes.astype(np.int64)
        yield records
