"""A cog with a task that has episodes: in compiled code where there is a twin, else in Python."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np

from cognimat.golden.cog import Backend
from cognimat.golden.jit import Numbers
from cognimat.spec.task import Score, Task
from cognimat.tasks import environment
from cognimat.tasks.plants import plant_twin
from cognimat.tasks.session import Session, TwinSession, WorldSession
from cognimat.tasks.twins import RESET_DRAWS, Twin, find_twin
from cognimat.tasks.worlds import GymWorld, TeamWorld, World


class Episodes:
    """`channels` name rewards beside the task's own, which no twin gives."""

    def __init__(self, task: Task, spec_file: Path | None, channels: Sequence[str] = ()) -> None:
        self._task, self._file, self._channels = task, spec_file, channels

    @contextmanager
    def session(self, cog: Backend, seed: int) -> Iterator[Session]:
        if twin := self._twin(self._task):
            yield TwinSession(cog, twin, seed, self._task.observe)
        else:
            with self._world(self._task, cog) as world:
                yield WorldSession(world, seed)

    def score(
        self, cog: Backend, rule: Score, *, quick: bool = False, at_random: bool = False
    ) -> float:
        """If `quick`, a Gymnasium task's twin may play the same episodes in its place."""
        scoring = Episodes(rule.task(self._task), self._file, self._channels)
        seeds = range(rule.seed, rule.seed + rule.episodes)
        with scoring.player(cog, rule, seeds, quick=quick, at_random=at_random) as play:
            return play()[0]

    @contextmanager
    def player(
        self, cog: Backend, rule: Score, seeds: range, *, quick: bool, at_random: bool = False
    ) -> Iterator[Callable[[], tuple[float, int]]]:
        """A function that plays these episodes, and returns their score and their steps."""
        task = self._task

        def scored(total: float, steps: int) -> tuple[float, int]:
            return total / (steps if rule.per_step else len(seeds)), steps

        if not at_random and (quick or task.plant) and (twin := self._twin(task)):
            limits = (twin.time_limit, rule.step_cap)  # to Gymnasium, −1 is no limit
            twin = twin._replace(time_limit=min(limit for limit in limits if limit > 0))
            play = TwinSession(cog, twin, 0, task.observe).player(_starts(seeds))
            yield lambda: scored(*play())
        else:
            with self._world(task, cog) as world, environment.guarded(task):
                yield lambda: scored(*world.play(seeds, rule.step_cap, at_random=at_random))

    def has_twin(self, rule: Score) -> bool:
        return bool(self._task.gym and self._twin(rule.task(self._task)))

    def _twin(self, task: Task) -> Twin | None:
        if self._channels:
            return None
        return (
            plant_twin(task.plant, task.options)
            if task.plant
            else find_twin(task.gym, task.options)
        )

    @contextmanager
    def _world(self, task: Task, cog: Backend) -> Iterator[World]:
        with environment.opened(task, self._file) as env:
            yield (TeamWorld if task.pettingzoo else GymWorld)(env, cog, task, self._channels)


@lru_cache(maxsize=4)
def _starts(seeds: range) -> Numbers:
    """The draws with which Gymnasium would start these episodes."""
    return np.array([np.random.default_rng(seed).random(RESET_DRAWS) for seed in seeds])
