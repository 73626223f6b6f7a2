"""xoroshiro128+ (Blackman and Vigna): 64 bits a draw, with a period of 2¹²⁸ − 1."""

from typing import Any

import numpy as np

from cognimat.golden.jit import Numbers, inline


@inline
def rotate_left(word: Any, places: int) -> Any:
    return word << np.uint64(places & 63) | word >> np.uint64(-places & 63)


@inline
def draw(state: Numbers, stream: int) -> Any:
    """The next 64 bits of one stream. `state` has a row of two uint64 words per stream."""
    a, b = state[stream, 0], state[stream, 1]
    mixed = a ^ b
    state[stream, 0] = rotate_left(a, 24) ^ mixed ^ mixed << np.uint64(16)
    state[stream, 1] = rotate_left(mixed, 37)
    return a + b
