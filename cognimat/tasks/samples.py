"""An actor–critic's sample and result, as Gymnasium's observations and actions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cognimat.errors import InputError
from cognimat.golden.cog import Backend
from cognimat.golden.jit import Numbers
from cognimat.spec.schema import Space, Task

#: The last columns of a sample.
REWARD, FIRST, TERMINATED, TRUNCATED, SLOT = range(-5, 0)


class SampleView:
    """Windows on the buffers that `Backend.react` works on."""

    def __init__(self, cog: Backend, task: Task) -> None:
        sample, self.result = cog.wiring.sample.reals, cog.wiring.result.reals
        self.observation = _shaped(sample, task.inputs)
        self.value = self.result[-1:].reshape(())
        self.action = _action_reader(task.actions, self.result)
        self._shape, self._cells = self.observation.shape, sample.data
        self._scalars = (int, np.int64) if task.inputs.size == 1 else ()

    def fill(
        self, observation: Any, reward: Any, first: Any, terminated: Any, truncated: Any, slot: int
    ) -> None:
        cells: Any = self._cells
        try:
            if (
                getattr(observation, "shape", 0) == self._shape
                or type(observation) in self._scalars
            ):
                self.observation[...] = observation
            else:  # assignment alone would spread one number over all the inputs
                self.observation[...] = np.reshape(np.asarray(observation, float), self._shape)
        except (TypeError, ValueError):
            raise InputError(
                f"expected {self.observation.size} numbers, got {observation!r:.80}",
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


def _shaped(values: Numbers, space: Space) -> Numbers:
    return values[: space.size].reshape(space.size if space.shape is None else space.shape)


def _action_reader(space: Space, values: Numbers) -> Callable[[], Any]:
    if space.discrete:
        item = values.item
        return lambda: int(item(0))
    view, dtype = _shaped(values, space), np.int8 if space.binary else np.float32
    return lambda: view.astype(dtype)
