"""An actor–critic's sample and result, in the terms of Gymnasium and PettingZoo."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from cognimat.errors import InputError, suggest
from cognimat.golden.cog import Backend
from cognimat.golden.jit import Numbers
from cognimat.spec.task import Space, Task

#: The last columns of a sample.
REWARD, FIRST, TERMINATED, TRUNCATED, SLOT = range(-5, 0)
#: Among the value system's rewards, this name stands for the task's own.
OWN_REWARD = "reward"


class SampleView:
    """Windows on the buffers that `Backend.react` works on. `channels` name further rewards."""

    def __init__(
        self, sample: Numbers, result: Numbers, task: Task, channels: Sequence[str]
    ) -> None:
        self._observation, self._cells = _shaped(sample, task.inputs), sample.data
        self._shape, self._scalars = (
            self._observation.shape,
            (int, np.int64) * (task.inputs.size == 1),
        )
        self._own = task.reward or OWN_REWARD
        self._channels = list(enumerate(channels, task.inputs.size))
        self._mask = sample[task.inputs.size + len(channels) : REWARD]
        self._informed = bool(channels or task.mask)
        #: Gives the action as the task takes it or, from a predictor, the prediction.
        self.answer = (
            _action_reader(task.actions, result) if task.actions else lambda: result.item(-1)
        )

    def fill(
        self,
        observation: Any,
        reward: Any,
        first: Any,
        terminated: Any,
        truncated: Any,
        info: Any,
        slot: int,
    ) -> None:
        cells: Any = self._cells
        try:
            if (
                getattr(observation, "shape", 0) == self._shape
                or type(observation) in self._scalars
            ):
                self._observation[...] = observation
            else:  # assignment alone would spread one number over all the inputs
                self._observation[...] = np.reshape(np.asarray(observation, float), self._shape)
        except (TypeError, ValueError):
            raise InputError(
                f"expected {self._observation.size} numbers, got {observation!r:.80}",
                key="observation",
            ) from None
        try:
            cells[REWARD], cells[FIRST], cells[SLOT] = reward, first, slot
            cells[TERMINATED], cells[TRUNCATED] = terminated, truncated
        except (TypeError, ValueError):
            raise InputError(
                f"expected a number and two flags, got {(reward, terminated, truncated)!r:.80}",
                key="reward, terminated, truncated",
            ) from None
        if self._informed:
            for column, name in self._channels:
                cells[column] = 0 if first else channel_reward(name, self._own, reward, info)
            if len(self._mask):
                self._mask[:] = action_mask(
                    info, len(self._mask), needed=not (terminated or truncated)
                )


def channel_reward(name: str, own: str, reward: Any, info: Any) -> float:
    try:
        return float(reward if name == own else info[name])
    except (KeyError, TypeError, ValueError):
        known = [own, *map(str, info)] if isinstance(info, Mapping) else [own]
        raise InputError(
            f"the step's `info` has no number under '{name}'; {suggest(name, set(known) - {name})}",
            key="values.rewards",
        ) from None


def action_mask(info: Any, size: int, *, needed: bool = True) -> Any:
    mask: Any = info.get("action_mask") if isinstance(info, Mapping) else None
    if mask is None and not needed:
        return 0
    if np.shape(mask) != (size,):
        raise InputError(
            f"needs {size} flags in info['action_mask'] at every step, got {mask!r:.60}; pass "
            "`info` on, or set this key to false",
            key="task.mask",
        )
    return np.not_equal(mask, 0)


def single_view(cog: Backend, task: Task, channels: Sequence[str]) -> SampleView:
    return SampleView(cog.wiring.sample.reals, cog.wiring.result.reals, task, channels)


class TeamView:
    """The same for a team, with a dictionary by agent in the place of each value."""

    def __init__(self, cog: Backend, task: Task, channels: Sequence[str]) -> None:
        names = task.members or []
        samples, results = (
            p.reals.reshape(len(names), -1) for p in (cog.wiring.sample, cog.wiring.result)
        )
        self._absent = samples[:, -1]
        self._views = {
            name: (i, SampleView(samples[i, :-1], results[i], task, channels))
            for i, name in enumerate(names)
        }
        self.playing: list[Any] = []  #: Those whose episode goes on.

    def fill(
        self, observations: Any, rewards: Any, terminations: Any, truncations: Any, infos: Any
    ) -> None:
        """An agent that was not playing starts an episode, and one that is left out rests."""
        self._absent[:], playing = 1, []
        for agent, observation in observations.items():
            if str(agent) not in self._views:
                raise InputError(
                    f"is not in the team; {suggest(str(agent), self._views)}", key=str(agent)
                )
            index, view = self._views[str(agent)]
            first, ends = (
                agent not in self.playing,
                (terminations.get(agent, False), truncations.get(agent, False)),
            )
            view.fill(
                observation, 0.0 if first else rewards.get(agent), first, *ends, infos.get(agent), 0
            )
            self._absent[index] = 0
            playing += [agent] * (not any(ends))
        self.playing = playing

    def answer(self) -> dict[Any, Any]:
        return {agent: self._views[str(agent)][1].answer() for agent in self.playing}


def _shaped(values: Numbers, space: Space) -> Numbers:
    return values[: space.size].reshape(space.size if space.shape is None else space.shape)


def _action_reader(space: Space, values: Numbers) -> Callable[[], Any]:
    if space.discrete:
        item = values.item
        return lambda: int(item(0))
    view = _shaped(values, space)
    if space.binary:
        return lambda: view.astype(np.int8)
    bounds = np.reshape(space.bounds, (2, *view.shape))
    if (bounds.astype(np.float32) == bounds).all():
        return lambda: view.astype(np.float32)
    return lambda: view.clip(*bounds)
