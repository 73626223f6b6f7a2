"""Receptors: a value shares a certainty of 1 between the known values on either side of it."""

from typing import NamedTuple

import numpy as np

from cognimat.golden.jit import Number, Numbers, inline
from cognimat.golden.rounding import index, quotient, zero
from cognimat.spec.situational.design import EXTRAPOLATION_BITS, SLACK, RulesDesign
from cognimat.spec.state import State


class Receptors(NamedTuple):
    """A receptor keeps its slot for life, so that a new one disturbs no rule's wiring."""

    used: Numbers
    low: Numbers  #: By slot and input.
    high: Numbers
    resolution: Numbers
    one: int
    extrapolates: bool
    order: Numbers  #: Each input's slots, from the lowest receptor to the highest,
    places: Numbers  #: and where they begin.
    slots: Numbers  #: The receptors below and above each input, or −1,
    certainties: Numbers  #: and how excited they are.

    @classmethod
    def of(cls, design: RulesDesign, state: State) -> "Receptors":
        low, pair = state["receptor.low"], (design.inputs, 2)
        return cls(
            state["receptor.count"],
            low,
            state.get("receptor.high", low),
            state["resolution"],
            1 << design.certainty.fraction,
            design.extrapolates,
            np.zeros(low.shape[::-1], np.int64),
            np.zeros(low.shape[::-1], low.dtype),
            np.zeros(pair, np.int64),
            np.zeros(pair, low.dtype),
        )

    def sort(self) -> None:
        """After the state was written from outside."""
        for d, used in enumerate(self.used):
            self.order[d, :used] = order = np.argsort(self.low[:used, d], kind="stable")
            self.places[d, :used] = self.low[order, d]


@inline
def _rank(r: Receptors, d: int, x: Number) -> tuple[int, int]:
    """How many of the input's receptors begin at or below x, and how many it has."""
    used = min(r.used[d], len(r.low))
    rank, left = 0, used
    while left > 1:
        half = left >> 1
        rank += half * (r.places[d, index(rank + half - 1)] <= x)
        left -= half
    return rank + left * (r.places[d, index(rank)] <= x), used


@inline
def _first_like(r: Receptors, d: int, rank: int) -> int:
    """Of receptors that begin at the same place, the one in the lowest slot counts."""
    while rank > 0 and r.places[d, index(rank - 1)] == r.places[d, index(rank)]:
        rank -= 1
    return rank


@inline
def _neighbours(r: Receptors, d: int, x: Number) -> tuple[int, int]:
    """The slots of the nearest receptor below x, and of the next greater. −1 for none."""
    rank, used = _rank(r, d, x)
    below = r.order[d, index(_first_like(r, d, rank - 1))] if rank else -1
    return below, r.order[d, index(rank)] if rank < used else -1


@inline
def _overshoot(r: Receptors, gap: Number, span: Number) -> Number:
    most = (r.one << EXTRAPOLATION_BITS) - 1
    return zero(r.low) + most if gap * r.one >= most * span else quotient(gap * r.one, span)


@inline
def excite(r: Receptors, d: int, x: Number) -> bool:
    """Set one input's two certainties, and tell whether it is beyond the outermost receptor."""
    below, above = _neighbours(r, d, x)
    share = gap = zero(r.low)  # the certainty of `above`; how far x is beyond the edge
    if below >= 0 and above >= 0:
        start = r.high[index(below), d]
        if x > start:
            share = quotient((x - start) * r.one, r.low[index(above), d] - start)
    elif above >= 0:
        share, gap = share + r.one, r.low[above, d] - x
        below = _neighbours(r, d, r.low[above, d])[1] if r.extrapolates else -1
        if below >= 0:
            share += _overshoot(r, gap, r.low[below, d] - r.high[above, d])
    elif below >= 0:
        gap, rank = x - r.high[below, d], _first_like(r, d, _rank(r, d, x)[0] - 1)
        if r.extrapolates and gap > 0 and rank:
            above = r.order[d, _first_like(r, d, rank - 1)]
            share -= _overshoot(r, gap, r.low[below, d] - r.high[above, d])
    r.slots[d, 0], r.certainties[d, 0] = below, (r.one - share) * (below >= 0)
    r.slots[d, 1], r.certainties[d, 1] = above, share
    return bool(gap >= SLACK)


@inline
def wire_for(r: Receptors, d: int, x: Number) -> int:
    """The slot that a rule for x is wired to: the nearest receptor's, or else the next free one."""
    below, above = _neighbours(r, d, x)
    if below < 0 and above < 0:
        return 0
    under, over = x - r.high[below, d], r.low[above, d] - x
    slot, gap = (below, under) if below >= 0 and (above < 0 or under <= over) else (above, over)
    return slot if gap <= r.resolution[d] else int(r.used[d])


@inline
def add_receptor(r: Receptors, d: int, x: Number) -> None:
    rank, slot = _rank(r, d, x)
    for k in range(slot, rank, -1):
        r.order[d, k], r.places[d, k] = r.order[d, k - 1], r.places[d, k - 1]
    r.low[slot, d] = r.high[slot, d] = r.places[d, rank] = x
    r.order[d, rank], r.used[d] = slot, slot + 1
