"""A net with each source of experience: episodes, or a logged series."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np

from cognimat.golden.cog import Backend
from cognimat.spec.dynamic_net.schema import DynamicNetSpec
from cognimat.spec.task import SCORE_SEED
from cognimat.tasks import series
from cognimat.tasks.episodes import Episodes
from cognimat.tasks.log import read_log
from cognimat.tasks.session import Session


def session(spec: DynamicNetSpec, cog: Backend) -> AbstractContextManager[Session]:
    if spec.task.csv:
        log = read_log(spec.task, spec.file, ())
        return nullcontext(series.SeriesSession(cog, log, spec.task.ahead or 0))
    return Episodes(spec.task, spec.file).session(cog, spec.seed)


def score(
    spec: DynamicNetSpec, model: Backend, *, quick: bool = False, at_random: bool = False
) -> float:
    """A series is scored on its last quarter, which the net reaches by way of the rest."""
    if not spec.task.csv:
        episodes = Episodes(spec.task, spec.file)
        return episodes.score(model, spec.score, quick=quick, at_random=at_random)
    log, ahead = read_log(spec.task, spec.file, ()), spec.task.ahead or 0
    aims, start = series.aims(log, ahead), log.split - ahead
    outputs = model.run_reals(series.samples(model, log)[: len(aims)])
    return 0.0 if at_random else series.r_squared(outputs[start:], aims[start:])


@contextmanager
def fitness(spec: DynamicNetSpec, model: Backend) -> Iterator[Callable[[], tuple[float, int]]]:
    """A function that tries `model`, and returns its fitness and its steps.

    Every call meets the same episodes or rows, and none that `score` uses.
    """
    if spec.task.csv:
        log, ahead = read_log(spec.task, spec.file, ()), spec.task.ahead or 0
        aims = series.aims(log, ahead)[: log.split - ahead]
        codes = model.encode(series.samples(model, log)[: len(aims)])
        yield lambda: (series.r_squared(model.decode(model.run(codes)), aims), len(aims))
        return
    first = int(np.random.default_rng(spec.seed).integers(2 * SCORE_SEED, 1 << 30))
    seeds = range(first, first + spec.evolve.episodes)
    with Episodes(spec.task, spec.file).player(model, spec.score, seeds, quick=True) as play:
        yield play
