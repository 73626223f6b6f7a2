"""Defaults that follow from the task: its spaces, and the scale of its inputs and rewards."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from cognimat.errors import InputError
from cognimat.spec.actor_critic.schema import ActorCriticSpec
from cognimat.spec.io.wiring import reward_size
from cognimat.spec.refusals import one_for_each, refuse_keys
from cognimat.spec.task import check_actions

log = logging.getLogger(__name__)

STEPS = 500_000
#: A logged value this many spreads from its column's centre is an outlier.
OUTLIER_SPREADS = 4
#: One unit asks for no fuel or for all, and the valve's rate limit then sums its choices, which
#: makes any such policy swing. So the boiler gets levels between, and a smooth, slow policy.
_PLANT_UNITS = {"boiler": 8}
_PLANT_LEARNERS = {
    "boiler": {
        "features.encoder": "raw",
        "actor.units": 16,
        "actor.alpha": 0.004,
        "actor.lambda": 0.97,
    }
}
#: A spec with any of these has chosen a learner of its own.
_STRUCTURE = ("features.", "traces.", "net.", "hardware.pipelined")


@dataclass(frozen=True)
class Seen:
    """Where each input lay, in the log or under a random policy."""

    centre: Any
    deviation: Any
    rows: Any  #: What it was at each step.
    at_bounds: Any = False  #: Whether it took no value but its two bounds, as a contact does.


def resolve_task(spec: ActorCriticSpec) -> tuple[ActorCriticSpec, Seen | None]:
    task = spec.task
    task.check()
    refuse_keys(spec, "for an actor–critic, which predicts `reward`", "task.target", "task.ahead")
    spec = _resolve_discounts(_suited_to_plant(spec))
    needs, seen = len(spec.needs), None
    plain = {"task.reward_scale": 1.0, "task.reward_level": 0.0, "critic.offset": 0.0}
    plain |= {
        "task.steps": STEPS,
        "task.mask": False,
        "score.step_cap": 1000,
        "score.per_step": False,
    }
    if needs:
        plain |= {"values.reward_scale": 1.0, "values.reward_level": 0.0, "values.offset": 0.0}
    if spec.io and task.inputs and not task.source:
        plain["task.reward_scale"] = reward_size(spec.io, task.inputs)
    unknown = plain.keys() - spec.keys() or task.inputs is None or spec.features.encoder is None
    if task.csv and (unknown or not task.inputs.low):
        spec, seen = _measure_log(spec)
    elif task.source and not task.csv and (unknown or task.actions is None):
        spec, seen = _measure_environment(spec)
    spec = spread_lists(spec.defaulting(plain), "reward_scale", "reward_level", "offset")
    check_actions(spec.task.actions)
    return spec, seen


def _suited_to_plant(spec: ActorCriticSpec) -> ActorCriticSpec:
    if (plant := spec.task.plant or "") not in _PLANT_LEARNERS:
        return spec
    chosen = any(key.startswith(_STRUCTURE) for key in spec.keys())  # noqa: SIM118
    usual = {} if chosen else _PLANT_LEARNERS[plant]
    return spec.defaulting({"actor.units": _PLANT_UNITS[plant], **usual})


def spread_lists(spec: ActorCriticSpec, *keys: str) -> ActorCriticSpec:
    """Give these lists of the value system an entry for each of its rewards."""
    return one_for_each(spec, len(spec.needs), "rewards", *(f"values.{key}" for key in keys))


def _resolve_discounts(spec: ActorCriticSpec) -> ActorCriticSpec:
    gamma = 0.9 if spec.task.csv else 0.99
    for name in ("critic", "values")[: 1 + bool(spec.values)]:
        director = getattr(spec, name).director
        averaged = director == "average-reward"
        spec = spec.defaulting({f"{name}.gamma": 1.0 if averaged else gamma})
        if director != "td":
            spec = spec.defaulting({f"{name}.lag": 1024 if averaged else 64})
        section = getattr(spec, name)
        if director == "td" and section.lag:
            raise InputError('the "td" director has none; leave it out', key=f"{name}.lag")
        if averaged and np.min(section.gamma) != 1:
            raise InputError("is 1 under this director; leave it out", key=f"{name}.gamma")
        if spec.task.csv and np.max(section.gamma) == 1:
            raise InputError("a log needs a discount below 1, such as 0.9", key=f"{name}.gamma")
        gamma = gamma if averaged else section.gamma
    return spread_lists(spec, "gamma")


def _by_critic(spec: ActorCriticSpec, columns: dict[str, list[float]]) -> dict[str, Any]:
    """Lists that start with the critic's entry, as keys of [task], [critic] and [values]."""
    keys: dict[str, Any] = {}
    for key, (own, *others) in columns.items():
        keys[f"critic.{key}" if key == "offset" else f"task.{key}"] = own
        keys |= {f"values.{key}": others} if spec.values else {}
    return keys


