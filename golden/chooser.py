"""The ε-soft choice among action values."""

from typing import Any

import numpy as np

from cognimat.golden.jit import Number, Numbers, inline
from cognimat.spec.decoding import DRAW_BITS


@inline
def choose_action(
    values: Numbers, allowed: int, chances: Any, epsilon: Number, explore: bool
) -> tuple[int, int, bool]:
    """Returns the action, the first of the best ones, and whether the action is one of those.

    With probability ε any allowed action is as likely as another, and otherwise any best one is.
    With `explore` off it is the first of the best.
    """
    best, ties, options, tied = -1, 0, 0, 0
    for a in range(len(values)):
        if allowed >> a & 1:
            options += 1
            if best < 0 or values[a] > values[best]:
                best, ties, tied = a, 1 << a, 1
            elif values[a] == values[best]:
                ties, tied = ties | 1 << a, tied + 1
    if not explore:
        return best, best, True

    draws: Any = np.int64(chances >> np.uint64(64 - 2 * DRAW_BITS))
    pool, size = (allowed, options) if draws >> DRAW_BITS < epsilon else (ties, tied)
    for _ in range((draws & (1 << DRAW_BITS) - 1) * size >> DRAW_BITS):
        pool &= pool - 1  # drops the first
    action = 0
    while not pool >> action & 1:
        action += 1
    return action, best, bool(ties >> action & 1)
