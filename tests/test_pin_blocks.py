"""The blocks on the pins, cycle by cycle, and the formulas against exact arithmetic."""

import random
from fractions import Fraction

import numpy as np
import pytest
from support import MOTOR, resolved

from cognimat.backends import cog_of
from cognimat.boards.shell import core_of
from cognimat.golden.io import formulas as golden
from cognimat.golden.jit import entry
from cognimat.hdl.io.adc import Adc
from cognimat.hdl.io.formulas import Calculator
from cognimat.hdl.io.sensors import Debouncer, Quadrature
from cognimat.sim.pysim import Stepper
from cognimat.spec.formats import FLAG, Format
from cognimat.spec.io.design import ARMED
from cognimat.spec.io.formulas import ABSOLUTE, SQUARE, Formulas
from cognimat.spec.io.signals import Linear

GRAY = [(0, 0), (1, 0), (1, 1), (0, 1)]  # A leads


def simulate(block, bench):
    stepper = Stepper(block)

    async def job():
        return await bench(stepper.context)

    return stepper.wait(job())


def test_a_contact_counts_once_it_has_stopped_bouncing():
    block = Debouncer(5)

    async def bench(sim):
        levels = []
        for pin in [0] * 4 + [1, 0, 1, 1, 1, 1, 0] + [1] * 9 + [0, 0, 0, 0, 1, 1, 1, 1]:
            sim.set(block.pin, pin)
            await sim.tick()
            levels.append(sim.get(block.level))
        return levels

    assert simulate(block, bench) == [0] * 17 + [1] * 11


