"""The dense store: linear functions with a weight and a trace for every feature."""

from typing import Any, NamedTuple

import numpy as np

from cognimat.golden.jit import Number, Numbers, inline, reordering
from cognimat.golden.probe import note_decay
from cognimat.golden.rounding import (
    Rounder,
    clamp,
    clamped,
    held_as,
    narrow,
    round_off,
    shift_down,
    zero,
)
from cognimat.golden.scanner import visited, visits

OTHER, NOW = range(2)


class Columns(NamedTuple):
    """Each δ drives `per` adjacent columns. A setting has an entry for each δ, or one for all."""

    w: Numbers
    z: Numbers
    lagged: Numbers  #: No rows, or a copy of w with `lag_bits` more fraction bits.
    alpha: Numbers
    decay: Numbers
    eligibility: Numbers
    steps: Numbers  #: α·δ
    sums: Numbers
    per: int
    lag_bits: int
    replacing: bool
    decay_gain: int
    input_gain: int
    to_trace: Rounder
    to_step: Rounder
    to_weight: Rounder


@inline
def entry_for(setting: Numbers, k: int) -> Number:
    return setting[min(k, len(setting) - 1)]


@reordering
def sweep(b: Columns, scanner: Any, carried: bool, linked: bool, overlap: bool) -> None:
    """z ← γλ·z + eligibility·x, or with replacing traces the larger of the two in size.

    Old credit counts only if it is `carried`, and x only if this sample is `linked` to it. The same
    pass leaves w·x' in `sums`, and beside it w·x, or z·x' for an `overlap`.
    """
    for c in range(len(b.z)):
        w, z, before, now = b.w[c], b.z[c], scanner.before, scanner.now
        decay = held_as(entry_for(b.decay, c // b.per) * b.decay_gain * carried, z)
        eligibility = held_as(b.eligibility[c] * b.input_gain * linked, z)
        total, other, saturated = zero(w), zero(w), np.int32(0)
        for n in range(visits(scanner)):
            i = visited(scanner, n)
            weight, x, x_next = w[i], before[i], now[i]
            old, new = held_as(decay * z[i], z), held_as(eligibility * x, z)
            larger = new if abs(new) >= abs(old) else old
            rounded = round_off(larger if b.replacing else held_as(old + new, z), b.to_trace, 0, 0)
            note_decay(b.to_trace.tally, z[i], old * b.to_trace.ratio, new, rounded)
            z[i] = trace = clamp(rounded, b.to_trace)
            saturated = np.int32(saturated + clamped(rounded, trace))
            total += weight * x_next
            other += trace * x_next if overlap else weight * x
        b.sums[c, OTHER], b.sums[c, NOW] = other, total
        b.to_trace.saturations[0] += np.uint64(saturated)


@reordering
def lagged_sum(b: Columns, c: int, x: Numbers) -> Number:
    """u·x, where u is the lagged copy without its extra bits."""
    total = zero(x)
    for i in range(len(x)):
        total += shift_down(b.lagged[c, i], b.lag_bits) * x[i]
    return total


@inline
def follow(b: Columns) -> None:
    """u ← u + (w − u) / lag. The copy's extra bits make it exact, so it always arrives."""
    for c in range(len(b.lagged)):
        for i in range(b.lagged.shape[1]):
            b.lagged[c, i] += b.w[c, i] - shift_down(b.lagged[c, i], b.lag_bits)


@inline
def set_step(b: Columns, k: int, delta: Number, noise: Any) -> None:
    b.steps[k] = narrow(entry_for(b.alpha, k) * delta, b.to_step, noise, k)


@reordering
def update_weights(b: Columns, scanner: Any, noise: Any) -> None:
    """w ← w + α·δ·z."""
    for c in range(len(b.w)):
        w, z, saturated = b.w[c], b.z[c], np.int32(0)
        step = held_as(b.steps[c // b.per], w)
        for n in range(visits(scanner) if step else 0):
            i = visited(scanner, n)
            element: Any = c * len(w) + np.int64(i)
            moved = held_as(
                w[i] + round_off(held_as(step * z[i], w), b.to_weight, noise, element), w
            )
            w[i] = held = clamp(moved, b.to_weight)
            saturated = np.int32(saturated + clamped(moved, held))
        b.to_weight.saturations[0] += np.uint64(saturated)
