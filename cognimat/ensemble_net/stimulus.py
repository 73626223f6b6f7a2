"""Samples, constants and links that no task would give."""

import itertools
from collections.abc import Iterator

import numpy as np

from cognimat.golden.jit import Numbers
from cognimat.sim.lockstep import Stretch
from cognimat.sim.stimulus import random_codes, random_state
from cognimat.spec.ensemble_net.design import EnsembleDesign
from cognimat.spec.ensemble_net.schema import EnsembleNetSpec


def stimulus(spec: EnsembleNetSpec, length: int) -> Iterator[Stretch]:
    """By turns: the spec's net, any codes at all, and random links under the spec's constants."""
    design, random = EnsembleDesign(spec), np.random.default_rng(spec.seed)
    table = design.layout.state
    initial, arrays = table.initial(), [array for array in table if not array.counts]
    for number in itertools.count():
        state = {array.name: initial[array.name] for array in arrays if array.setting}
        for array in arrays if number % 3 else ():
            if number % 3 == 1 or array.name.startswith("link."):
                state[array.name] = random_codes(random, array.format, array.shape)
            elif not array.setting:
                state[array.name] = initial[array.name]
        state["learn"] = np.array(int(number % 8 != 7))
        if number % 3 == 1:  # a random switch would be off too often
            state |= {n: np.array(int(random.random() < 0.8)) for n in state if "mechanism." in n}
        if number % 6 == 4:
            state |= random_state(random, (array for array in table if array.counts))
        if number % 3 == 2:
            state["link.weight"] *= random.random((design.neurons, 1)) < 0.8
        yield Stretch(_samples(design, spec.constants.ticks, random, length), state)


def _samples(
    design: EnsembleDesign, ticks: int, random: np.random.Generator, length: int
) -> Numbers:
    """A few patterns come again and again, with bits dropped and changed. Some are too large."""
    atoms, samples, start = design.atoms, np.zeros((length, design.atoms + 2), np.int64), 0
    density = min(design.volume / atoms, 1) * random.uniform(0.3, 1.3, (2 * design.neurons, 1))
    known = random.random((len(density), atoms)) < density
    while start < length:
        stay = samples[start : start + random.integers(1, 2 * ticks + 1)]
        pattern = random.choice(known) * (random.random(atoms) < random.choice([0.5, 1, 1]))
        stray = random.random(atoms) < 1 / atoms
        stay[:, :atoms] = np.where(stray, random.integers(-2, 2, atoms), pattern)
        stay[0, -2], stay[:, -1] = random.random() < 0.9, random.random() < 0.7
        start += len(stay)
    return samples
