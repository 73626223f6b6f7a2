"""Samples that no task would give: extreme codes, one state for long, and any mix of flags."""

import itertools
from collections.abc import Iterator

import numpy as np

from cognimat.sim.lockstep import Stretch
from cognimat.sim.stimulus import random_codes
from cognimat.spec.state import Layout


def stimulus(layout: Layout, seed: int, length: int) -> Iterator[Stretch]:
    """By turns: the spec's settings, random ones, and then those with one switch or both off."""
    random, port = np.random.default_rng(seed), layout.sample
    initial = layout.state.initial()
    rates = [a for a in layout.state if a.setting and not a.name.startswith("features.")]
    for number in itertools.count():
        samples = np.stack([random_codes(random, f.format, length) for f, _ in port.columns], 1)
        for flag in ("first", "terminated", "truncated"):
            samples[:, port.span(flag)] = random.random((length, 1)) < 0.02
        # Staying in one state reads and writes the same weights in consecutive steps.
        moves = np.maximum.accumulate(np.arange(length) * (random.random(length) < 0.4))
        seen = port.span("observation")
        samples[:, seen] = samples[moves, seen]

        settings = {array.name: initial[array.name] for array in rates}
        if number % 4:
            for array in rates:
                settings[array.name] = random_codes(random, array.format, array.shape)
            settings["learn"] = np.array(number % 4 != 3)
            settings["explore"] = np.array(number % 8 not in (2, 7))
        yield Stretch(samples, settings)
