"""An array of the state in a RAM, which the bus borrows while the pipeline is empty."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib.memory import Memory

from cognimat.hdl.block import shape_of
from cognimat.hdl.bus import Decoder
from cognimat.hdl.ram import Ram
from cognimat.spec.state import Array


def stored(
    m: Module,
    state: Decoder,
    array: Array,
    read_row: Value,
    write: tuple[Value, Value, Value] | None = None,
    *,
    name: str = "",
    rows: Any = None,
    bus_row: Value | None = None,
    selected: Value | int = 1,
    latency: int = 1,
) -> Value:
    """The element at `read_row`, `latency` cycles later. `write` is a strobe, a row and the data.

    For a part or a copy of the array, give its initial `rows`, the row that the bus means, and
    whether the bus means this part at all.
    """
    access, rows = state.access, array.codes(array.initial) if rows is None else rows
    ram = Ram(shape_of(array.format), len(rows), init=rows.tolist(), latency=latency)
    m.submodules[array.name.replace(".", "_") + name] = ram
    bus_row = state.indices(array)[0] if bus_row is None else bus_row
    loading = state.expose(state.hit(array) & selected, ram.read_data)
    strobe, row, data = write or (0, 0, 0)
    clearing = 0 if array.kept else access.clear
    m.d.comb += [
        ram.read_row.eq(Mux(access.active, bus_row, read_row)),
        ram.write.eq(strobe | loading | clearing),
        ram.write_row.eq(Mux(clearing, access.address, Mux(strobe, row, bus_row))),
        ram.write_data.eq(Mux(strobe, data, access.write_data)),
    ]
    return ram.read_data


def constant(m: Module, name: str, shape: Any, rows: list[Any], read_row: Value) -> Any:
    """The same for a table that is fixed at build time."""
    m.submodules[name] = rom = Memory(shape=shape, depth=max(2, len(rows)), init=rows)
    port, row = rom.read_port(), Signal(shape)
    m.d.comb += [port.addr.eq(read_row), row.eq(port.data)]
    return row
