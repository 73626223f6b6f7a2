"""Models of the block RAMs and multipliers that Yosys has only as black boxes.

They cover the modes that a build can give them, and refuse any other.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from amaranth import Cat, ClockDomain, Const, Module, Mux, Signal, Value
from amaranth.lib.memory import Memory

from cognimat.errors import ToolError

_ROWS = 512  #: Of a block RAM at its widest, which is four bytes.


class Cell:
    """One cell of a netlist in Yosys's JSON, and the ports that its model has asked for."""

    def __init__(self, kind: str, parameters: dict[str, str]) -> None:
        self.kind, self._parameters = kind, parameters
        self.inputs: dict[str, Signal] = {}
        self.outputs: dict[str, Signal] = {}

    def number(self, name: str) -> int:
        return int(self._parameters.get(name, "0").replace("x", "0"), 2)

    def text(self, name: str, default: str) -> str:
        return self._parameters.get(name, default).strip()

    def only(self, **modes: str) -> None:
        for name, modelled in modes.items():
            if (mode := self.text(name, modelled)) != modelled:
                raise ToolError(f"there is no model of a {self.kind} with {name} = {mode}")

    def input(self, name: str, width: int = 1) -> Signal:
        return self.inputs.setdefault(name, Signal(width, name=name))

    def output(self, name: str, width: int = 1) -> Signal:
        return self.outputs.setdefault(name, Signal(width, name=name))


def _pins(port: Callable[[str], Signal], name: str, width: int) -> Value:
    """Lattice gives each bit of a bus a port of its own."""
    return Cat(port(f"{name}{bit}") for bit in range(width))


@dataclass(frozen=True)
class _Port:
    """`address` counts bits, eight to a byte. A wider word has byte enables in its low bits."""

    width: int
    clock: Value
    enable: Value
    address: Value
    write: Value
    data_in: Value
    reset: Value
    reset_mode: str  #: "SYNC" or "ASYNC".
    data_out: Value
    while_writing: str = "hold"  #: What it reads: "hold", "new" or "old".
    output_enable: Value | None = None  #: Of its output register, if that is in use.


