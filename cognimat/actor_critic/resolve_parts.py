"""Which parts a learner has: its kind of actor, its goals, and the trace store that they need."""

from collections.abc import Sequence

from cognimat.errors import InputError, suggest
from cognimat.spec.actor_critic.schema import MAX_UNITS, ActorCriticSpec
from cognimat.spec.refusals import refuse_keys


def resolve_actor(spec: ActorCriticSpec) -> ActorCriticSpec:
    space, actor = spec.task.actions, spec.actor
    of_units = [
        f"actor.{key}" for key in ("alpha", "lambda", "decoder", "units", "eligibility", "goal")
    ]
    _check_goals(spec)
    if spec.task.mask and not (space and space.discrete and space.discrete[0] <= MAX_UNITS):
        raise InputError(
            f"a mask, such as info['action_mask'], can cover {MAX_UNITS} discrete actions at most; "
            "set this key to false to do without it",
            key="task.mask",
        )
    if space is None:
        if actor.rule != "bernoulli" or spec.meta:
            raise InputError("[actor] and [meta] need actions; declare them", key="task.actions")
        refuse_keys(spec, "with no actions", *of_units, "actor.epsilon")
        return spec
    if actor.rule == "bernoulli":
        refuse_keys(spec, 'unless actor.rule is "sarsa" or "q"', "actor.epsilon")
        return _resolve_units(
            spec.defaulting({"actor.lambda": 0.88, "actor.eligibility": "gradient"})
        )
    if not space.discrete or space.discrete[0] > MAX_UNITS or spec.meta:
        raise InputError(
            f'needs up to {MAX_UNITS} discrete actions and no [meta]; use "bernoulli"',
            key="actor.rule",
        )
    refuse_keys(spec, "for action values, which learn by [critic]", *of_units)
    return spec.defaulting({"actor.epsilon": 0.1})


def _check_goals(spec: ActorCriticSpec) -> None:
    goal, needs = spec.actor.goal, spec.needs
    if spec.meta and len(needs) < 2:
        raise InputError("needs goals to choose from; name two or more", key="values.rewards")
    if spec.meta:
        refuse_keys(spec, "where [meta] chooses the goal", "actor.goal")
    if goal and goal not in needs:
        remedy = suggest(goal, needs) if needs else "add it there"
        raise InputError(f"'{goal}' is not in values.rewards; {remedy}", key="actor.goal")


def _resolve_units(spec: ActorCriticSpec) -> ActorCriticSpec:
    space = spec.task.actions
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


def resolve_store(spec: ActorCriticSpec) -> ActorCriticSpec:
    """Sparse wherever it will do, since its cost does not grow with the features."""
    dense_only = {
        "raw features": spec.features.encoder == "raw",
        "a predictor": spec.task.actions is None,
        "action values": spec.actor.rule != "bernoulli",
        "[values]": spec.values is not None,
        'the "lagged" director': spec.critic.director == "lagged",
        "replacing traces": spec.traces.kind == "replacing",
        "decay by shifts": spec.traces.decay == "shift",
    }
    needed = [part for part, present in dense_only.items() if present]
    sparse_only = {  # each implies the next
        "population": spec.population,
        "hardware.source": spec.hardware.source == "plants",
        "hardware.pipelined": spec.hardware.pipelined,
    }
    for key, present in sparse_only.items():
        if present and (needed or spec.traces.store == "dense"):
            cause = f"which cannot hold {needed[0]}" if needed else 'and traces.store is "dense"'
            raise InputError(f"needs the sparse store, {cause}; leave one of them out", key=key)
    spec = spec.defaulting({"traces.store": "dense" if needed else "sparse"})
    if spec.traces.store == "sparse":
        if needed:
            raise InputError(f'cannot hold {needed[0]}; use "dense"', key="traces.store")
        return spec.defaulting({"traces.length": 8})
    refuse_keys(spec, "in the dense store", "hardware.pipelined")
    refuse_keys(spec, "in the dense store", "traces.length", "traces.delay")
    if spec.traces.slots > 1:
        raise InputError("the dense store has one slot; leave this key out", key="traces.slots")
    return spec
