"""Random codes for testbenches."""

from collections.abc import Iterable

import numpy as np

from cognimat.golden.jit import Numbers
from cognimat.spec.formats import WORD, Format
from cognimat.spec.state import Array, State


def random_codes(
    random: np.random.Generator, form: Format, shape: int | tuple[int, ...]
) -> Numbers:
    """Codes of every magnitude. One in eight is an end of the range, or next to 0.

    Some end in a long run of zeros, and at times most do, so that sums and products fall on ties.
    """
    low, high = form.min_code, form.max_code
    anywhere = random.integers(low, high, shape, endpoint=True)
    shifts = random.integers(0, max(1, form.width), shape) * (random.random(shape) < 0.5)
    short = random.random(shape) < random.choice([1 / 8, 1 / 8, 7 / 8])
    zeros = np.maximum(0, form.width - random.integers(1, 6, shape)) * short
    corners = random.choice([low, high, 0, min(1, high), max(-1, low)], shape)
    return np.where(random.random(shape) < 1 / 8, corners, anywhere >> zeros << zeros >> shifts)


def random_state(random: np.random.Generator, arrays: Iterable[Array]) -> State:
    """Any codes at all. A counter is a few events short of a carry into any of its bits."""

    def codes(array: Array) -> Numbers:
        if array.format != WORD:
            return random_codes(random, array.format, array.shape)
        words = random.integers(0, 1 << 64, array.shape, np.uint64)
        ones = (1 << int(random.integers(64))) - 1 & ~3
        return np.asarray(words | np.uint64(ones * array.counts))

    return {array.name: np.asarray(codes(array)) for array in arrays}


def learnt(arrays: Iterable[Array]) -> list[Array]:
    """Those that steps change, less the indices and flags, of which not every code may occur."""
    return [a for a in arrays if not a.setting and (not a.exact or a.format == WORD)]
