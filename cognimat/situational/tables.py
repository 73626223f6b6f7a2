"""Rules as a table that an engineer can read, edit and load again."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cognimat.errors import CheckFailed, InputError, blame, suggest
from cognimat.report.tables import csv_of
from cognimat.spec.ports import Field
from cognimat.spec.situational.design import SLACK, RulesDesign, codes_of
from cognimat.spec.situational.schema import Columns, SituationalSpec
from cognimat.spec.state import State
from cognimat.spec.table import Table, read_table

Numbers = NDArray[Any]

_TRUTHS = {"false": 0, "true": 1, "no": 0, "yes": 1, "off": 0, "on": 1}


def words_of(kind: Any) -> dict[str, int]:
    if isinstance(kind, list):
        return {word.strip().casefold(): level for level, word in enumerate(kind)}
    return _TRUTHS | {"0": 0, "1": 1} if kind == "boolean" else {}


def open_table(file: Path, inputs: Columns, decisions: Columns) -> Table:
    kinds = ["boolean", *(inputs.types or ()), *(decisions.types or ())]
    words = {word for kind in kinds for word in words_of(kind)}
    names = [*inputs.columns, *decisions.columns]
    try:
        table = read_table(file, names, words, labelled=True)
    except InputError as error:  # an export guards a heading that a spreadsheet would run
        guarded = next(csv.reader(io.StringIO(csv_of([names]))))
        if guarded == names or "has no column" not in str(error):
            raise
        table = read_table(file, guarded, words, labelled=True)
        table = replace(table, columns=dict(zip(names, table.columns.values(), strict=True)))
    if not table.lines:
        raise InputError("has no rows below its header; add some", file=file)
    return table


def guessed_types(table: Table, names: list[str]) -> list[str]:
    cells = ({cell.casefold() for cell in table.columns[name]} - {""} for name in names)
    return ["boolean" if given and given <= _TRUTHS.keys() else "real" for given in cells]


def values_of(table: Table, columns: Columns, *, gaps: bool = False) -> Numbers:
    """A row for each of the table's. With `gaps`, an empty cell is NaN."""
    found = []
    for name, kind in zip(columns.columns, columns.types, strict=True):
        if words := words_of(kind):
            # An export puts an apostrophe before a word that a spreadsheet would run.
            cells = [cell.casefold().removeprefix("'") for cell in table.columns[name]]
            for row in (row for row, cell in enumerate(cells) if cell and cell not in words):
                raise table.error(name, row, f"is no known word; {suggest(cells[row], words)}")
            values = np.array([words.get(cell, np.nan) for cell in cells], float)
        else:
            values = table.numbers(name)
        for row in np.flatnonzero(np.isnan(values) & (not gaps))[:1]:
            raise table.error(name, row, "is a gap; fill it in, or delete the row")
        for row in np.flatnonzero((values % 1 > 0) & (kind != "real"))[:1]:
            raise table.error(name, row, "is no whole number; correct it")
        found.append(values)
    return np.stack(found, 1)


@dataclass(frozen=True)
class Examples:
    """A table's rows with each situation once, in codes that are not yet rounded."""

    situations: Numbers
    decisions: Numbers  #: NaN where a rule has no part in one.
    duplicates: int
    contradictions: int


def table_of(spec: SituationalSpec) -> Examples:
    return read_examples(spec.task.folder_for(spec.file) / (spec.task.csv or ""), spec)


