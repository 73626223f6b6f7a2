"""Defaults that follow from the task: its spaces, the scale of its rewards, and the decoder."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from cognimat.errors import InputError
from cognimat.spec.actor_critic.schema import MAX_UNITS, ActorCriticSpec
from cognimat.spec.schema import UNBOUNDED, Space

log = logging.getLogger(__name__)


def resolve_task(spec: ActorCriticSpec) -> tuple[ActorCriticSpec, Any]:
    """Fill in the spaces and the scale of rewards. Also returns how far each input spreads."""
    task, spread = spec.task, None
    found: dict[str, Any] = {
        "task.reward_scale": 1.0,
        "critic.offset": 0.0,
        "score.step_cap": 1000,
        "score.per_step": False,
    }
    if task.gym is None and None in (task.inputs, task.actions):
        raise InputError('give `gym = "an id"`, or declare `inputs` and `actions`', key="task")
    if task.gym and (None in (task.inputs, task.actions) or found.keys() - spec.keys()):
        from cognimat.tasks import environment

        with environment.opened(task, spec.file) as env, environment.guarded(task):
            for key, space in (("inputs", env.observation_space), ("actions", env.action_space)):
                described = environment.describe(space, actions=key == "actions")
                if getattr(task, key) is None:
                    spec = spec.changed({f"task.{key}": described})
                elif getattr(task, key).bounds != Space(**described).bounds:
                    raise InputError(
                        f"{task.gym} has {space}; leave this key out", key=f"task.{key}"
                    )
            _check_actions(spec.task.actions)
            seen = environment.probe(env)
            limit = env.spec and env.spec.max_episode_steps
        spread = seen.observations.std(axis=0)
        found |= _reward_defaults(seen.rewards, spec.critic.gamma, seen.longest_episode)
        found["score.step_cap"] = limit or (10_000 if seen.ends else 1000)
        found["score.per_step"] = not (seen.ends or limit)
    return spec.defaulting(found), spread


def _reward_defaults(rewards: Any, gamma: float, longest_episode: int) -> dict[str, float]:
    """A unit that makes a typical reward about 1, a rare one up to 16, and a return about 100."""
    if not rewards.any():
        log.warning(
            "A random policy met no reward, so rewards are taken to be about 1 in size. "
            "If they are not, set task.reward_scale."
        )
        return {"task.reward_scale": 1 / 16}
    horizon = 1 / (1 - gamma) if gamma < 1 else longest_episode
    size = np.abs(rewards)
    scale = max(size.mean() * max(1, horizon / 100), size.max() / 16)
    # A critic that starts too low praises whatever the actor happens to try first.
    hope = max(0.0, rewards.mean()) * min(horizon, 1.5 * longest_episode)
    return {"task.reward_scale": float(f"{scale:.6g}"), "critic.offset": _whole(hope, scale)}


def _whole(value: float, unit: float) -> float:
    return float(f"{round(value / unit) * unit:.6g}")


def _check_actions(space: Space) -> None:
    if len(space.discrete or ()) > 1 or space.discrete == [1]:
        raise InputError("`discrete` must be one number, of at least 2", key="task.actions")
    for d, (low, high) in enumerate(zip(*space.bounds, strict=True)):
        if not -UNBOUNDED < low <= high < UNBOUNDED:
            raise InputError(
                f"action {d} runs from {low:g} to {high:g}; give it finite bounds",
                key="task.actions",
            )


def resolve_actor(spec: ActorCriticSpec) -> ActorCriticSpec:
    space = spec.task.actions
    _check_actions(space)
    spec = spec.defaulting({"actor.decoder": "code" if space.discrete else "sum"})
    gaps = space.levels[0] - 1 if space.levels else 0
    if spec.actor.decoder == "code":
        if not space.discrete:
            raise InputError('"code" needs discrete actions; use "sum"', key="actor.decoder")
        allowed: Sequence[int] = [gaps.bit_length()]
    else:
        allowed = [n for n in range(1, MAX_UNITS + 1) if gaps % n == 0]
    spec = spec.defaulting({"actor.units": allowed[-1] if gaps else 1})
    if spec.actor.units not in allowed:
        choices = " or ".join(map(str, allowed))
        raise InputError(f"cannot be decoded into these actions; use {choices}", key="actor.units")
    if spec.actor.units * space.size > MAX_UNITS:
        raise InputError(
            f"these actions take {spec.actor.units * space.size} units, and the limit is "
            f"{MAX_UNITS}; use fewer units or fewer actions",
            key="actor.units",
        )
    return spec
