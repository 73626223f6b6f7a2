"""State with a row for each slot, in a pipeline that takes a sample in every cycle."""

from collections.abc import Callable, Sequence

from amaranth import Cat, Module, Mux, Signal, Value

from cognimat.hdl.block import Timeline, delayed, shape_of
from cognimat.hdl.bus import Decoder
from cognimat.hdl.stored import stored
from cognimat.spec.state import Array

#: From a slot to its row.
LATENCY = 2


def row_of(
    m: Module,
    state: Decoder,
    array: Array,
    slot: Value,
    write: tuple[Value, Value, Sequence[Value]],
) -> list[Value]:
    """`write` is a strobe, a slot and its new row. A `slot` given from that cycle on sees it."""
    (addressed, *element), (strobe, written, values) = state.indices(array), write
    row = delayed(m, Mux(state.access.active, addressed, slot), 1)
    initial = array.codes(array.initial).reshape(array.shape[0], -1)
    return [
        stored(
            m,
            state,
            array,
            row,
            (strobe, written, value),
            name=f"_{k}",
            rows=initial[:, k],
            bus_row=row,
            selected=Cat(element) == k,
        )
        for k, value in enumerate(values)
    ]


def revise(
    m: Module,
    state: Decoder,
    array: Array,
    slot: Value,
    strobe: Value,
    change: Callable[[list[Value]], Sequence[Value]],
) -> tuple[list[Value], list[Value]]:
    """Returns the old row and the new one, `LATENCY` cycles after `slot` and its `strobe`.

    The same slot may come again in the very next cycle, and then gets the new row by forwarding.
    """
    new = [Signal(shape_of(array.format)) for _ in range(array.size // array.shape[0])]
    time = Timeline(m, strobe)
    again = delayed(m, time.at(1) & (slot == delayed(m, slot, 1)), LATENCY)
    read = row_of(m, state, array, slot, (time.at(LATENCY), delayed(m, slot, LATENCY), new))
    old = [Mux(again, delayed(m, last, 1), kept) for last, kept in zip(new, read, strict=True)]
    m.d.comb += [target.eq(value) for target, value in zip(new, change(old), strict=True)]
    return old, list(new)