def read_examples(file: Path, spec: SituationalSpec) -> Examples:
    design, task = RulesDesign(spec), spec.task
    table = open_table(file, task.inputs, task.decisions)
    x = _codes(table, task.inputs, design.situation, gaps=False)
    y = _codes(table, task.decisions, design.decision, gaps=design.groups > 1)
    _, firsts, group = np.unique(np.rint(x) + 0.0, axis=0, return_index=True, return_inverse=True)
    group, order = group.ravel(), firsts.argsort()

    low, high = (np.full((len(firsts), design.outputs), np.nan) for _ in range(2))
    np.fmin.at(low, group, y)
    np.fmax.at(high, group, y)
    apart = high - low > np.maximum(design.layout.state["tolerance"].initial, SLACK)
    for place, j in np.argwhere(apart[order])[: int(task.conflicts in (None, "refuse"))]:
        rows = np.flatnonzero(group == order[place])
        one, other = sorted(rows[pick(y[rows, j])] for pick in (np.nanargmin, np.nanargmax))
        name, lines = (
            task.decisions.columns[j],
            f"lines {table.lines[one]} and {table.lines[other]}",
        )
        differing = f"{name} = {table.columns[name][one]} and {table.columns[name][other]}"
        settle = 'or set task.conflicts to "first", "last" or "mean"'
        if (x[one] != x[other]).any():  # the table is sound, and the format is not
            raise CheckFailed(
                f"{file}: {lines}: numbers.situation cannot tell the two situations apart, and "
                f"they have {differing}; give it more fraction bits, {settle}"
            )
        message = f"the same situation has {differing}; correct one, {settle}"
        raise InputError(message, key=lines, file=file)

    merged = np.full(low.shape, np.nan)
    for j, (column, discrete) in enumerate(zip(y.T, task.decisions.discrete, strict=True)):
        rows = np.flatnonzero(~np.isnan(column))
        if task.conflicts == "mean" and not discrete:
            sums, counts = (np.bincount(group[rows], w, len(low)) for w in (column[rows], None))
            np.divide(sums, counts, merged[:, j], where=counts > 0)
        else:
            rows = rows[::-1] if task.conflicts == "last" else rows
            groups, chosen = np.unique(group[rows], return_index=True)
            merged[groups, j] = column[rows[chosen]]
    contradictions = int((np.bincount(group) - 1)[apart.any(1)].sum())
    duplicates = len(x) - len(firsts) - contradictions
    return Examples(x[firsts[order]], merged[order], duplicates, contradictions)


def _codes(table: Table, columns: Columns, field: Field, *, gaps: bool) -> Numbers:
    values = values_of(table, columns, gaps=gaps)

    def cell(row: int, column: int) -> str:
        return f"line {table.lines[row]}, column {columns.columns[column]}"

    with blame(table.file):
        codes = codes_of(field, np.where(np.isnan(values), field.origin, values), cell)
    return np.where(np.isnan(values), np.nan, codes)


def situations_in(state: State) -> Numbers:
    """The codes of the situation that each rule stands for."""
    count = int(state["rule.count"])
    if "rule.situation" in state:
        return state["rule.situation"][:count]
    return np.take_along_axis(state["receptor.low"], state["rule.receptor"][:count], 0)


def rule_rows(
    spec: SituationalSpec, state: State, chosen: Iterable[int] | None = None
) -> list[list[Any]]:
    """The headings, and then the number, situation and decision of all rules, or the `chosen`."""
    design, task, situations = RulesDesign(spec), spec.task, situations_in(state)
    names = [*task.inputs.columns, *task.decisions.columns]
    number = "rule"
    while number in map(str.casefold, names):
        number += "_"
    rows: list[list[Any]] = [[number, *names]]
    for rule in range(len(situations)) if chosen is None else chosen:
        decision = cells_of(task.decisions, design.decision, state["rule.decision"][rule])
        if "rule.serves" in state:
            serves = state["rule.serves"][rule]
            decision = [y if on else "" for y, on in zip(decision, serves, strict=True)]
        rows.append([rule, *cells_of(task.inputs, design.situation, situations[rule]), *decision])
    return rows


def cells_of(columns: Columns, field: Field, codes: Numbers) -> list[Any]:
    """Words, or the shortest decimals that give the same codes again."""
    cells: list[Any] = []
    for kind, code, origin, lsb in zip(
        columns.types, codes, np.asarray(field.origin), field.lsb, strict=True
    ):
        value = float(origin + code * lsb)
        if kind == "real":
            near = 0.49 * lsb if codes.dtype.kind == "i" else 1e-9 * lsb
            shortened = (round(value, places) for places in range(-int(np.log10(lsb)) - 9, 330))
            cells.append(next((v for v in shortened if abs(v - value) <= near), value) + 0.0)
        else:
            words = dict(enumerate(kind)) if isinstance(kind, list) else {}
            cells.append(words.get(round(value), round(value)))
    return cells
