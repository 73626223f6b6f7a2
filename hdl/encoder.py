"""Inputs to cells, and cells to one index per tiling. See `spec/encoding.py`."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value

from cognimat.hdl import multiplier
from cognimat.hdl.block import Block, Fold, Timeline, beats_for, delayed, feed, shape_of, total
from cognimat.hdl.bus import Decoder, any_of
from cognimat.spec.encoding import Tiling
from cognimat.spec.ports import Field
from cognimat.spec.state import StateTable


class Quantiser(Block):
    """Finds each input's cell, by the method whose registers the table has.

    Ranges take a multiplier per lane. Boxes take a comparator per edge, and states neither.
    Each bit of `clipped` is an event of its own cycle, whatever `o.valid` says.
    """

    def __init__(
        self, table: StateTable, inputs: Field, tiling: Tiling, *, lanes: int, deep: bool = False
    ) -> None:
        self._tiling, self._lanes, self._deep = tiling, lanes, deep
        self._scaled = "features.scale" in table
        self.interval = beats_for(inputs.size, lanes) if self._scaled else 1
        self.latency = self.interval + multiplier.LATENCY + deep if self._scaled else 1
        i = {"observation": shape_of(inputs.format, inputs.size)}
        clips = beats_for(inputs.size, self.interval)
        super().__init__(table, i, {"cell": shape_of(tiling.cell, inputs.size), "clipped": clips})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        time, inputs = Timeline(m, self.i.valid), list(self.i.payload.observation)
        with Decoder(m, self.access, deep=self._deep) as state:
            if self._scaled:
                cells, clips = self._ranges(m, state, time, inputs)
            elif "features.edge" in self.table:
                cells, clips = self._boxes(state, time, inputs), []
            else:
                cells, clips = self._states(time, inputs)
        feed(m, self.o, time.at(self.latency), cell=cells, clipped=Cat(clips))
        return m

    def _states(self, time: Timeline, inputs: list[Value]) -> tuple[list[Value], list[Value]]:
        pairs = list(zip(inputs, self._tiling.last_cells, strict=True))
        cells = [time.latch(Mux(x < 0, 0, Mux(x > last, last, x)), 0) for x, last in pairs]
        return cells, [time.at(0) & ((x < 0) | (x > last)) for x, last in pairs]

    def _boxes(self, state: Decoder, time: Timeline, inputs: list[Value]) -> list[Value]:
        edges = iter(state.registers(self.table["features.edge"]))
        return [
            time.latch(total([Const(0), *(x >= next(edges) for _ in range(last))]), 0)
            for x, last in zip(inputs, self._tiling.last_cells, strict=True)
        ]

    def _ranges(
        self, m: Module, state: Decoder, time: Timeline, inputs: list[Value]
    ) -> tuple[list[Value], list[Value]]:
        fraction = self.table["features.scale"].format.fraction
        lasts = [Const(last, self._tiling.cell.width) for last in self._tiling.last_cells]
        fold, cells, clips = Fold(time, len(inputs), self._lanes), [], []
        lows, scales = (
            state.register_file(self.table[name], fold.lanes, lambda d: fold.turn(d, 0))[1]
            if fold.beats > 1
            else state.registers(self.table[name])
            for name in ("features.low", "features.scale")
        )
        known = multiplier.LATENCY + self._deep
        for lane, (low, scale) in enumerate(zip(lows, scales, strict=True)):
            x = fold.pick(inputs, lane, 0)
            distance = x - low
            position = multiplier.multiply(m, f"scale_{lane}", distance[: len(x)], scale)
            negative = Signal(known)
            m.d.sync += negative.eq(Cat(distance < 0, negative))

            last = fold.pick(lasts, lane, known)
            parts = position[fraction:], position[fraction - 1], position[:fraction].any()
            whole, half, between = (delayed(m, part, self._deep) for part in parts)
            below, above = negative[-1], Cat(between, whole) > Cat(0, last)
            cell = Mux(below, 0, Mux(above, last, whole + half))
            cells.append(cell[: self._tiling.cell.width])
            clips.append((below | above) & fold.busy(known))
        return fold.gather(cells, known), clips


def tile_indices(tiling: Tiling, cells: Sequence[Value]) -> list[Value]:
    """The index of each tiling in its own bank. Combinational."""
    indices = []
    for offsets, strides in zip(tiling.offsets.tolist(), tiling.strides.tolist(), strict=True):
        terms, taken, overlap = [Const(0, tiling.index_bits)], 0, False
        for cell, offset, stride, count in zip(cells, offsets, strides, tiling.tiles, strict=True):
            moved = cell[: tiling.cell_bits] >= (1 << tiling.cell_bits) - offset if offset else 0
            tile = (cell[tiling.cell_bits :] + moved)[: (count - 1).bit_length()]
            # Shifts and adds, because synthesis would spend a DSP block on a constant factor.
            for n in (n for n in range(stride.bit_length()) if stride >> n & 1):
                terms.append(tile.shift_left(n))
                bits = (1 << len(tile)) - 1 << n
                taken, overlap = taken | bits, overlap or bool(taken & bits)
        indices.append((total if overlap else any_of)(terms)[: tiling.index_bits])
    return indices
