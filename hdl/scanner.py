"""The features of the dense store, swept past its columns one row of `lanes` in each cycle."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cognimat.hdl.block import Timeline, beats_for, delayed, feed, row_and_lane, shape_of
from cognimat.hdl.bus import Access, Decoder, any_of
from cognimat.hdl.encoder import Quantiser, tile_indices
from cognimat.hdl.ram import Ram
from cognimat.spec.actor_critic.dense import DenseDesign
from cognimat.spec.formats import ELEMENT_TURN

#: The stages of a row, in cycles after its address.
READ, ROUND, WRITE, SUM = 1, 3, 4, 7
_MOST_QUANTISER_BEATS = 5


def lanes_of(design: DenseDesign) -> int:
    return min(design.spec.hardware.lanes, design.size)


def scan_layout(design: DenseDesign) -> data.StructLayout:
    lanes, rows = lanes_of(design), beats_for(design.size, lanes_of(design))
    return data.StructLayout(
        {
            "valid": 1,  # with `read_row`, as are the next two
            "first": 1,
            "last": 1,
            "tracing": 1,  # low for a sweep that only writes the waiting update
            "read_row": range(rows),
            "write_row": range(rows),  # at WRITE; the bus has both rows while it is active
            "bus_lane": range(lanes),
            "before": shape_of(design.feature, lanes),  # at READ
            "now": shape_of(design.feature, lanes),
            "noise": design.noise_bits,  # at ROUND: the draw, turned as for the row's first feature
        }
    )


class Scanner(wiring.Component):
    """The first row's address comes `head` + 1 cycles after `start`, or 1 after `flush`.

    Feature i is in lane ``i % lanes`` of row ``i // lanes``. `observation` must stay steady.
    """

    def __init__(self, design: DenseDesign) -> None:
        self._design, self._table, self._lanes = design, design.layout.state, lanes_of(design)
        self.rows, self.head, clips = beats_for(design.size, self._lanes), 0, self._lanes
        inputs = design.layout.sample.fields["observation"]
        if not design.raw:
            lanes = beats_for(inputs.size, _MOST_QUANTISER_BEATS)
            self._quantiser = Quantiser(self._table, inputs, design.tiling, lanes=lanes)
            self.head, clips = self._quantiser.latency, len(self._quantiser.o.payload.clipped)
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
        scan, access, time = self.scan, self.access, Timeline(m, self.start)
        row, valid, first, tracing = Signal(range(self.rows)), Signal(), Signal(), Signal()
        last, begin = valid & (row == self.rows - 1), time.at(self.head) | self.flush
        m.d.sync += [first.eq(begin), valid.eq(begin | valid & ~last)]
        m.d.sync += row.eq(Mux(valid & ~last, row + 1, 0))
        with m.If(begin):
            m.d.sync += tracing.eq(~self.flush)

        noise = Signal.like(self.draw, reset_less=True)
        turned = noise.rotate_right(ELEMENT_TURN * self._lanes)
        m.d.sync += noise.eq(Mux(delayed(m, first, ROUND - 1), self.draw, turned))

        feature = access.address[: (self._design.size - 1).bit_length()]
        found, bus_lane = row_and_lane(m, feature, self._lanes)
        bus_row = Mux(access.clear, access.address, found)
        m.d.comb += [
            scan.valid.eq(valid),
            scan.first.eq(first),
            scan.last.eq(last),
            scan.tracing.eq(tracing),
            scan.read_row.eq(Mux(access.active, bus_row, row)),
            scan.write_row.eq(Mux(access.active, bus_row, delayed(m, row, WRITE))),
            scan.bus_lane.eq(bus_lane),
            scan.noise.eq(noise),
        ]
        with Decoder(m, access) as state:
            if self._design.raw:
                self._raw(
                    m, state, delayed(m, row, READ), Timeline(m, valid).at(READ) & tracing, bus_row
                )
            else:
                self._binary(m, state, time, first)
        return m

    def _raw(self, m: Module, state: Decoder, row: Value, reading: Value, bus_row: Value) -> None:
        scan, access, form = self.scan, self.access, self._design.feature
        features = [
            *self.observation,
            *[Const(1 << form.fraction)] * self._design.spec.features.bias,
        ]
        features += [Const(0)] * (-len(features) % self._lanes)
        array = self._table["episode.features"]
        stored, initial = state.hit(array), array.codes(array.initial).tolist()
        for lane, (before, now) in enumerate(zip(scan.before, scan.now, strict=True)):
            ram = Ram(shape_of(form), self.rows, init=initial[lane :: self._lanes])
            m.submodules[f"features_{lane}"] = ram
            loading = state.expose(stored & (scan.bus_lane == lane), ram.read_data)
            m.d.comb += [
                now.eq(Array(features[lane :: self._lanes])[row]),
                before.eq(ram.read_data),
                ram.read_row.eq(scan.read_row),
                ram.write.eq(reading | loading | access.clear),
                ram.write_row.eq(Mux(access.active, bus_row, row)),
                ram.write_data.eq(Mux(access.active, access.write_data, now)),
                self.clipped[lane].eq(reading & now.matches(form.min_code, form.max_code)),
            ]

    def _binary(self, m: Module, state: Decoder, time: Timeline, first: Value) -> None:
        tiling, quantiser = self._design.tiling, state.add("quantiser", self._quantiser)
        feed(m, quantiser.i, self.start, observation=self.observation)
        m.d.comb += self.clipped.eq(quantiser.o.payload.clipped)
        cells = state.registers(self._table["episode.cell"])
        with m.If(quantiser.o.valid):
            m.d.sync += Cat(cells).eq(quantiser.o.payload.cell)

        active = [t * tiling.bank_size + i for t, i in enumerate(tile_indices(tiling, cells))]
        start = Signal(range(self.rows * self._lanes + 1), reset_less=True)  # of the row at READ
        m.d.sync += start.eq(Mux(first, 0, start + self._lanes))
        for side, cycle in ((self.scan.before, 0), (self.scan.now, self.head + 1)):
            distances = [time.latch(feature, cycle) - start for feature in active]
            m.d.comb += [
                x.eq(any_of([d == lane for d in distances])) for lane, x in enumerate(side)
            ]
