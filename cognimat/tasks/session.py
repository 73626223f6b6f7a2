"""A cog in a closed loop with a task, which can stop after any step and go on later."""

import hashlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cognimat.golden.cog import DONE, Backend, Wiring, react
from cognimat.golden.generator import draw
from cognimat.golden.jit import Numbers, bound, c_function, call, entry, inline, rarely, ready
from cognimat.golden.ports import Converter
from cognimat.golden.specialise import assume
from cognimat.spec.state import generator
from cognimat.tasks.environment import guarded
from cognimat.tasks.samples import FIRST, REWARD, TERMINATED, TRUNCATED
from cognimat.tasks.twins import RESET_DRAWS, Twin
from cognimat.tasks.worlds import World

log = logging.getLogger(__name__)

#: An episode with more steps than this is not kept for replay, so memory stays bounded.
MAX_REPLAY = 1_000_000

# The entries of a session's tally.
EPISODES, RETURNS, REWARDS, RETURN_SO_FAR, _AGE = range(5)


class Outcome(NamedTuple):
    """What a stretch of steps brought."""

    episodes: int  #: How many ended,
    returns: float  #: and the sum of their returns.
    rewards: float
    samples: Numbers  #: The codes that the cog took, if they were asked for.


class Session(ABC):
    def __init__(self, cog: Backend) -> None:
        self.cog = cog
        self._tally = np.zeros(5)

    def advance(self, steps: int, *, record: bool = False) -> Outcome:
        """Take `steps` steps of the task. Each episode's start costs one more sample."""
        codes = self.cog.wiring.sample.codes
        recording = np.empty((2 * steps * record, len(codes)), codes.dtype)
        self._tally[:RETURN_SO_FAR] = 0
        count = self._advance(steps, recording)
        episodes, returns, rewards = self._tally[:RETURN_SO_FAR].tolist()
        return Outcome(int(episodes), returns, rewards, recording[:count])

    @abstractmethod
    def _advance(self, steps: int, recording: Numbers) -> int: ...

    @abstractmethod
    def save(self) -> dict[str, Numbers]:
        """What a checkpoint needs for `restore`."""

    @abstractmethod
    def restore(self, saved: dict[str, Numbers]) -> None: ...


class _Plant(NamedTuple):
    reset: int
    step: int
    time_limit: int
    state: Numbers
    action: Numbers
    generator: Numbers
    uniform: Numbers
    tally: Numbers
    starts: Numbers  #: If it has rows, the draws of each episode, and no more episodes than that.
    seen: Numbers  #: If it has entries, the elements of `out` that the cog gets.
    out: Numbers


@inline
def record(sample: Converter, recording: Numbers, count: int) -> None:
    """Keep the sample in row `count`, if there is one."""
    if count < len(recording):
        for i in range(len(sample.codes)):
            recording[count, i] = sample.codes[i]


@entry
def _close_loop(cog: Wiring, plant: _Plant, steps: int, recording: Numbers) -> tuple[int, int]:
    cog = assume(cog, cog.constants)
    sample, tally, count = cog.sample.reals, plant.tally, 0
    state, out = plant.state.ctypes.data, plant.out.ctypes.data
    while steps:
        first = tally[_AGE] == 0
        terminated = False
        if rarely(first):
            episode = int(tally[EPISODES])
            if 0 < len(plant.starts) <= episode:
                break
            for i in range(len(plant.uniform)):
                drawn = (draw(plant.generator, 0) >> np.uint64(11)) * 2.0**-53
                plant.uniform[i] = plant.starts[episode, i] if len(plant.starts) else drawn
            call(plant.reset, state, plant.uniform.ctypes.data, out)
            plant.out[-1] = 0
        else:
            terminated = call(plant.step, state, plant.action.ctypes.data, out) != 0
            steps -= 1
        for i in range(len(plant.seen)):
            sample[i] = plant.out[plant.seen[i]]
        truncated = tally[_AGE] == plant.time_limit
        sample[FIRST], sample[TERMINATED], sample[TRUNCATED] = first, terminated, truncated

        status = react(cog)
        if status != DONE:
            return status, count
        plant.action[0] = cog.result.reals[0]
        record(cog.sample, recording, count)
        count += 1

        tally[_AGE] += 1
        tally[REWARDS] += sample[REWARD]
        tally[RETURN_SO_FAR] += sample[REWARD]
        if rarely(terminated or truncated):
            tally[EPISODES] += 1
            tally[RETURNS] += tally[RETURN_SO_FAR]
            tally[RETURN_SO_FAR] = tally[_AGE] = 0
    return DONE, count


