"""Samples that no task would give: extreme codes, one state for long, and any mix of flags."""

import itertools
from collections.abc import Iterator

import numpy as np

from cognimat.sim.lockstep import Stretch
from cognimat.sim.stimulus import learnt, random_codes, random_state
from cognimat.spec.state import Layout


def stimulus(layout: Layout, seed: int, length: int) -> Iterator[Stretch]:
    """By turns: the spec's settings, random ones, and then those with one switch or both off."""
    random, port = np.random.default_rng(seed), layout.sample
    initial = layout.state.initial()
    rates = [a for a in layout.state if a.setting and "features." not in a.name]

    def named(*endings: str) -> list[slice]:
        return [port.span(f.name) for f in port if f.name.rpartition(".")[2] in endings]

    for number in itertools.count():
        columns = [random_codes(random, field.format, (length, field.size)) for field in port]
        samples = np.concatenate(columns, axis=1)
        for span in named("first", "terminated", "truncated", "absent"):
            samples[:, span] = random.random((length, 1)) < 0.02
        # Staying in one state reads and writes the same weights in consecutive steps.
        moves = np.maximum.accumulate(np.arange(length) * (random.random(length) < 0.4))
        for span in named("observation"):
            samples[:, span] = samples[moves, span]

        settings = {array.name: initial[array.name] for array in rates}
        switches = {"learn": number % 4 != 3, "explore": number % 8 not in (2, 7)}
        for array in rates if number % 4 else ():
            anything = random_codes(random, array.format, array.shape)
            settings[array.name] = np.array(switches.get(array.name.rpartition(".")[2], anything))
        if number % 4 == 2:  # no run is long enough to take every number to its limits
            settings |= random_state(random, learnt(layout.state))
        yield Stretch(samples, settings)
