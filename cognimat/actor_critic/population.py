"""Independent learners on one chip, which differ in their seeds and their step sizes."""

from cognimat.errors import InputError
from cognimat.spec import cart_pole
from cognimat.spec.actor_critic.schema import ActorCriticSpec
from cognimat.spec.refusals import one_for_each

#: With this delay and as many slots, a pipelined learner and its plants never have to wait.
FULL_RATE = 32


def resolve_speed(spec: ActorCriticSpec) -> ActorCriticSpec:
    """A population implies the plants on the chip, and those imply the pipeline."""
    if spec.population:
        written, spec = spec.written, spec.defaulting({"hardware.source": "plants"})
        if spec.hardware.source != "plants":
            raise InputError('must be "plants" for a [population]', key="hardware.source")
        if spec.task.gym != cart_pole.TASK:
            raise InputError(
                f'needs the plants on the chip, which are task.gym = "{cart_pole.TASK}"; for '
                "another task, use `cognimat sweep`",
                key="population",
            )
        assert spec.population
        size, varied = spec.population.size, spec.population.varied()
        spec = one_for_each(spec, size, "learners", *(f"population.{key}" for key in varied))
        # The learners share their formats, which must be fine enough for the least of each.
        least = {key: min(filter(None, values), default=0.0) for key, values in varied.items()}
        spec = spec.defaulting(least)
        for key in sorted(written & least.keys()):
            if spec.keys()[key] != least[key]:
                raise InputError(f"has no effect beside population.{key}; change that", key=key)
    if spec.hardware.source == "plants":
        spec = spec.defaulting({"hardware.pipelined": True, "traces.slots": FULL_RATE})
    if spec.hardware.pipelined:
        spec = spec.defaulting({"traces.delay": FULL_RATE})
        if not spec.traces.delay:
            raise InputError(
                f"must be at least 1 in a pipelined learner, and {FULL_RATE} for its full rate",
                key="traces.delay",
            )
    return spec


def learners_of(spec: ActorCriticSpec) -> list[ActorCriticSpec]:
    """Each as a spec of its own. Without a population, that is `spec`."""
    if not spec.population:
        return [spec]
    keys = spec.given()
    del keys["population"]
    alone = spec.parse(keys, spec.file)
    try:
        return [alone.changed(spec.population.settings(n)) for n in range(spec.population.size)]
    except InputError as error:
        error.key = f"population.{error.key}"
        raise
