"""Golden vectors: what the fixed model does with seeded corner cases, from power-on."""

import itertools
from dataclasses import dataclass

from cognimat.backends import Blueprint
from cognimat.golden.jit import Numbers
from cognimat.kinds import find_kind
from cognimat.spec.state import State

STEPS = 1000
_STRETCHES = 2


@dataclass(frozen=True)
class Vectors:
    #: Settings to write, the samples to take then, and the results that are due.
    stretches: list[tuple[State, Numbers, Numbers]]
    state: State  #: At the end, as far as the bus reaches.

    @property
    def steps(self) -> int:
        return sum(len(samples) for _, samples, _ in self.stretches)


def golden_vectors(blueprint: Blueprint, steps: int = STEPS) -> Vectors:
    """The first stretch writes no settings, so that it tests those of power-on."""
    model, table = blueprint.model(), blueprint.layout.state
    stretches: list[tuple[State, Numbers, Numbers]] = []
    stimulus = find_kind(blueprint.spec.kind).stimulus(blueprint.spec, -(-steps // _STRETCHES))
    for stretch in itertools.islice(stimulus, _STRETCHES):
        settings = {n: codes for n, codes in stretch.settings.items() if stretches and n in table}
        samples = stretch.samples[:steps]
        model.write(settings)
        stretches.append((settings, samples, model.run(samples)))
        steps -= len(samples)
    return Vectors(
        stretches, {name: codes for name, codes in model.read().items() if name in table}
    )