@pytest.mark.parametrize("wrap", [0, 12, 16])
def test_an_encoder_counts_every_edge_and_no_glitch(wrap):
    block, chance = Quadrature(Format(8, 0), Format(8, 0), filter=3, wrap=wrap), random.Random(1)

    async def bench(sim):
        async def show(a, b, cycles):
            sim.set(block.a, a)
            sim.set(block.b, b)
            await sim.tick().repeat(cycles)

        count = 0
        await show(0, 0, 5)
        for edge in range(200):
            count += 1 if chance.random() < (0.8 if edge < 80 else 0.2) else -1
            a, b = GRAY[count % 4]
            await show(a, b, 4)
            await show(1 - a, 1 - b, 2)
            await show(a, b, 4)
            expected = (count + wrap // 2) % wrap - wrap // 2 if wrap else count
            assert (sim.get(block.position), sim.get(block.moved)) == (expected, count)
        assert not sim.get(block.fault)
        await show(*GRAY[(count + 2) % 4], 8)
        assert sim.get(block.fault)

    simulate(block, bench)


def test_a_position_that_leaves_its_format_is_a_fault_and_does_not_wrap():
    block = Quadrature(Format(3, 0), Format(8, 0), filter=1)

    async def bench(sim):
        for count in range(6):
            for line, level in zip((block.a, block.b), GRAY[count % 4], strict=True):
                sim.set(line, level)
            await sim.tick().repeat(6)
            assert (sim.get(block.position), sim.get(block.fault)) == (min(count, 3), count > 3)

    simulate(block, bench)


@pytest.mark.parametrize(("bits", "half"), [(10, 3), (12, 6)])
def test_the_converter_is_read_as_its_data_sheet_says(bits, half):
    """Five bits go in. The chip samples for one clock, and gives a null bit and then its code."""
    block, codes = Adc([6, 1], bits=bits, half=half), {6: 2**bits - 3, 1: 0x155}

    async def bench(sim):
        sim.set(block.start, 1)
        taken, before, cycles, widths = [], 0, 0, [0]
        while not sim.get(block.done):
            await sim.tick()
            sim.set(block.start, 0)
            clock, cycles = sim.get(block.clk), cycles + 1
            widths[-1:] = [widths[-1] + 1] if clock == before else [widths[-1], 1]
            if sim.get(block.cs):
                taken = []
            elif clock > before:
                taken.append(sim.get(block.din))
            elif clock < before and len(taken) >= 6:
                assert taken[:2] == [1, 1]
                code = codes[int("".join(map(str, taken[2:5])), 2)]
                sim.set(block.dout, code << len(taken) - 6 >> bits & 1)
            before = clock
            assert not sim.get(block.fault)
        assert min(widths[:-1]) >= half
        return cycles, list(sim.get(block.codes))

    assert simulate(block, bench) == (2 * 2 * half * (bits + 8), list(codes.values()))


@entry
def calculate(sums):
    golden.calculate(sums, 0, len(sums.rows))


@pytest.mark.parametrize("seed", range(3))
def test_the_formulas_are_exact_sums_rounded_once_in_both_twins(seed):
    chance = random.Random(seed)
    sources = [Format(24, 0), Format(12, 0, signed=False), FLAG, Format(9, 0)]
    formulas, forms = Formulas(sources), [Format(16, 0), Format(7, 0, signed=False), Format(18, 0)]
    linears = [
        Linear({s: chance.gauss(0, 1) * 2.0 ** (10 - f.width) for s, f in enumerate(sources)}, 40.3)
        for _ in forms
    ]
    places = [formulas.add(linear, form, "") for linear, form in zip(linears, forms, strict=True)]
    formulas.add_negative(Linear({3: -0.3}, 0.9), "")
    formulas.add(Linear(), Format(20, 0), "", (places[0], -1, ABSOLUTE), (3, 0.25, SQUARE))
    rows = range(len(formulas.rows))
    block, model = Calculator(formulas, rows[:2], rows[2:]), golden.Calculator.of(formulas)

    async def bench(sim):
        for _ in range(12):
            x = [
                chance.choice([f.min_code, f.max_code, 3, 4, chance.randint(0, f.max_code)])
                for f in sources
            ]
            x = model.values[:4] = [
                min(code, f.max_code) for code, f in zip(x, sources, strict=True)
            ]
            calculate(model)
            for signal, code in zip(block.values, x, strict=False):
                sim.set(signal, code)
            for part, span in enumerate((rows[:2], rows[2:])):
                sim.set(block.start, 1 << part)
                await sim.tick()
                sim.set(block.start, 0)
                await sim.tick().repeat(formulas.cycles(span) - 1)
                assert sim.get(block.done)
            values = [sim.get(value) for value in block.values]
            assert values == model.values.tolist()
            for linear, form, place in zip(linears, forms, places, strict=True):
                exact = linear.offset + sum(Fraction(w) * x[s] for s, w in linear.weights.items())
                assert abs(values[place] - np.clip(exact, form.min_code, form.max_code)) <= 0.76
            assert values[-2:] == [x[3] > 3, int(np.floor(x[3] ** 2 / 4 + 0.5)) - abs(values[4])]

    simulate(block, bench)


def test_the_delay_from_sample_to_pulse_is_the_stated_one_whatever_the_bus_does():
    adc = {
        "chip": "mcp3008",
        **{n: f"pmod2.{i}" for i, n in enumerate(("cs", "clk", "din", "dout"), 1)},
    }
    keys = {"io.adc": adc, "io.analog.current.channel": 0, "io.period": 1.25e-4}
    keys |= {"io.pwm_frequency": 8e3, "io.pwm.motor.slew": 500, "io.pwm.motor.dead_time": 1e-7}
    spec = resolved(MOTOR, keys | {"features.tilings": 2})
    loop = core_of(spec, cog_of(spec), 4e6)
    design, bus = loop.design, loop.bus
    watched = [loop.driven["adc.cs"], loop.driven["pwm.motor.pin"], loop.armed, bus.ack]

    async def bench(sim):
        await sim.tick().repeat(8)
        for signal, value in ((bus.address, loop.layout.state[ARMED].base), (bus.write_data, 1)):
            sim.set(signal, value)
        sim.set(bus.write, 1)
        sim.set(bus.request, 1)
        await sim.tick().until(bus.ack)
        sim.set(bus.write, 0)
        sim.set(bus.address, 0)  # and from now on, the cog's state is read without a pause
        rows = []
        for _ in range(14 * design.timing.period):
            await sim.tick()
            rows.append([sim.get(signal) for signal in watched])
        return np.array(rows).T

    select, pulse, armed, acks = simulate(loop, bench)
    ticks = np.flatnonzero(np.diff(select) < 0) - 2  # the converter is selected two cycles later
    pulses = np.flatnonzero(np.diff(pulse) > 0)
    delays = pulses - ticks[np.searchsorted(ticks, pulses) - 1]
    assert set(np.diff(ticks)) == {design.timing.period}
    assert armed.all()
    assert acks.sum() > 100
    # A pulse in the other direction first waits for the bridge to turn, and for the dead time.
    assert {design.delay} <= set(delays) <= {design.delay, design.delay + 2}
    assert len(delays) > 6
