"""A logged signal as a task: predict the discounted sum of one column from some others."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from cognimat.errors import InputError
from cognimat.golden.cog import Backend
from cognimat.golden.jit import Numbers
from cognimat.spec.table import read_table
from cognimat.spec.task import Task
from cognimat.tasks.session import REWARDS, Session

FEWEST_ROWS = 16


@dataclass(frozen=True)
class Log:
    inputs: Numbers
    rewards: Numbers  #: The task's own and then those of the value system, or a series' targets.
    gaps: int
    lines: list[int]  #: Where each row is in the file.

    @property
    def split(self) -> int:
        """The first three quarters are for learning, and the last is for the score."""
        return len(self.inputs) * 3 // 4

    def samples(self, cog: Backend, rows: slice) -> Numbers:
        """These rows as one episode, in real values."""
        fields = {"observation": self.inputs[rows], "reward": self.rewards[rows, 0]}
        if self.rewards.shape[1] > 1:
            fields["rewards"] = self.rewards[rows, 1:]
        fields["first"] = np.arange(len(fields["reward"])) == 0
        return cog.layout.sample.join(fields)


def read_log(task: Task, spec_file: Path | None, channels: Sequence[str]) -> Log:
    aims = task.target or [task.reward or ""]
    if not (task.csv and all(aims) and task.inputs and task.inputs.columns):
        raise InputError(
            'a log needs `inputs = ["column", ...]` and `reward = "column"`, or for a dynamic net '
            '`target = "column"`',
            key="task",
        )
    file = task.folder_for(spec_file) / task.csv
    stamp = (
        (file.resolve(), file.stat().st_mtime_ns, file.stat().st_size) if file.exists() else None
    )
    return _read(file, stamp, tuple(task.inputs.columns), (*aims, *channels))


@lru_cache(maxsize=1)
def _read(file: Path, stamp: object, inputs: tuple[str, ...], rewards: tuple[str, ...]) -> Log:
    """A gap holds the column's last value. Rows before every column has had one are left out."""
    table = read_table(file, [*inputs, *rewards])
    filled, gaps, start = {}, 0, 0
    for name in table.columns:
        values = table.numbers(name)
        known = np.isfinite(values)
        if len(values) and not known.any():
            raise InputError("has no numbers; leave it out", key=f"column {name}", file=file)
        filled[name] = values[np.maximum.accumulate(np.arange(len(values)) * known)]
        gaps, start = (
            gaps + int((~known).sum()),
            max(start, int(known.argmax()) if len(known) else 0),
        )
    if len(table.lines) - start < FEWEST_ROWS:
        raise InputError(
            f"has {len(table.lines) - start} usable rows; log at least {FEWEST_ROWS}", file=file
        )
    x, r = (np.column_stack([filled[name][start:] for name in part]) for part in (inputs, rewards))
    return Log(x, r, gaps, table.lines[start:])


def typical(columns: Any) -> tuple[Any, Any]:
    """Means and standard deviations that a few outliers cannot move far."""
    low, high = np.quantile(columns, [0.02, 0.98], axis=0)
    tamed = np.where(high > low, columns.clip(low, high), columns)
    constant = np.ptp(tamed, axis=0) == 0
    return tamed.mean(axis=0), np.where(
        constant, np.abs(tamed[0]) + (tamed[0] == 0), tamed.std(axis=0)
    )


class Passes(Session):
    """Passes through rows of codes, again and again."""

    def __init__(self, cog: Backend, codes: Numbers) -> None:
        super().__init__(cog)
        self._codes, self._row, self._value = codes, np.zeros(1, np.int64), np.zeros(1)

    @abstractmethod
    def _reward(self, rows: Numbers, results: Numbers) -> float:
        """The sum over these rows. `_value` is the last column of the result before them."""

    def _advance(self, steps: int, recording: Numbers) -> int:
        count, length = 0, len(self._codes)
        while steps:
            # Step s is row 1 + s % (length − 1). Row 0 starts a pass, and is not a step.
            numbers = self._row[0] + np.arange(min(steps, 1 + (1 << 20) // self._codes.shape[1]))
            rows = 1 + numbers % (length - 1)
            rows = np.insert(rows, np.flatnonzero(rows == 1), 0)
            samples = self._codes[rows]
            results = self.cog.decode(self.cog.run(samples))
            with np.errstate(all="ignore"):  # the float model may be diverging
                self._tally[REWARDS] += self._reward(rows, results)
            if len(recording):
                recording[count : count + len(rows)] = samples
            self._row[0], self._value[0] = rows[-1] % (length - 1), results[-1, -1]
            count, steps = count + len(rows), steps - len(numbers)
        return count

    def save(self) -> dict[str, Numbers]:
        return {"row": self._row.copy(), "value": self._value.copy()}

    def restore(self, saved: dict[str, Numbers]) -> None:
        if saved["row"][0] < len(self._codes) - 1:
            self._row[:], self._value[:] = saved["row"], saved["value"]


class LogSession(Passes):
    """The first three quarters. Its reward is −δ²."""

    def __init__(self, cog: Backend, log: Log, gamma: float) -> None:
        super().__init__(cog, cog.encode(log.samples(cog, slice(log.split))))
        self._signal, self._gamma = log.rewards[:, 0], gamma

    def _reward(self, rows: Numbers, results: Numbers) -> float:
        values = results[:, -1]
        errors = self._signal[rows] + self._gamma * values - np.append(self._value, values[:-1])
        return -float(np.square(errors[rows > 0]).sum())


def explained_variance(cog: Backend, log: Log, gamma: float) -> float:
    """1 − Var(return − prediction) / Var(return) on the last quarter. Any constant scores 0.

    Past the end of the log, the signal is taken to stay at that quarter's mean.
    """
    rows = slice(log.split, None)
    predictions, signal = cog.run_reals(log.samples(cog, rows))[:, -1], log.rewards[rows, 0]
    if np.ptp(signal[1:]) == 0:
        raise InputError(
            "does not vary in the last quarter of the log, so no prediction can be scored; "
            "end the log where it still does",
            key="task.reward",
        )
    returns = [0.0]
    for deviation in (signal - signal.mean())[:0:-1].tolist():
        returns.append(deviation + gamma * returns[-1])
    with np.errstate(all="ignore"):
        return float(1 - np.var(returns[::-1] - predictions) / np.var(returns))
