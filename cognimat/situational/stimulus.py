"""Lessons and states that no teacher would give."""

import itertools
from collections.abc import Iterator

import numpy as np

from cognimat.sim.lockstep import Stretch
from cognimat.sim.stimulus import random_codes, random_state
from cognimat.spec.state import Layout


def stimulus(layout: Layout, seed: int, length: int) -> Iterator[Stretch]:
    """By turns: the rules as they stand, an empty memory, and any codes at all in the state.

    Most coordinates come from a few values, so that lessons meet rules, and distances tie.
    """
    random, port = np.random.default_rng(seed), layout.sample
    inputs, initial = port.fields["observation"], layout.state.initial()
    for number in itertools.count():
        samples = np.stack([random_codes(random, f.format, length) for f, _ in port.columns], 1)
        shape, few = (length, inputs.size), np.arange(-2, 3) << inputs.format.fraction - 1
        common = np.append(few, random_codes(random, inputs.format, 2))
        usual = random.random(shape) < 0.7
        np.copyto(samples[:, : inputs.size], random.choice(common, shape), where=usual)
        samples[:, port.span("teach")] *= random.random((length, 1)) < 0.5

        arrays = [array for array in layout.state if number % 3 and not array.counts]
        settings = {array.name: initial[array.name] for array in arrays}
        if number % 3 == 2:
            settings = random_state(random, layout.state)
            settings["learn"] = np.array(int(number % 6 == 2))
            if "threshold" in settings:  # or else few rules would fire
                settings["threshold"] = np.asarray(settings["threshold"] >> 4)
        yield Stretch(samples, settings)
