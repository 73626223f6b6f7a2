"""The geometry of sparse features.

Every encoder works in two moves. Each input falls in a *cell*; then each tiling maps the cells to
one *index* in its own bank of weights::

    tile[t, d] = (cell[d] + offset[t, d]) >> cell_bits
    index[t]   = Σd tile[t, d] · stride[t, d]   mod bank_size

One-hot states and boxes are one tiling with no offsets. A tiling that ignores an input has a
stride of 0 for it, and one with more tiles than its bank holds has pseudo-random strides.
"""

import hashlib
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cognimat.spec.formats import Format
from cognimat.spec.ports import Field
from cognimat.spec.state import Array, setting

SCALE_BITS = 16


@dataclass(frozen=True)
class Tiling:
    tiles: Sequence[int]  #: Along each input.
    tilings: int
    groups: Sequence[Sequence[int]]  #: Tiling t sees the inputs ``groups[t % len(groups)]``.
    bank_size: int

    @property
    def cell_bits(self) -> int:
        """A tile is 2 to this power cells wide: enough to offset the tilings evenly."""
        bits = (self.tilings - 1).bit_length()
        return bits if self.tilings.bit_count() == 1 else bits + 1

    @property
    def last_cells(self) -> list[int]:
        """The range spans one tile less than there are, which leaves room for the offsets."""
        return [count - 1 << self.cell_bits for count in self.tiles]

    @property
    def cell(self) -> Format:
        return Format.counting_to(max(1, *self.last_cells))

    @property
    def index_bits(self) -> int:
        """A hashed bank's size is a power of two, so the modulus is just this many bits."""
        return (self.bank_size - 1).bit_length()

    def rows(self, banks: int) -> int:
        """The depth of a RAM that holds several banks."""
        return (banks - 1 << self.index_bits) + self.bank_size

    @property
    def largest_grid(self) -> int:
        return max(math.prod(self.tiles[d] for d in group) for group in self.groups)

    @cached_property
    def offsets(self) -> NDArray[np.int64]:
        """Tiling t moves by t, 3t, 5t … parts of a tile, so that no two inputs move together."""
        coprimes = (n for n in itertools.count(1) if math.gcd(n, self.tilings) == 1)
        moves = list(itertools.islice(coprimes, len(self.tiles)))
        parts = np.outer(np.arange(self.tilings), moves) % self.tilings
        return np.asarray((parts << self.cell_bits) // self.tilings, np.int64)

    @cached_property
    def strides(self) -> NDArray[np.int64]:
        strides = np.zeros((self.tilings, len(self.tiles)), np.int64)
        for t, group in zip(range(self.tilings), itertools.cycle(self.groups)):
            hashed = math.prod(self.tiles[d] for d in group) > self.bank_size
            for place, d in enumerate(group):
                if hashed:
                    scatter = int.from_bytes(hashlib.sha256(f"{t}/{d}".encode()).digest()[:4])
                    strides[t, d] = (scatter | 1) % self.bank_size
                else:
                    strides[t, d] = math.prod(self.tiles[e] for e in group[:place])
        return strides


def real_inputs(low: Sequence[float], high: Sequence[float], bits: int) -> Field:
    """Codes for sensors, as a converter would give them.

    Each input gets the finest power-of-two step that holds its range. One whose range lies far
    from 0 is measured from the middle of that range.
    """
    bottom, top = np.array(low), np.array(high)
    far = np.maximum(-bottom, top) > 3 * (top - bottom)
    origin = np.where(far, (bottom + top) / 2, 0.0)
    reach = np.maximum(origin - bottom, top - origin)
    _, exponent = np.frexp(reach / (2 ** (bits - 1) - 2))  # a code spare, to see an overshoot
    return Field("observation", Format(bits, 0), (len(low),), np.ldexp(1.0, exponent), origin)


def integer_inputs(low: Sequence[float], levels: Sequence[int]) -> Field:
    """Codes for discrete states, with room to see one that is out of range."""
    form = Format(max(levels).bit_length() + 1, 0)
    return Field("observation", form, (len(levels),), origin=np.array(low), exact=True)


def range_settings(
    inputs: Field, low: Sequence[float], high: Sequence[float], tiling: Tiling
) -> list[Array]:
    """The registers of ``cell = round((input − low) · scale)``."""
    shortest_span_bits = inputs.format.width - 4
    fraction = SCALE_BITS + shortest_span_bits - tiling.cell.width
    # Rounded down, so that an input at the very top of its range does not count as clipped.
    span = (np.array(high) - np.array(low)) / inputs.lsb + 1
    scale = np.floor(np.ldexp(tiling.last_cells / span, fraction))
    form = Format(SCALE_BITS - fraction, fraction, signed=False)
    return [
        setting("features.low", inputs.format, low, unit=inputs.unit, origin=inputs.origin),
        Array("features.scale", form, inputs.shape, 1 / inputs.lsb, initial=scale, setting=True),
    ]


def edge_settings(inputs: Field, edges: Sequence[Sequence[float]]) -> list[Array]:
    """The thresholds between boxes, input after input."""
    counts = [len(row) for row in edges]
    unit, origin = np.repeat(inputs.lsb, counts), np.repeat(np.asarray(inputs.origin), counts)
    flat = [edge for row in edges for edge in row]
    return [setting("features.edge", inputs.format, flat, unit=unit, origin=origin)]
