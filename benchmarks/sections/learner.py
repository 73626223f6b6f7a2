"""CartPole's learner with its plant, against C."""

from functools import partial

from cognimat.backends import open_backend
from cognimat.kinds import find_kind
from sections.measuring import compiled, example, race, rate

STEPS = 5_000_000


def c_rate(program):
    speed, mean_return = program(4 * STEPS)
    assert mean_return > 490, "a yardstick must learn"
    return speed


def model_rate(spec, backend, steps, *, specialise):
    with open_backend(spec, backend) as cog:
        if specialise:
            cog.specialise()
        with find_kind(spec.kind).session(spec, cog) as session:
            return rate(steps, lambda: session.advance(steps))


def run(options):
    spec = example("cartpole")
    race(
        options,
        "CartPole, learner and plant: steps",
        scalar_C=partial(c_rate, compiled("baseline.cpp")),
        vectorised_C=partial(c_rate, compiled("vector_baseline.cpp")),
        fixed=partial(model_rate, spec, "fixed", STEPS, specialise=True),
        fixed_in_a_short_run=partial(model_rate, spec, "fixed", STEPS, specialise=False),
        float=partial(model_rate, spec, "float", STEPS, specialise=True),
        rtl=partial(model_rate, spec, "rtl", STEPS // 100, specialise=False),
    )
