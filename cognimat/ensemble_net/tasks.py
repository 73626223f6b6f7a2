"""Patterns as ticks: showing them, and recalling them from cues."""

from collections.abc import Iterator

import numpy as np

from cognimat.ensemble_net.patterns import Patterns, cues_for, patterns_of
from cognimat.golden.cog import Backend
from cognimat.golden.jit import Numbers
from cognimat.spec.ensemble_net.schema import EnsembleNetSpec
from cognimat.tasks.session import REWARDS, Session

#: So many codes of samples are in memory at a time.
_BATCH = 1 << 18


def samples_of(cog: Backend, rows: Patterns, ticks: int, steps: range, *, teach: bool) -> Numbers:
    """The codes of these `steps`. Each row stays for `ticks`, and the first follows the last."""
    number, tick = np.divmod(np.arange(steps.start, steps.stop), ticks)
    samples = np.empty((len(tick), rows.shape[1] + 2), cog.wiring.sample.codes.dtype)
    samples[:, :-2], samples[:, -2], samples[:, -1] = rows[number % len(rows)], tick == 0, teach
    return samples


def _batches(
    cog: Backend, rows: Patterns, ticks: int, steps: range, *, teach: bool
) -> Iterator[tuple[Numbers, Numbers]]:
    """Takes those steps. Yields their samples, and the result of each row's last tick."""
    stride = 1 + _BATCH // rows.shape[1]
    for start in steps[::stride]:
        batch = range(start, min(start + stride, steps.stop))
        samples = samples_of(cog, rows, ticks, batch, teach=teach)
        yield samples, cog.run(samples)[(-1 - start) % ticks :: ticks].copy()


def present(cog: Backend, rows: Patterns, ticks: int, *, teach: bool) -> Numbers:
    """The result of each row's last tick, in codes."""
    batches = _batches(cog, rows, ticks, range(len(rows) * ticks), teach=teach)
    nothing = cog.wiring.result.codes[None][:0]
    return np.concatenate([nothing, *(results for _, results in batches)])


class Showing(Session):
    """Passes through the task's patterns. Each showing that ends in a memory of it earns 1."""

    def __init__(self, spec: EnsembleNetSpec, cog: Backend) -> None:
        super().__init__(cog)
        self._rows, self._ticks, self._step = patterns_of(spec), spec.constants.ticks, 0
        # Compile now, so that it does not count as the time of a step.
        cog.run(samples_of(cog, self._rows, self._ticks, range(0), teach=True))

    def _advance(self, steps: int, recording: Numbers) -> int:
        rows, ended, count = self._rows, self._step // self._ticks, 0
        span = range(self._step, self._step + steps)
        for samples, results in _batches(self.cog, rows, self._ticks, span, teach=True):
            shown = rows[(ended + np.arange(len(results))) % len(rows)]
            self._tally[REWARDS] += exact(results, shown).sum()
            if len(recording):
                recording[count : count + len(samples)] = samples
            ended, count = ended + len(results), count + len(samples)
        self._step = span.stop
        return count

    def save(self) -> dict[str, Numbers]:
        return {"place": np.array(divmod(self._step, self._ticks))}

    def restore(self, saved: dict[str, Numbers]) -> None:
        shown, tick = saved["place"].tolist()
        self._step = shown * self._ticks + min(tick, self._ticks - 1)


def exact(results: Numbers, rows: Patterns) -> Numbers:
    """Whether each result is its row, in every field."""
    return np.asarray((results[:, : rows.shape[1]] == rows).all(axis=1))


def recall(
    spec: EnsembleNetSpec, model: Backend, rows: Patterns, random: np.random.Generator, cues: int
) -> Numbers:
    """For each row, the share of its `cues` that recall it exactly. No link changes meanwhile."""
    ticks = spec.constants.ticks
    model.switch(learn=False)
    hits = [
        exact(present(model, cues_for(spec, rows, random), ticks, teach=False), rows)
        for _ in range(cues if spec.task.cue < 1 else 1)
    ]
    model.switch(learn=True)
    return np.asarray(np.mean(hits, axis=0))


def score(spec: EnsembleNetSpec, model: Backend) -> float:
    random = np.random.default_rng(spec.score.seed)
    return float(recall(spec, model, patterns_of(spec), random, spec.score.episodes).mean())


def life(
    spec: EnsembleNetSpec, model: Backend, rows: Patterns, stages: int, seed: int
) -> Iterator[tuple[int, float]]:
    """Show `rows` once, in stages. After each, yields how many were shown and their recall."""
    random, shown = np.random.default_rng(seed), 0
    for part in np.array_split(rows, min(stages, len(rows))):
        present(model, part, spec.constants.ticks, teach=True)
        shown += len(part)
        yield shown, float(recall(spec, model, rows[:shown], random, 1).mean())
