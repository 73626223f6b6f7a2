"""What a cognitive map is run on: a log of measurements, or nothing but itself."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from cognimat.errors import InputError, suggest
from cognimat.golden.cog import Backend
from cognimat.golden.jit import Numbers
from cognimat.spec.cognitive_map.roster import Roster
from cognimat.spec.cognitive_map.schema import MapSpec
from cognimat.spec.ports import Port
from cognimat.spec.table import headings_of, plain, read_table
from cognimat.tasks.log import FEWEST_ROWS, Passes
from cognimat.tasks.power_plant import power_plant_log

#: With no log, the map runs this long from its initial state.
FREE_TICKS = 100


def log_headings(spec: MapSpec, names: Sequence[str]) -> list[str]:
    """Of the task's columns. `names` are some that it may have."""
    if spec.task.csv:
        return headings_of(spec.task.folder_for(spec.file) / spec.task.csv, names)
    return list(_plant_log(spec))


def read_columns(spec: MapSpec, names: Sequence[str]) -> Numbers:
    """A row for each tick, with NaN for each gap."""
    if spec.task.csv:
        file = spec.task.folder_for(spec.file) / spec.task.csv
        status = file.stat() if file.exists() else None
        stamp = status and (file.resolve(), status.st_mtime_ns, status.st_size)
        return _read(file, stamp, tuple(names))
    log = _plant_log(spec)
    columns = {plain(name): column for name, column in log.items()}
    for name in (name for name in names if plain(name) not in columns):
        raise InputError(f"logs no '{name}'; {suggest(name, log)}", key="task.plant")
    return np.column_stack([columns[plain(name)] for name in names])


def _plant_log(spec: MapSpec) -> dict[str, Numbers]:
    if spec.task.plant != "power-plant":
        raise InputError(
            'a map has only the plant "power-plant"; use it or `csv`', key="task.plant"
        )
    return power_plant_log(spec.task.options, spec.seed)


@lru_cache(maxsize=1)
def _read(file: Path, stamp: object, names: tuple[str, ...]) -> Numbers:
    table = read_table(file, names)
    if len(table.lines) < FEWEST_ROWS:
        raise InputError(f"has {len(table.lines)} rows; log at least {FEWEST_ROWS}", file=file)
    rows = np.column_stack([table.numbers(name) for name in names])
    for column in np.flatnonzero(np.isnan(rows).all(axis=0)):
        raise InputError(
            "has no numbers; set its concept's `measured` to false",
            key=f"column {names[column]}",
            file=file,
        )
    return rows


def whole_log(spec: MapSpec, roster: Roster) -> Numbers:
    """A column for each measured concept."""
    if not spec.task.source:
        return np.full((FREE_TICKS + 1, len(roster.measured)), np.nan)
    return read_columns(spec, [roster.column(j) for j in roster.measured])


def first_row(spec: MapSpec, rows: int) -> int:
    """A fitted map is not meant for the rows of its log before those that it was fitted to."""
    fitted = spec.graph.fitted
    same = fitted and fitted.log == (spec.task.csv or spec.task.plant)
    return fitted.row if fitted and same and fitted.row + FEWEST_ROWS <= rows else 0


def rows_in_force(spec: MapSpec, roster: Roster) -> Numbers:
    rows = whole_log(spec, roster)
    return rows[first_row(spec, len(rows)) :]


def held_out(rows: int) -> int:
    """The first row of the last quarter, which is for the score."""
    return rows * 3 // 4


def samples_of(port: Port, roster: Roster, rows: Numbers) -> Numbers:
    """The rows as one run from the initial state, in real values.

    Where a row lasts several ticks, what the map predicts is measured in the last of them only.
    """
    rows = np.repeat(rows, roster.ticks, axis=0)
    early = np.arange(len(rows)) % roster.ticks < roster.ticks - 1
    missing = np.isnan(rows) | np.outer(early, np.isin(roster.measured, roster.watched))
    fields = {"first": np.arange(len(rows)) == 0}
    if roster.measured:
        fields |= {"measurement": np.where(missing, 0, rows), "missing": missing}
    return port.join(fields)


def run_on(cog: Backend, roster: Roster, rows: Numbers) -> dict[str, Numbers]:
    """The result at the end of each row. A residual is from the log's own number, unclipped."""
    results = cog.run_reals(samples_of(cog.layout.sample, roster, rows))
    fields = cog.layout.result.split(results[roster.ticks - 1 :: roster.ticks])
    if roster.watched and cog.fixed:  # float takes any number
        port = cog.layout.sample.fields["measurement"]
        ends = (
            np.add(port.origin, port.lsb * end)
            for end in (port.format.min_code, port.format.max_code)
        )
        lost = watched_columns(roster, np.nan_to_num(rows - rows.clip(*ends)))
        fields["residual"] -= (
            lost * (np.arange(len(rows)) + roster.ticks > 1)[:, None]
        )  # not tick 0
    return fields


def explained(residuals: Numbers, measurements: Numbers) -> Numbers:
    """R² of each column, over the rows that have it. NaN where those do not vary."""
    known = np.ma.masked_invalid(measurements)
    errors = np.ma.array(residuals, mask=known.mask)
    variances = np.ma.masked_where(np.ma.ptp(known, axis=0) == 0, known.var(axis=0))
    return np.asarray((1 - (errors**2).mean(axis=0) / variances).filled(np.nan))


def watched_columns(roster: Roster, rows: Numbers) -> Numbers:
    return rows[:, np.isin(roster.measured, roster.watched)]


def held_out_score(roster: Roster, residuals: Numbers, rows: Numbers) -> float:
    """The mean R² of the predictions of the last quarter."""
    start = held_out(len(rows))
    each = explained(residuals[start:], watched_columns(roster, rows)[start:])
    if np.isnan(each).all():
        raise InputError(
            "no concept that the map predicts varies in the last quarter of the log, so nothing "
            "can be scored; end the log where one still does",
            key="task",
        )
    return float(np.nanmean(each))


class MapSession(Passes):
    """Its reward is minus the number of alarms."""

    def __init__(self, cog: Backend, roster: Roster, rows: Numbers) -> None:
        super().__init__(cog, cog.encode(samples_of(cog.layout.sample, roster, rows)))
        cog.decode(cog.run(self._codes[:0]))  # compiles now, and not while the run is timed

    def _reward(self, rows: Numbers, results: Numbers) -> float:
        return -float(results[:, -1].sum())
