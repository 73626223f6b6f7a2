"""Turning a user's dynamic-net spec into one with every key filled in."""

from typing import Any

from cognimat.boards.catalogue import find_board
from cognimat.dynamic_net.resolve_net import resolve_net
from cognimat.errors import InputError
from cognimat.spec.dynamic_net.design import NetDesign
from cognimat.spec.dynamic_net.schema import DynamicNetSpec
from cognimat.spec.refusals import refuse_keys
from cognimat.spec.task import check_actions

_OF_LEARNERS = ("pettingzoo", "members", "reward", "reward_scale", "reward_level", "mask")


def design_of(spec: DynamicNetSpec) -> NetDesign:
    lanes = spec.hardware.lanes
    return NetDesign(spec.net, spec.numbers, spec.task.actions, seed=spec.seed, lanes=lanes)


def resolve(spec: DynamicNetSpec) -> DynamicNetSpec:
    task, seen = spec.task, None
    refuse_keys(spec, "for a dynamic net", *(f"task.{key}" for key in _OF_LEARNERS))
    task.check()
    if spec.score.policy != "greedy":
        raise InputError("a net draws no actions; leave it out", key="score.policy")
    if task.csv:
        spec = _measure_log(spec)
    else:
        refuse_keys(spec, "without a log", "task.ahead", "net.reservoir")
        if task.source:
            spec, seen = _measure_environment(spec)
    actions = spec.task.actions
    check_actions(actions)
    choices = actions.discrete[0] if actions and actions.discrete else 0
    outputs = choices if choices > 2 else actions.size if actions else None
    spec = resolve_net(spec, spec.task.inputs, outputs, "numbers", seen)
    plain = {
        "task.steps": 100_000,
        "score.step_cap": 1000,
        "score.per_step": False,
        "hardware.lanes": find_board(spec.hardware.board).lanes,
        "evolve.evaluations": 10_000 if task.gym else 5_000,
        "evolve.episodes": 5 if task.gym else 1,
        "evolve.coefficients": ["k2", "k5", "threshold"],
        "evolve.structure": ["synapses", "activations", "neurons"],
        "evolve.max_neurons": min(spec.net.neurons + 4, 4096),
    }
    if spec.net.reservoir is not None:
        plain["evolve.evaluations"] = 0
    spec = spec.defaulting(plain)
    spec.evolve.check()
    spec = spec.parse(spec.everything(), spec.file)
    design_of(spec)
    return _draw_reservoir(spec) if spec.undrawn else spec


def _draw_reservoir(spec: DynamicNetSpec) -> DynamicNetSpec:
    from cognimat.dynamic_net.reservoir import with_reservoir

    refuse_keys(spec, "for a reservoir, in which all feed all", "net.sources")
    if spec.net.neurons == spec.net.outputs:
        raise InputError("leaves no neuron for the reservoir; raise it", key="net.neurons")
    return with_reservoir(spec)


def _measure_environment(spec: DynamicNetSpec) -> tuple[DynamicNetSpec, Any]:
    from cognimat.tasks import environment

    task = spec.task
    with environment.opened(task, spec.file) as env, environment.guarded(task):
        spec = spec.changed(environment.spaces_of(env, task))
        check_actions(spec.task.actions)
        met = environment.probe(env, (), masks=False)
    spec = spec.defaulting(environment.score_defaults(task, spec.score, spec.file, met))
    if task.plant == "double-pole" and not spec.score.per_step:  # nothing beats lasting to the end
        spec = spec.defaulting({"evolve.target": float(spec.score.step_cap)})
    return spec, met.observations


def _measure_log(spec: DynamicNetSpec) -> DynamicNetSpec:
    """From the rows that are for learning only, so that nothing of the last quarter leaks."""
    from cognimat.tasks.log import read_log, typical
    from cognimat.tasks.series import check_series

    task = (spec := spec.defaulting({"task.ahead": 1})).task
    given = spec.keys()
    idle = {"score.episodes": 100, "score.per_step": False, "evolve.episodes": 1}
    for key in given:
        if idle.get(key, given[key]) != given[key] or ".options." in key:
            raise InputError("has no meaning for a log; leave it out", key=key)
    log = read_log(task, spec.file, ())
    check_series(log, task.ahead or 0, task.target or [])
    found: dict[str, Any] = {"net.activation": "ramp"}
    if spec.net.reservoir is not None:  # it must forget, and state memory does not
        found = {"net.activation": "tanh", "net.neuron": "leaky"}
    # Both come to about ±¼, where no activation function bends much.
    for space, columns in (("inputs", log.inputs), ("actions", log.rewards)):
        centre, deviation = typical(columns[: log.split])
        found[f"task.{space}.low"] = (centre - 4 * deviation).tolist()
        found[f"task.{space}.high"] = (centre + 4 * deviation).tolist()
    spec = spec.defaulting(found)
    if spec.task.actions.size != log.rewards.shape[1] or spec.task.actions.levels:
        raise InputError(
            "give `low` and `high` for each target, or leave it out", key="task.actions"
        )
    return spec
