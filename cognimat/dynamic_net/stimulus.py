"""Samples and coefficients that no task would give."""

import itertools
from collections.abc import Iterator

import numpy as np

from cognimat.sim.lockstep import Stretch
from cognimat.sim.stimulus import learnt, random_codes, random_state
from cognimat.spec.state import Layout


def stimulus(layout: Layout, seed: int, length: int) -> Iterator[Stretch]:
    """By turns: the spec's net, any codes at all, and random nets that stay within their limits."""
    random, port, initial = np.random.default_rng(seed), layout.sample, layout.state.initial()
    inputs, arrays = port.fields["observation"], [a for a in layout.state if a.setting]
    for number in itertools.count():
        samples = np.zeros((length, len(port.columns)), np.int64)
        samples[:, : inputs.size] = random_codes(random, inputs.format, (length, inputs.size))
        samples[:, port.span("first")] = random.random((length, 1)) < 0.02
        settings = {array.name: initial[array.name] for array in arrays}
        for array in arrays if number % 3 else ():
            codes = random_codes(random, array.format, array.shape)
            if number % 3 == 1 or array.exact:
                settings[array.name] = codes
            elif not array.name.endswith(("_min", "_max")):
                settings[array.name] = codes >> max(0, array.format.integer - 1)
        if number % 6 == 4:
            settings |= random_state(random, learnt(layout.state))
        yield Stretch(samples, settings)
