"""Division and square roots, digit by digit. Each result is steady until the next start."""

from amaranth import Cat, Module, Mux, Signal, Value

from cognimat.hdl.block import Timeline, beats_for
from cognimat.hdl.bus import any_of


def cycles_for(bits: int) -> int:
    """For a quotient of so many bits, or the root of a square of so many."""
    return 1 + beats_for(bits, 4)


def divide(m: Module, time: Timeline, cycle: int, x: Value, y: Value, bits: int) -> Value:
    """⌊x / y⌋ of the unsigned values in `cycle`, `cycles_for` later. It must fit in `bits`.

    A cycle finds two digits of two bits, each by three subtractions side by side.
    """
    steps = cycles_for(bits) - 1
    once, thrice = time.latch(y, cycle), time.latch((y + (y << 1))[: len(y) + 2], cycle)
    digits, rest = Signal(4 * steps, reset_less=True), Signal(len(y), reset_less=True)
    more_digits, more_rest = digits, rest
    for _ in range(2):
        tried = Cat(more_digits[-2:], more_rest)
        left, chosen = Signal(len(y)), Signal(2)
        m.d.comb += left.eq(tried)
        for digit, multiple in enumerate((once, once << 1, thrice), 1):
            difference = tried - multiple
            with m.If(~difference[-1]):
                m.d.comb += [left.eq(difference), chosen.eq(digit)]
        more_digits, more_rest = Cat(chosen, more_digits[:-2]), left
    busy = any_of([time.at(cycle + 1 + step) for step in range(steps)])
    with m.If(time.at(cycle)):
        m.d.sync += Cat(digits, rest).eq(x)
    with m.Elif(busy):
        m.d.sync += [digits.eq(more_digits), rest.eq(more_rest)]
    return digits[:bits]


def root(m: Module, time: Timeline, cycle: int, square: Value) -> Value:
    """⌊√square⌋ of the unsigned value in `cycle`, `cycles_for` later."""
    steps = cycles_for(len(square)) - 1
    bits = 2 * steps
    left, found, rest = (Signal(n, reset_less=True) for n in (2 * bits, bits, bits + 2))
    last = time.at(cycle + steps)
    busy, more_root, more_rest = Signal(), found, rest
    for pair in (left[-2:], left[-4:-2]):
        tried, trial = Cat(pair, more_rest)[: len(rest) + 1], Cat(1, 0, more_root)
        more_rest = Mux(tried >= trial, tried - trial, tried)[: len(rest)]
        more_root = Cat(tried >= trial, more_root)[:bits]
    with m.If(time.at(cycle)):
        m.d.sync += [left.eq(square), found.eq(0), rest.eq(0), busy.eq(1)]
    with m.Elif(busy):
        m.d.sync += [left.eq(left << 4), found.eq(more_root), rest.eq(more_rest)]
        m.d.sync += busy.eq(~last)
    return found
