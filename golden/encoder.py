"""Inputs to cells, and cells to one active feature per tiling. See `spec/encoding.py`."""

from typing import NamedTuple

import numpy as np

from cognimat.golden.jit import Numbers, entry, inline, rarely
from cognimat.golden.rounding import index, nearest_integer
from cognimat.spec.encoding import Tiling
from cognimat.spec.state import State, StateTable

_STATES, _BOXES, _TILES = range(3)


class Quantiser(NamedTuple):
    method: int
    last_cell: Numbers
    low: Numbers  #: For boxes, their edges.
    scale: Numbers
    fraction: int  #: The bits of a position that lie within a cell.
    clipped: Numbers

    @classmethod
    def of(cls, tiling: Tiling, table: StateTable, state: State) -> "Quantiser":
        last, clipped = np.array(tiling.last_cells), state["clipped"].reshape(1)
        if "features.scale" in table:
            low, scale = state["features.low"], state["features.scale"]
            fraction = table["features.scale"].format.fraction
            return cls(_TILES, last, low, scale, fraction, clipped)
        edges = state.get("features.edge", np.zeros(1, state["critic.alpha"].dtype))
        method = _BOXES if "features.edge" in table else _STATES
        return cls(method, last, edges, edges, 0, clipped)


@inline
def quantise(q: Quantiser, inputs: Numbers, cells: Numbers) -> None:
    """Find each input's cell. One that is out of range takes the outermost, and is counted."""
    edge = 0
    for d in range(len(q.last_cell)):
        x, last = inputs[d], q.last_cell[d]
        if q.method == _BOXES:
            cells[d] = 0
            for _ in range(last):
                cells[d] += x >= q.low[edge]
                edge += 1
            continue
        position = (x - q.low[d]) * q.scale[d] if q.method == _TILES else x
        below = x < q.low[d] if q.method == _TILES else x < 0
        if rarely(below | (position > last << q.fraction)):
            cells[d] = 0 if below else last
            q.clipped[0] += np.uint64(1)
        else:
            cells[d] = nearest_integer(position, q.fraction)


class Tiler(NamedTuple):
    """What each input adds to each tiling's index, looked up by its cell.

    Several tilings share a word, each in a lane wide enough for its sum, so one addition serves
    them all.
    """

    shares: Numbers  #: By word, input and cell.
    lanes: int
    lane_bits: int
    wrap: int
    bank_size: int

    @classmethod
    def of(cls, tiling: Tiling) -> "Tiler":
        wrap = (1 << tiling.index_bits) - 1
        tiles = (
            np.arange(max(tiling.last_cells) + 1) + tiling.offsets[..., None] >> tiling.cell_bits
        )
        tiles = np.minimum(tiles, np.array(tiling.tiles)[:, None] - 1)
        shares = tiles * tiling.strides[..., None] & wrap
        lane_bits = max(
            1, tiling.index_bits, int(shares.max(axis=2).sum(axis=1).max()).bit_length()
        )
        lanes = min(64 // lane_bits, tiling.tilings)
        words = np.zeros((-(-tiling.tilings // lanes), *shares.shape[1:]), np.int64)
        for t, share in enumerate(shares):
            words[t // lanes] |= share << t % lanes * lane_bits
        return cls(words, lanes, lane_bits, wrap, tiling.bank_size)

    def features(self, cells: Numbers, tilings: int) -> Numbers:
        """`tile` for rows of cells, from Python."""
        features = np.zeros((len(cells), tilings), np.uint32)
        _tile_rows(self, cells, features)
        return features


@inline
def tile(tiler: Tiler, cells: Numbers, features: Numbers) -> None:
    """The active feature of each tiling, numbered through all the banks."""
    for word in range(len(tiler.shares)):
        sums = 0
        for d in range(len(cells)):
            sums += tiler.shares[word, d, index(cells[d])]
        for t in range(word * tiler.lanes, min((word + 1) * tiler.lanes, len(features))):
            features[t] = t * tiler.bank_size + (sums & tiler.wrap)
            sums >>= tiler.lane_bits


@entry
def _tile_rows(tiler: Tiler, cells: Numbers, features: Numbers) -> None:
    for row in range(len(cells)):
        tile(tiler, cells[row], features[row])