class TwinSession(Session):
    def __init__(
        self, cog: Backend, twin: Twin, seed: int, observe: list[int] | None = None
    ) -> None:
        super().__init__(cog)
        # Where the cog sees everything, the twin writes straight into its sample.
        out = np.zeros(twin.observations + 1) if observe else cog.wiring.sample.reals[: REWARD + 1]
        self._plant = _Plant(
            c_function(twin.reset).address,
            c_function(twin.step).address,
            twin.time_limit,
            np.array(twin.initial, float),
            np.zeros(1),
            np.array(generator("task", seed).initial),
            np.zeros(RESET_DRAWS),
            self._tally,
            np.zeros((0, RESET_DRAWS)),
            np.array([*observe, twin.observations] if observe else [], np.uint32),
            out,
        )
        arguments = cog.wiring, self._plant, 0, cog.wiring.sample.codes[None]
        self._loop = bound(_close_loop, *arguments, vectorised=cog.vectorised)

    def _advance(self, steps: int, recording: Numbers) -> int:
        status, count = self._loop(self.cog.wiring, self._plant, steps, recording)
        if status != DONE:
            raise self.cog.fail(status)
        return int(count)

    def player(self, starts: Numbers) -> Callable[[], tuple[float, int]]:
        """It plays an episode from each row of draws, and returns their rewards and their steps."""
        plant, nothing = self._plant._replace(starts=starts), self.cog.wiring.sample.codes[None][:0]
        loop = ready(
            _close_loop, self.cog.wiring, plant, -1, nothing, vectorised=self.cog.vectorised
        )

        def play() -> tuple[float, int]:
            self._tally.fill(0)
            status, count = loop()
            if status != DONE:
                raise self.cog.fail(status)
            return self._tally.item(REWARDS), count - len(starts)

        return play

    def save(self) -> dict[str, Numbers]:
        names = ("state", "action", "generator", "tally")
        return {name: getattr(self._plant, name).copy() for name in names}

    def restore(self, saved: dict[str, Numbers]) -> None:
        for name, array in saved.items():
            getattr(self._plant, name)[...] = array


class WorldSession(Session):
    """Each episode has a seed of its own, so that its actions so far are enough to rebuild it."""

    def __init__(self, world: World, seed: int) -> None:
        super().__init__(world.cog)
        self._world, self._seed, self._react = world, seed, world.cog.react
        self._sample, self._result = world.cog.wiring.sample.reals, world.cog.wiring.result.reals
        self._episode = 0
        self._results: list[bytes] = []  # of this episode: the last is still to be acted on

    def _reset(self) -> None:
        digest = hashlib.sha256(f"{self._seed}/episode/{self._episode}".encode()).digest()
        self._world.reset(int.from_bytes(digest[:4]) >> 1)

    def _advance(self, steps: int, recording: Numbers) -> int:
        results, step, count = self._results, self._world.step, 0
        episodes, returns, rewards, so_far, age = self._tally.tolist()
        with guarded(self._world.task):
            while steps:
                if age:
                    (reward, ended), steps = step(), steps - 1
                else:
                    self._episode, reward, ended = self._episode + 1, 0.0, False
                    results.clear()
                    self._reset()
                if (status := self._react()) != DONE:
                    raise self.cog.fail(status)
                if count < len(recording):
                    recording[count] = self.cog.wiring.sample.codes
                if age < MAX_REPLAY:
                    results.append(self._result.tobytes())
                count, age, rewards, so_far = count + 1, age + 1, rewards + reward, so_far + reward
                if ended:
                    episodes, returns, so_far, age = episodes + 1, returns + so_far, 0, 0
        self._tally[:] = episodes, returns, rewards, so_far, age
        return count

    def save(self) -> dict[str, Numbers]:
        results = self._results if len(self._results) == self._tally[_AGE] else []
        return {
            "episode": np.array([self._episode]),
            "results": np.frombuffer(b"".join(results)).reshape(-1, len(self._result)),
            "sample": self._sample.copy(),
            "tally": self._tally.copy(),
        }

    def restore(self, saved: dict[str, Numbers]) -> None:
        self._episode = int(saved["episode"][0])
        self._tally[:] = saved["tally"]
        if self._tally[_AGE] and not self._replay(saved):
            log.warning("The saved episode cannot be replayed, so a new episode starts.")
            self._tally[:] = 0

    def _replay(self, saved: dict[str, Numbers]) -> bool:
        if len(saved["results"]) != self._tally[_AGE]:
            return False
        self._sample[:] = saved["sample"]  # a member of a team that rests keeps its last sample
        with guarded(self._world.task):
            self._reset()
            for result in saved["results"][:-1]:
                self._result[:] = result
                if self._world.step()[1]:
                    return False
        self._result[:] = saved["results"][-1]
        self._results[:] = [result.tobytes() for result in saved["results"]]
        return np.array_equal(self._sample, saved["sample"])
