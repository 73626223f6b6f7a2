"""The evaluator: a linear function of binary features. Critic and actor both read through it."""

from cognimat.golden.jit import Number, Numbers, inline
from cognimat.golden.rounding import Rounder, saturate, zero


@inline
def evaluate(weights: Numbers, features: Numbers) -> Number:
    """w·x, exactly."""
    total = zero(weights)
    for t in range(len(features)):
        total += weights[features[t]]
    return total


@inline
def adjust(weights: Numbers, features: Numbers, increment: Number, limits: Rounder) -> None:
    """w ← w + increment·x."""
    for t in range(len(features)):
        i = features[t]
        weights[i] = saturate(weights[i] + increment, limits)
