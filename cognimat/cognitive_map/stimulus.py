"""Measurements and settings that no plant would give."""

import itertools
from collections.abc import Iterator

import numpy as np

from cognimat.sim.lockstep import Stretch
from cognimat.sim.stimulus import learnt, random_codes, random_state
from cognimat.spec.state import Layout


def stimulus(layout: Layout, seed: int, length: int) -> Iterator[Stretch]:
    """By turns: the spec's map, any codes at all, and random maps that seldom reach a limit."""
    random, port, initial = np.random.default_rng(seed), layout.sample, layout.state.initial()
    for number in itertools.count():
        samples = np.zeros((length, len(port.columns)), np.int64)
        for field in port:
            shape = (length, field.size)
            if field.exact:
                codes = random.random(shape) < (0.05 if field.name == "first" else 0.3)
            else:
                codes = random_codes(random, field.format, shape)
            samples[:, port.span(field.name)] = codes
        settings = {array.name: initial[array.name] for array in layout.state if array.setting}
        for array in map(layout.state.__getitem__, settings) if number % 3 else ():
            if array.exact:
                settings[array.name] = (random.random(array.shape) < 0.25).astype(np.int64)
            else:
                tamed = max(0, array.format.integer - 1) * (number % 3 == 2)
                settings[array.name] = random_codes(random, array.format, array.shape) >> tamed
        if number % 6 == 4:
            settings |= random_state(random, learnt(layout.state))
        yield Stretch(samples, settings)
