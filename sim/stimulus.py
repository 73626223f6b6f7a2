"""Random codes for testbenches."""

import numpy as np

from cognimat.golden.jit import Numbers
from cognimat.spec.formats import Format


def random_codes(
    random: np.random.Generator, form: Format, shape: int | tuple[int, ...]
) -> Numbers:
    """Codes of every magnitude. One in eight is an end of the range, or next to 0."""
    low, high = form.min_code, form.max_code
    anywhere = random.integers(low, high, shape, endpoint=True)
    shifts = random.integers(0, max(1, form.width), shape) * (random.random(shape) < 0.5)
    corners = random.choice([low, high, 0, min(1, high), max(-1, low)], shape)
    return np.where(random.random(shape) < 1 / 8, corners, anywhere >> shifts)
