"""Stimulus for any cog, from its layout alone."""

import itertools
from collections.abc import Iterator

import numpy as np

from cognimat.sim.lockstep import Stretch
from cognimat.sim.stimulus import random_codes
from cognimat.spec.state import Layout


def corners(layout: Layout, seed: int, length: int) -> Iterator[Stretch]:
    """Random samples. The settings are by turns the spec's, and any codes at all."""
    random, initial = np.random.default_rng(seed), layout.state.initial()
    settings = [array for array in layout.state if array.setting]
    for number in itertools.count():
        columns = [random_codes(random, f.format, (length, f.size)) for f in layout.sample]
        written = {
            a.name: random_codes(random, a.format, a.shape) if number % 2 else initial[a.name]
            for a in settings
        }
        yield Stretch(np.concatenate(columns, axis=1), written)
