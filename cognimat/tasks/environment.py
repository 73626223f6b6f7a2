"""Gymnasium environments: making one, reading its spaces, and measuring it."""

import math
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from cognimat.errors import CognimatError, InputError
from cognimat.spec.schema import MAX_INPUTS, Score, Task

Env = gymnasium.Env[Any, Any]

_PROBE_STEPS = 4_000
_PROBE_STEPS_UNTIL_REWARDED = 200_000
_PROBED_REWARDS = 10
#: Scoring starts its episodes from here, whatever the learner's seed, so that scores are paired.
_SCORE_SEED = 1_000_000


@contextmanager
def guarded(task: Task) -> Iterator[None]:
    """Report an exception of the user's environment as bad input, with where it was raised."""
    try:
        yield
    except CognimatError:
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        ours = isinstance(error, gymnasium.error.Error | ImportError)
        where = "" if ours else f" ({Path(frame.filename).name}, line {frame.lineno})"
        raise InputError(
            f"{task.gym} raised {type(error).__name__}{where}: {error}; check the id, "
            "task.options and the environment's code",
            key="task.gym",
        ) from error


@contextmanager
def opened(task: Task, spec_file: Path | None) -> Iterator[Env]:
    """The task's environment. The module of a ``module:id`` is sought beside the spec first."""
    if task.gym is None:
        raise InputError('this needs a task to run; name one, like "CartPole-v1"', key="task.gym")
    beside = [str(spec_file.absolute().parent)] if spec_file and ":" in task.gym else []
    sys.path[:0] = beside
    try:
        with guarded(task):
            env = gymnasium.make(task.gym, disable_env_checker=True, **task.options)
    finally:
        for folder in beside:
            sys.path.remove(folder)
    with env:
        yield env


def describe(space: gymnasium.Space[Any], *, actions: bool) -> dict[str, Any]:
    """A Gymnasium space as the keys of `Space`."""
    key = "task.actions" if actions else "task.inputs"
    shape = list(space.shape or ())
    if math.prod(shape) > MAX_INPUTS:
        raise InputError(
            f"the space has {math.prod(shape):,} elements, and the limit is {MAX_INPUTS}; "
            "wrap the environment so that it gives fewer",
            key=key,
        )
    shaped = {} if len(shape) == 1 else {"shape": shape}
    if isinstance(space, spaces.Discrete):
        return {"discrete": [int(space.n)], "start": [int(space.start)]}
    if isinstance(space, spaces.MultiBinary):
        return {"binary": math.prod(shape), **shaped}
    if isinstance(space, spaces.Box) and not (actions and space.dtype.kind != "f"):
        low, high = (np.ravel(bound).astype(float).tolist() for bound in (space.low, space.high))
        return {"low": low, "high": high, **shaped}
    if not actions:
        if isinstance(space, spaces.MultiDiscrete):
            return {"discrete": space.nvec.ravel().tolist(), "start": space.start.ravel().tolist()}
        if isinstance(space, spaces.Tuple):
            parts = [part for part in space if isinstance(part, spaces.Discrete)]
            if len(parts) == len(space):
                counts, starts = [int(p.n) for p in parts], [int(p.start) for p in parts]
                return {"discrete": counts, "start": starts}
    supported = "a Box of floats" if actions else "Box, MultiDiscrete or a Tuple of Discrete"
    raise InputError(
        f"the space {space!s:.80} is not supported; wrap the environment so that it has "
        f"Discrete, MultiBinary, {supported}",
        key=key,
    )


@dataclass(frozen=True)
class Probe:
    """What a random policy meets."""

    observations: Any
    rewards: Any
    longest_episode: int
    ends: bool


def probe(env: Env) -> Probe:
    """Play at random, for longer where rewards are rare. No seed of a spec affects it."""
    observations, rewards = [], []
    length = longest = ends = rewarded = 0
    env.action_space.seed(0)
    env.reset(seed=0)
    for step in range(_PROBE_STEPS_UNTIL_REWARDED):
        observation, reward, terminated, truncated, _ = env.step(env.action_space.sample())
        rewards.append(float(reward))
        rewarded += reward != 0
        length += 1
        longest = max(longest, length)
        if terminated or truncated:
            env.reset()
            length, ends = 0, ends + 1
        if step < _PROBE_STEPS:
            observations.append(np.array(observation, float).ravel())
        elif rewarded >= _PROBED_REWARDS:
            break
    for name, values in (("a reward", rewards), ("an observation", observations)):
        if not np.isfinite(values).all():
            raise InputError(
                f"gave {name} that is not finite; mend the environment", key="task.gym"
            )
    return Probe(np.array(observations), np.array(rewards), longest, ends > 0)


def score(env: Env, policy: Callable[[Any], Any], rule: Score) -> float:
    """The mean return of the episodes, or for a continuing task the reward per step."""
    total, steps = 0.0, 0
    for episode in range(rule.episodes):
        observation, _ = env.reset(seed=_SCORE_SEED + episode)
        for _ in range(rule.step_cap):
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            total += float(reward)
            steps += 1
            if terminated or truncated:
                break
    return total / (steps if rule.per_step else rule.episodes)
