"""Extra stages for a fast clock. A `deep` block has them, and computes just what it did without."""

from amaranth import Cat, Module, Signal, Value, signed

from cognimat.hdl.block import delayed
from cognimat.hdl.rounding import round_off, saturate
from cognimat.spec.formats import Narrowing
from cognimat.spec.schema import Hardware

#: Up to this clock, an ECP5 can add, round and saturate in one cycle.
SHALLOW_MHZ = 50
#: What `narrow_in_stages` takes if it is deep.
NARROW_CYCLES = 2


def is_deep(hardware: Hardware) -> bool:
    return (hardware.clock_mhz or 0) > SHALLOW_MHZ


def narrow_in_stages(
    m: Module, x: Value, how: Narrowing, noise: Value, *, deep: bool
) -> tuple[Value, Value]:
    """`rounding.narrow`, and if `deep` with a register before the rounding and one after it."""
    return narrow_in_halves(m, delayed(m, x, deep), how, delayed(m, noise, deep), deep=deep)


def narrow_in_halves(
    m: Module, x: Value, how: Narrowing, noise: Value, *, deep: bool
) -> tuple[Value, Value]:
    """The same with only the second register, for an `x` that comes straight from one."""
    if not (deep and how.dropped and how.rounding == "nearest-even"):
        return saturate(m, delayed(m, round_off(m, x, how, noise), deep), how.target)
    # The adder need not wait to learn of a tie: round half up, and then make a tie even.
    exact = Signal(signed(max(how.source.width, how.dropped + 1)))
    m.d.comb += exact.eq(x)
    lost = exact[: how.dropped]
    up = delayed(m, exact.shift_right(how.dropped) + lost[-1], 1)
    tie = delayed(m, lost == 1 << how.dropped - 1, 1)
    return saturate(m, Cat(up[0] & ~tie, up[1:]).as_signed(), how.target)
