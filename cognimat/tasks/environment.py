"""Environments: making one, reading its spaces, and measuring it."""

import math
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from cognimat.errors import CognimatError, InputError
from cognimat.spec.schema import MAX_INPUTS
from cognimat.spec.task import Score, Space, Task
from cognimat.tasks.plants import PlantEnv, find_plant
from cognimat.tasks.samples import OWN_REWARD, action_mask, channel_reward

Env = gymnasium.Env[Any, Any]

_PROBE_STEPS = 4_000
_PROBE_STEPS_UNTIL_REWARDED = 200_000
_PROBED_REWARDS = 10


@contextmanager
def guarded(task: Task) -> Iterator[None]:
    """Report an exception of the user's environment as bad input, with where it was raised."""
    try:
        yield
    except CognimatError:
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        name = task.gym or task.plant or task.pettingzoo
        ours = isinstance(error, gymnasium.error.Error | ImportError)
        where = "" if ours else f" ({Path(frame.filename).name}, line {frame.lineno})"
        raise InputError(
            f"{name} raised {type(error).__name__}{where}: {error}; check "
            "the id, task.options and the environment's code",
            key=f"task.{task.source}",
        ) from error


@contextmanager
def opened(task: Task, spec_file: Path | None) -> Iterator[Any]:
    """The task's environment. A module that it names is sought beside the spec first."""
    placed = task.reads_files and (spec_file or task.folder)
    beside = [str(task.folder_for(spec_file).resolve())] if placed else []
    sys.path[:0] = beside
    try:
        with guarded(task):
            if task.pettingzoo:
                env = _make_team(task.pettingzoo, task.options)
            elif task.plant:
                env = PlantEnv(task.plant, **task.options)
            else:
                env = gymnasium.make(task.gym or "", disable_env_checker=True, **task.options)
    finally:
        for folder in beside:
            sys.path.remove(folder)
    with closing(env):
        yield _observing(env, task.observe) if task.observe else env


def _observing(env: Env, seen: list[int]) -> Env:
    space = env.observation_space
    if not isinstance(space, spaces.Box) or max(seen) >= space.low.size:
        raise InputError(
            f"must pick elements of a Box, counting from 0, and the task has {space!s:.80}",
            key="task.observe",
        )
    low, high = space.low.ravel()[seen], space.high.ravel()[seen]
    return gymnasium.wrappers.TransformObservation(
        env, lambda x: np.ravel(x)[seen], spaces.Box(low, high, dtype=low.dtype)
    )


def _make_team(name: str, options: dict[str, Any]) -> Any:
    """A spec is data, so it can call only a ParallelEnv class or a module's `parallel_env`."""
    from pettingzoo import ParallelEnv

    module, _, member = name.partition(":")
    make = getattr(import_module(module), member or "parallel_env", None)
    is_class = isinstance(make, type) and issubclass(make, ParallelEnv)
    if not (make and (is_class or member in ("", "parallel_env"))):
        raise InputError(
            'give "module" with a `parallel_env` function, or "module:Class" of a ParallelEnv',
            key="task.pettingzoo",
        )
    return make(**options)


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


def _time_limit(env: Any) -> int | None:
    return getattr(getattr(env, "spec", None), "max_episode_steps", None)


def spaces_of(env: Env, task: Task) -> dict[str, Any]:
    """The keys `task.inputs` and `task.actions`, where the spec leaves them out."""
    keys = {}
    for key, space in (("inputs", env.observation_space), ("actions", env.action_space)):
        described = describe(space, actions=key == "actions")
        if getattr(task, key) is None:
            keys[f"task.{key}"] = described
        elif getattr(task, key).bounds != Space(**described).bounds:
            raise InputError(f"the task has {space}; leave this key out", key=f"task.{key}")
    return keys


def score_defaults(task: Task, rule: Score, spec_file: Path | None, met: "Probe") -> dict[str, Any]:
    limit = met.time_limit
    if rule.options:  # they are checked now, and not after hours of learning
        try:
            with opened(rule.task(task), spec_file) as env:
                limit = _time_limit(env)
        except InputError as error:
            error.key = (error.key or "").replace("task.options", "score.options")
            raise
    return {
        "score.step_cap": limit or (10_000 if met.ends else 1000),
        "score.per_step": not (met.ends or limit),
        **(find_plant(task.plant).defaults if task.plant else {}),
    }


def random_action(space: Any, info: Any, masks: bool) -> Any:
    if masks and isinstance(space, spaces.Discrete) and "action_mask" in (info or ()):
        allowed = action_mask(info, int(space.n))
        return space.sample(allowed.astype(np.int8)) if allowed.any() else space.sample()
    return space.sample()


@dataclass(frozen=True)
class Probe:
    """What a random policy meets."""

    observations: Any
    rewards: Any  #: The task's own, and then each channel's.
    longest_episode: int
    ends: bool
    masked: bool
    time_limit: int | None


def probe(env: Env, channels: Sequence[str], *, masks: bool) -> Probe:
    """Play at random, for longer where rewards are rare. No seed of a spec affects it."""
    observations, rewards = [], []
    length = longest = ends = rewarded = 0
    env.action_space.seed(0)
    _, info = env.reset(seed=0)
    masks = masks and isinstance(env.action_space, spaces.Discrete) and "action_mask" in info
    for step in range(_PROBE_STEPS_UNTIL_REWARDED):
        action = random_action(env.action_space, info, masks)
        observation, reward, terminated, truncated, info = env.step(action)
        rewards.append(
            [channel_reward(n, OWN_REWARD, reward, info) for n in (OWN_REWARD, *channels)]
        )
        rewarded += reward != 0
        length += 1
        longest = max(longest, length)
        if terminated or truncated:
            _, info = env.reset()
            length, ends = 0, ends + 1
        if step < _PROBE_STEPS:
            observations.append(np.array(observation, float).ravel())
        elif rewarded >= _PROBED_REWARDS:
            break
    for name, values in (("a reward", rewards), ("an observation", observations)):
        if not np.isfinite(values).all():
            raise InputError(f"gave {name} that is not finite; mend the environment", key="task")
    return Probe(
        np.array(observations), np.array(rewards), longest, ends > 0, masks, _time_limit(env)
    )
