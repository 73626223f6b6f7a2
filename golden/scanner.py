"""The features of the dense store: x of the last sample, x' of this one, and which to visit."""

from typing import Any, NamedTuple

import numpy as np

from cognimat.golden.encoder import Quantiser, Tiler, quantise, tile
from cognimat.golden.jit import Numbers, generic
from cognimat.golden.rounding import held_as, index

#: In the float model, a trace of less than this many codes counts as 0.
NEGLIGIBLE = 2.0**-24


@generic
def load(scanner: Any, sample: Numbers) -> Any:
    """Let `now` become `before`, and encode the sample's observation into `now`."""
    return scanner.instance_class.load


@generic
def visits(scanner: Any) -> Any:
    """How many features can matter in this step."""
    return scanner.instance_class.visits


@generic
def visited(scanner: Any, n: int) -> Any:
    """The n-th of them."""
    return scanner.instance_class.visited


class Raw(NamedTuple):
    """The caller's own vector, and after it perhaps a constant 1."""

    before: Numbers
    now: Numbers
    inputs: int
    low: int
    high: int
    one: int
    clipped: Numbers

    def load(self, sample: Numbers) -> None:
        before, now, clipped = self.before, self.now, np.int32(0)
        low, high = held_as(self.low, now), held_as(self.high, now)
        for i in range(self.inputs):
            x = held_as(sample[i], now)
            clipped = np.int32(clipped + ((x <= low) | (x >= high)))
            before[i], now[i] = now[i], min(max(x, low), high)
        for i in range(self.inputs, len(now)):
            before[i], now[i] = now[i], self.one
        self.clipped[0] += np.uint64(clipped)

    def visits(self) -> int:
        return len(self.now)

    def visited(self, n: int) -> Any:
        return index(n)


class Binary(NamedTuple):
    """Tiles, boxes or states. A feature that is off and has no trace changes nothing, so a step
    visits only a list of the others."""

    before: Numbers
    now: Numbers
    quantiser: Quantiser
    tiler: Tiler
    cell: Numbers
    active: Numbers  #: The features that are on: before, and now.
    traces: Numbers  #: Of every column.
    members: Numbers
    size: Numbers
    listed: Numbers
    pruning: bool

    def load(self, sample: Numbers) -> None:
        was, on, kept = self.active[0], self.active[1], 0
        for n in range(self.size[0] * self.pruning):
            i = self.members[n]
            largest = abs(self.now[i])
            for z in range(len(self.traces)):
                largest = max(largest, abs(self.traces[z, i]))
            self.listed[i] = largest >= NEGLIGIBLE
            self.members[kept] = i
            kept += self.listed[i]
            for z in range(len(self.traces) * (1 - self.listed[i])):
                self.traces[z, i] = 0
        if self.pruning:
            self.size[0] = kept

        for t in range(len(on)):
            self.before[was[t]] = self.now[on[t]] = 0
            was[t], self.before[on[t]] = on[t], 1
        quantise(self.quantiser, sample, self.cell)
        tile(self.tiler, self.cell, on)
        for t in range(len(on)):
            self.now[on[t]] = 1
            if not self.listed[on[t]]:
                self.listed[on[t]], self.members[self.size[0]] = 1, on[t]
                self.size[0] += 1

    def visits(self) -> Any:
        return self.size[0]

    def visited(self, n: int) -> Any:
        return self.members[n]

    def refresh(self) -> None:
        """Rebuild the rest from `cell` and `traces`, once those have been written."""
        self.active[:] = self.tiler.features(self.cell[None], self.active.shape[1])
        self.before[:] = self.now[:] = 0
        self.now[self.active[1]] = 1
        self.listed[:] = self.traces.any(axis=0) | (self.now != 0) | (not self.pruning)
        self.size[0] = self.listed.sum()
        self.members[: self.size[0]] = np.flatnonzero(self.listed)
