"""The director: the value that the last prediction should have led to."""

from cognimat.golden.jit import Number, inline


@inline
def direct(value: Number, terminated: bool) -> Number:
    """G = w·x'. It is 0 after a terminal step, and kept when the episode was only cut short."""
    return value * (not terminated)
