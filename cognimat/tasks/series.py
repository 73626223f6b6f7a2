"""A logged series as a task: after each row, give some columns as they are a few rows on."""

import numpy as np

from cognimat.errors import InputError
from cognimat.golden.cog import Backend
from cognimat.golden.jit import Numbers
from cognimat.tasks.log import Log, Passes


def aims(log: Log, ahead: int) -> Numbers:
    """What the output after each row should be. The last rows have no aim."""
    return log.rewards[ahead:]


class SeriesSession(Passes):
    """Its reward is minus the squared error, over the variance."""

    def __init__(self, cog: Backend, log: Log, ahead: int) -> None:
        self._aims = aims(log, ahead)[: log.split - ahead]
        super().__init__(cog, cog.encode(samples(cog, log)[: len(self._aims)]))

    def _reward(self, rows: Numbers, results: Numbers) -> float:
        errors = np.square(results - self._aims[rows])[rows > 0] / self._aims.var(axis=0)
        return -float(errors.mean(axis=1).sum())


def samples(cog: Backend, log: Log) -> Numbers:
    first = np.arange(len(log.inputs)) == 0
    return cog.layout.sample.join({"observation": log.inputs, "first": first})


def r_squared(outputs: Numbers, aims: Numbers) -> float:
    """1 − the mean squared error over the variance, averaged over the columns."""
    return float(1 - np.mean(np.square(outputs - aims).mean(axis=0) / aims.var(axis=0)))


def check_series(log: Log, ahead: int, names: list[str]) -> None:
    if 2 * ahead > len(log.inputs) - log.split:
        raise InputError(
            f"is too far for a log of {len(log.inputs):,} rows; lower it", key="task.ahead"
        )
    for part in np.split(aims(log, ahead), [log.split - ahead]):
        for column in np.flatnonzero(np.ptp(part, axis=0) == 0):
            raise InputError(
                f"'{names[column]}' must vary both in the first three quarters of the log and in "
                "the last; use another column or another part of the log",
                key="task.target",
            )