def _gammas(spec: ActorCriticSpec) -> list[float]:
    return [spec.critic.gamma, *(spec.values.gamma if spec.values else ())]


def _measure_environment(spec: ActorCriticSpec) -> tuple[ActorCriticSpec, Seen]:
    from cognimat.tasks import environment
    from cognimat.tasks.team import OneMember

    task = spec.task
    with environment.opened(task, spec.file) as made, environment.guarded(task):
        env = OneMember(made) if task.pettingzoo else made
        if task.pettingzoo:
            spec = spec.changed({"task.members": list(map(str, made.possible_agents))})
        spec = spec.changed(environment.spaces_of(env, task))
        check_actions(spec.task.actions)
        met = environment.probe(env, spec.needs, masks=task.mask is not False)
    scoring = environment.score_defaults(task, spec.score, spec.file, met)

    if task.mask and not met.masked:
        raise InputError(
            "the task gives no info['action_mask']; leave this key out", key="task.mask"
        )
    sections = [spec.critic, *[spec.channels for _ in spec.needs]]
    scales, offsets = [], []
    for rewards, gamma, section in zip(met.rewards.T, _gammas(spec), sections, strict=True):
        averaged = section.director == "average-reward"  # type: ignore[attr-defined]
        horizon = 1 / (1 - gamma) if gamma < 1 else 100 if averaged else met.longest_episode
        scales.append(_reward_scale(rewards, horizon))
        # A critic that starts too low praises whatever the actor happens to try first.
        hope = max(0.0, rewards.mean()) * min(horizon, 1.5 * met.longest_episode)
        offsets.append(0.0 if averaged else _short(round(hope / scales[-1]) * scales[-1]))
    if not met.rewards.any(axis=0).all() and task.reward_scale is None:
        log.warning(
            "A random policy met no reward, so rewards are taken to be about 1 in size. "
            "If they are not, set task.reward_scale."
        )
    found = _by_critic(spec, {"reward_scale": scales, "offset": offsets})
    found |= scoring | {"task.mask": met.masked}
    x, (low, high) = met.observations, spec.task.inputs.bounds
    return spec.defaulting(found), Seen(
        x.mean(axis=0), x.std(axis=0), x, ((x == low) | (x == high)).all(axis=0)
    )


def _reward_scale(rewards: Any, horizon: float) -> float:
    """A unit that makes a typical reward about 1, a rare one up to 16, and a return about 100."""
    if not rewards.any():
        return 1 / 16
    size = np.abs(rewards)
    # A trained policy may keep up what a random one manages only in its best stretch.
    best = np.convolve(rewards, np.full(16, 1 / 16), "valid").max()
    for_returns = max(size.mean(), best / 2) * max(1, horizon / 100)
    return _short(max(min(for_returns, 8 * np.median(size[size > 0])), size.max() / 16))


def _measure_log(spec: ActorCriticSpec) -> tuple[ActorCriticSpec, Seen]:
    """From the rows that are for learning only, so that nothing of the last quarter leaks."""
    from cognimat.tasks.log import read_log, typical

    if spec.task.actions or spec.task.options:
        raise InputError("a log takes no `actions` and no `options`; leave them out", key="task")
    logged = read_log(spec.task, spec.file, spec.needs)
    inputs, rewards = logged.inputs[: logged.split], logged.rewards[: logged.split]
    (centre, deviation), (level, size) = typical(inputs), typical(rewards)
    reach = 2 * OUTLIER_SPREADS * deviation
    if logged.gaps:
        log.warning("The log has %s gaps; each holds its column's last value.", f"{logged.gaps:,}")
    wild = np.argwhere(np.abs(logged.rewards - level) > 8 * OUTLIER_SPREADS * size)
    if len(wild):
        log.warning(
            "The log has %d far outliers among the values to predict: %s. If they are faults, "
            "empty those cells, or they will spoil the prediction.",
            len(wild),
            ", ".join(f"{logged.rewards[r, c]:g} on line {logged.lines[r]}" for r, c in wild[:5]),
        )

    horizons = 1 / (1 - np.array(_gammas(spec)))
    scales = np.maximum(size * horizons / 16, np.abs(rewards - level).max(axis=0) / 128)
    found = _by_critic(
        spec, {"reward_scale": [*map(_short, scales)], "reward_level": level.tolist()}
    )
    found["task.steps"] = max(STEPS, logged.split)
    low = np.maximum(inputs.min(axis=0), centre - reach)
    bounds = {
        "low": low,
        "high": np.minimum(inputs.max(axis=0), centre + reach).clip(low + deviation / 8),
    }
    spec = spec.changed({f"task.inputs.{end}": values.tolist() for end, values in bounds.items()})
    return spec.defaulting(found), Seen(centre, deviation, inputs)


def _short(value: float) -> float:
    return float(f"{value:.6g}")
