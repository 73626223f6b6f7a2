"""The features of the dense store, swept past its columns one row of `lanes` in each cycle."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl import multiplier
from cognimat.hdl.block import Timeline, beats_for, delayed, feed, shape_of
from cognimat.hdl.bus import Access, Decoder, any_of
from cognimat.hdl.encoder import Quantiser, tile_indices
from cognimat.hdl.lanes import Lanes, Shelves, locate, place_layout
from cognimat.hdl.stages import NARROW_CYCLES, is_deep
from cognimat.spec.actor_critic.dense import DenseDesign
from cognimat.spec.formats import ELEMENT_TURN

_MOST_QUANTISER_BEATS = 5
_GROUP = 8
#: In a deep sweep: from a cell to its feature's number, and from that to a lane's x.
_INDEX_CYCLES, _MATCH_CYCLES = 2, 4


class Sweep:
    """The lanes, and the stages of a row in cycles after its address."""

    def __init__(self, design: DenseDesign) -> None:
        self.deep = deep = is_deep(design.spec.hardware)
        count = min(design.spec.hardware.lanes, design.size)
        self.lanes = Lanes(count, _GROUP, read_cycles=3) if deep else Lanes(count)
        self.rows = beats_for(design.size, self.lanes.count)
        #: Whether w·x is a selection that takes one cycle, and no product.
        self.selects = deep and not design.raw
        self.read = self.lanes.read_cycles
        self.round = self.read + multiplier.LATENCY
        self.write = self.round + NARROW_CYCLES * deep + 1
        self.sum = self.write + (1 if self.selects else multiplier.LATENCY) + self.lanes.sum_cycles


def scan_layout(design: DenseDesign) -> data.StructLayout:
    lanes = Sweep(design).lanes
    return data.StructLayout(
        {
            "valid": 1,  # with `place`, as are the next two
            "first": 1,
            "last": 1,
            "tracing": 1,  # low for a sweep that only writes the waiting update
            "place": place_layout(lanes, design.size),
            "before": shape_of(design.feature, lanes.count),  # at each lane's `read`
            "now": shape_of(design.feature, lanes.count),
            "noise": design.noise_bits,  # at `round`, turned as for the row's first feature
        }
    )


class Scanner(wiring.Component):
    """The first row's address comes `head` + 1 cycles after `start`, or 1 after `flush`.

    Feature i is in lane ``i % lanes`` of row ``i // lanes``. `observation` must stay steady.
    For raw features, `clipped` is the lanes' tally.
    """

    def __init__(self, design: DenseDesign) -> None:
        self._design, self._table, self.sweep = design, design.layout.state, Sweep(design)
        deep, self.head, clips = self.sweep.deep, 0, self.sweep.lanes.tally_bits
        inputs = design.layout.sample.fields["observation"]
        if not design.raw:
            lanes = beats_for(inputs.size, 1 if deep else _MOST_QUANTISER_BEATS)
            self._quantiser = Quantiser(self._table, inputs, design.tiling, lanes=lanes, deep=deep)
            early = _INDEX_CYCLES + _MATCH_CYCLES + 1 - self.sweep.read
            self.head = self._quantiser.latency + early * deep
            clips = len(self._quantiser.o.payload.clipped)
        super().__init__(
            {
                "start": In(1),
                "flush": In(1),
                "observation": In(shape_of(inputs.format, inputs.size)),
                "draw": In(design.noise_bits),
                "scan": Out(scan_layout(design)),
                "clipped": Out(clips),
                "access": In(Access(self._table.address_bits)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        scan, sweep, time = self.scan, self.sweep, Timeline(m, self.start)
        row, valid, first, tracing = Signal(range(sweep.rows)), Signal(), Signal(), Signal()
        last, begin = valid & (row == sweep.rows - 1), time.at(self.head) | self.flush
        m.d.sync += [first.eq(begin), valid.eq(begin | valid & ~last)]
        m.d.sync += row.eq(Mux(valid & ~last, row + 1, 0))
        with m.If(begin):
            m.d.sync += tracing.eq(~self.flush)

        noise = Signal.like(self.draw, reset_less=True)
        turned = noise.rotate_right(ELEMENT_TURN * sweep.lanes.count)
        m.d.sync += noise.eq(Mux(delayed(m, first, sweep.round - 1), self.draw, turned))
        m.d.comb += [
            scan.valid.eq(valid),
            scan.first.eq(first),
            scan.last.eq(last),
            scan.tracing.eq(tracing),
            scan.noise.eq(noise),
        ]
        with Decoder(m, self.access, deep=sweep.deep) as state:
            place = locate(m, state, sweep.lanes, self._design.size, (valid, row))
            m.d.comb += scan.place.eq(place)
            if self._design.raw:
                self._raw(m, state, place, Timeline(m, valid & tracing))
            else:
                self._binary(m, state, time)
        return m

    def _raw(self, m: Module, state: Decoder, place: Any, reading: Timeline) -> None:
        form, lanes, read = self._design.feature, self.sweep.lanes, self.sweep.read
        features = [
            *self.observation,
            *[Const(1 << form.fraction)] * self._design.spec.features.bias,
        ]
        features += [Const(0)] * (-len(features) % lanes.count)
        now = [Signal(shape_of(form), name="now") for _ in range(lanes.count)]
        for lane, row in enumerate(lanes.spread(m, delayed(m, place.row, 1))):
            chosen = Value.cast(Array(features[lane :: lanes.count])[row])
            m.d.comb += now[lane].eq(delayed(m, chosen, read - 1))
        shelves = Shelves(m, state, lanes, place, read)
        before = shelves.add(self._table["episode.features"], written=(reading.at(read), now))
        at_ends = [x.matches(form.min_code, form.max_code) for x in now]
        m.d.comb += [
            self.scan.before.eq(Cat(before)),
            self.scan.now.eq(Cat(now)),
            self.clipped.eq(lanes.tally(m, at_ends, reading, read)),
        ]

    def _binary(self, m: Module, state: Decoder, time: Timeline) -> None:
        tiling, quantiser = self._design.tiling, state.add("quantiser", self._quantiser)
        sweep, deep, lanes = self.sweep, self.sweep.deep, self.sweep.lanes.count
        feed(m, quantiser.i, self.start, observation=self.observation)
        m.d.comb += self.clipped.eq(quantiser.o.payload.clipped)
        cells = state.registers(self._table["episode.cell"])
        with m.If(quantiser.o.valid):
            m.d.sync += Cat(cells).eq(quantiser.o.payload.cell)

        active = [
            delayed(m, t * tiling.bank_size + delayed(m, index, deep), deep)
            for t, index in enumerate(tile_indices(tiling, cells))
        ]
        opening = self.head + sweep.read - _MATCH_CYCLES * deep
        start = Signal(range(sweep.rows * lanes + 1), reset_less=True)  # of the row
        m.d.sync += start.eq(Mux(time.at(opening), 0, start + lanes))
        for side, cycle in ((self.scan.before, _INDEX_CYCLES * deep), (self.scan.now, opening)):
            distances = [time.latch(feature, cycle) - start for feature in active]
            on = [any_of([d == lane for d in distances]) for lane in range(lanes)]
            m.d.comb += side.eq(Cat(self._match(m, distances) if deep else on))

    def _match(self, m: Module, distances: list[Value]) -> list[Value]:
        """Whether each lane is at one of the `distances`. Tilings so far apart that they never
        meet in a row share their wires to the lanes."""
        lanes = self.sweep.lanes
        bits = (lanes.count - 1).bit_length()
        ways = 1 + beats_for((1 << bits) - 1, self._design.tiling.bank_size)
        near = [
            delayed(m, Mux(distance[bits:].any(), 0, Cat(distance[:bits], 1)), 1)
            for distance in (delayed(m, d, 1) for d in distances)
        ]
        shared = [
            lanes.spread(m, delayed(m, any_of(near[way::ways]), 1))
            for way in range(min(ways, len(near)))
        ]
        return [
            delayed(m, any_of([way[lane] == lane + (1 << bits) for way in shared]), 1)
            for lane in range(lanes.count)
        ]