def _block_ram(byte: int, contents: int, *ports: _Port) -> Module:
    """A read of a word that the other port is writing is undefined, so here it is wrong.

    Of two writes to one row in one cycle, one is lost.
    """
    m, row_bits = Module(), 4 * byte
    rows = [contents >> row_bits * row & (1 << row_bits) - 1 for row in range(_ROWS)]
    m.submodules.rows = memory = Memory(shape=row_bits, depth=_ROWS, init=rows)

    def place(port: _Port) -> tuple[Value, Value]:
        """The row, and the first bit in it."""
        low = (port.width if port.width < byte else port.width // byte * 8).bit_length() - 1
        first = Cat(Const(0, low), port.address[low:5])
        return port.address[5:], first[3:] * byte + first[:3]

    def written(port: _Port) -> Signal:
        """The bits of its row that the port writes in this cycle."""
        enables = port.address[: port.width // byte] if port.width > byte else Const(1)
        lanes = Cat(bit.replicate(port.width // len(enables)) for bit in enables)
        mask = Signal(row_bits)
        m.d.comb += mask.eq(Mux(port.enable & port.write, lanes << place(port)[1], 0))
        return mask

    masks = [written(port) for port in ports]
    for number, (port, mask) in enumerate(zip(ports, masks, strict=True)):
        m.domains += (domain := ClockDomain(f"port{number}", reset_less=True, local=True))
        read, write = memory.read_port(domain="comb"), memory.write_port(domain=domain.name)
        row, first = place(port)
        m.d.comb += [domain.clk.eq(port.clock), read.addr.eq(row), write.addr.eq(row)]
        m.d.comb += write.data.eq(read.data & ~mask | port.data_in[: port.width] << first & mask)
        m.d.comb += write.en.eq(mask.any())

        seen = write.data if port.while_writing == "new" else read.data
        for other, others_mask in zip(ports, masks, strict=True):
            if other is not port:
                seen ^= Mux(place(other)[0] == row, others_mask, 0)
        latch, at_once = Signal(port.width), port.reset & (port.reset_mode == "ASYNC")
        with m.If(port.reset):
            m.d[domain.name] += latch.eq(0)
        with m.Elif(port.enable & ~(port.write & (port.while_writing == "hold"))):
            m.d[domain.name] += latch.eq(seen >> first)
        if port.output_enable is not None:
            latch = _register(m, domain, latch, port.output_enable, port.reset)
        m.d.comb += port.data_out.eq(Mux(at_once, 0, latch))
    return m


def _register(m: Module, domain: ClockDomain, value: Value, enable: Value, reset: Value) -> Signal:
    held = Signal(value.shape())
    with m.If(reset | enable):
        m.d[domain.name] += held.eq(Mux(reset, 0, value))
    return held


def _operand(bits: Value, signed: Value) -> Value:
    return Cat(bits, bits[-1] & signed).as_signed()


def _dp16kd(cell: Cell) -> Module:
    """At 36 bits, port A writes and port B reads, each with the data pins of both."""
    cell.only(CSDECODE_A="0b000", CSDECODE_B="0b000")
    cell.only(CLKAMUX="CLKA", CLKBMUX="CLKB")
    registered = {p: cell.text(f"REGMODE_{p}", "NOREG") == "OUTREG" for p in "AB"}
    modes = {"NORMAL": "hold", "WRITETHROUGH": "new", "READBEFOREWRITE": "old"}
    widths = {p: cell.number(f"DATA_WIDTH_{p}") for p in "AB"}
    data_in = {p: _pins(cell.input, f"DI{p}", 18) for p in "AB"}
    data_out = {p: _pins(cell.output, f"DO{p}", 18) for p in "AB"}
    if widths["A"] == 36:
        data_in["A"] = Cat(data_in.values())
    if widths["B"] == 36:
        cell.only(REGMODE_A=cell.text("REGMODE_B", "NOREG"))
        data_out = {"A": Cat(), "B": Cat(data_out.values())}
    ports = (
        _Port(
            widths[p],
            clock=cell.input(f"CLK{p}"),
            enable=cell.input(f"CE{p}") & (_pins(cell.input, f"CS{p}", 3) == 0),
            address=_pins(cell.input, f"AD{p}", 14),
            write=cell.input(f"WE{p}"),
            data_in=data_in[p],
            reset=cell.input(f"RST{p}"),
            reset_mode=cell.text("RESETMODE", "SYNC"),
            data_out=data_out[p],
            while_writing=modes[cell.text(f"WRITEMODE_{p}", "NORMAL")],
            output_enable=cell.input(f"OCE{p}") if registered[p] else None,
        )
        for p in "AB"
    )
    # Each INITVAL has 16 words of 18 bits, 20 bits apart.
    words = (cell.number(f"INITVAL_{w // 16:02X}") >> w % 16 * 20 & 0x3FFFF for w in range(1024))
    return _block_ram(9, sum(word << 18 * w for w, word in enumerate(words)), *ports)


def _mult18x18d(cell: Cell) -> Module:
    m = Module()
    cell.only(REG_PIPELINE_CLK="NONE", RESETMODE="SYNC")

    def through(name: str, value: Value) -> Value:
        if cell.text(f"REG_{name}_CLK", "NONE") == "NONE":
            return value
        cell.only(**{f"REG_{name}_{pin}": f"{pin}0" for pin in ("CLK", "CE", "RST")})
        m.domains += (domain := ClockDomain(name.lower(), reset_less=True, local=True))
        m.d.comb += domain.clk.eq(cell.input("CLK0"))
        return _register(m, domain, value, cell.input("CE0"), cell.input("RST0"))

    a, b = (
        through(f"INPUT{name}", _operand(_pins(cell.input, name, 18), cell.input(f"SIGNED{name}")))
        for name in "AB"
    )
    m.d.comb += _pins(cell.output, "P", 36).eq(through("OUTPUT", a * b))
    return m


def _gowin_ram(arrangement: str, byte: int, cell: Cell) -> Module:
    """A "single" port, "dual" ports, or "semi-dual" ones of which A writes and B reads."""
    cell.only(READ_MODE="0", READ_MODE0="0", READ_MODE1="0")
    pins, ports = byte * (2 if arrangement == "dual" else 4), []
    for p, n in [("", "")] if arrangement == "single" else [("A", "0"), ("B", "1")]:
        if arrangement == "semi-dual":
            write, data_in = Const(p == "A"), cell.input("DI", pins)
            data_out = cell.output("DO", pins) if p == "B" else Cat()
        else:
            write, data_in = cell.input(f"WRE{p}"), cell.input(f"DI{p}", pins)
            data_out = cell.output(f"DO{p}", pins)
        selected = cell.input(f"BLKSEL{p}", 3) == cell.number(f"BLK_SEL_{n}".rstrip("_"))
        port = _Port(
            cell.number(f"BIT_WIDTH_{n}".rstrip("_")),
            clock=cell.input(f"CLK{p}"),
            enable=cell.input(f"CE{p}") & selected,
            address=cell.input(f"AD{p}", 14),
            write=write,
            data_in=data_in,
            reset=cell.input(f"RESET{p}"),
            reset_mode=cell.text("RESET_MODE", "SYNC"),
            data_out=data_out,
            while_writing=("hold", "new", "old")[cell.number(f"WRITE_MODE{n}")],
        )
        ports.append(port)
    contents = sum(cell.number(f"INIT_RAM_{i:02X}") << 32 * byte * i for i in range(64))
    return _block_ram(byte, contents, *ports)


def _gowin_mult18x18(cell: Cell) -> Module:
    cell.only(AREG="0", BREG="0", OUT_REG="0", PIPE_REG="0")
    m = Module()
    a, b = (_operand(cell.input(name, 18), cell.input(f"{name}SIGN")) for name in "AB")
    m.d.comb += cell.output("DOUT", 36).eq(a * b)
    return m


MODELS: dict[str, Callable[[Cell], Any]] = {
    "DP16KD": _dp16kd,
    "MULT18X18D": _mult18x18d,
    "SP": partial(_gowin_ram, "single", 8),
    "SPX9": partial(_gowin_ram, "single", 9),
    "SDPB": partial(_gowin_ram, "semi-dual", 8),
    "SDPX9B": partial(_gowin_ram, "semi-dual", 9),
    "DPB": partial(_gowin_ram, "dual", 8),
    "DPX9B": partial(_gowin_ram, "dual", 9),
    "MULT18X18": _gowin_mult18x18,
}
