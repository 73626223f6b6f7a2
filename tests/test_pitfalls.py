"""Corners in which neighbouring tools gave wrong results, and that no other test singles out."""

import itertools

import numpy as np
import pytest
from amaranth import Const, Module, signed
from amaranth.sim import Simulator
from support import declared, net_spec

import cognimat
from cognimat.boards.catalogue import find_board
from cognimat.boards.synthesis import Synthesis
from cognimat.hdl.bernoulli import Bernoulli
from cognimat.hdl.block import Block, delayed, feed
from cognimat.hdl.cog import Cog
from cognimat.hdl.multiplier import LATENCY, multiply
from cognimat.sim.native import Native
from cognimat.sim.netlist import netlist_verilog
from cognimat.spec.formats import Format, Narrowing
from cognimat.spec.ports import Field, Port
from cognimat.spec.state import Layout, StateTable

TOP, STEP = 256 - 2**-7, 2**-7
WIDE = {"features.tilings": 3, "features.tiles": 2, "traces.length": 1, "numbers.weight": "Q9.7"}


@pytest.mark.parametrize(("backend", "lanes"), [("fixed", 1), ("rtl", 1), ("rtl", 3)])
def test_extreme_sums_saturate_once_and_decide_as_whole_numbers_do(bare_path, backend, lanes):
    """The preference has 8 bits, and the sum 18. With no Verilator, Amaranth runs the RTL."""
    sums = [*itertools.permutations((TOP, TOP, -TOP)), (TOP,) * 3, (-256,) * 3]
    sums += [(TOP, -256, last) for last in (0, STEP, 2 * STEP)]
    with cognimat.open(
        declared(WIDE | {"hardware.lanes": lanes}, {"low": 0, "high": 1}), backend
    ) as agent:
        agent.freeze()
        shapes = {n: x.shape for n, x in agent.state().items() if n.endswith(".weight")}
        for terms in dict.fromkeys(sums):
            column = np.array(terms, float)[:, None]
            agent.set_state({name: np.broadcast_to(column, s) for name, s in shapes.items()})
            assert agent.reset([0.5]) == (sum(terms) > 0)
            assert agent.value == np.clip(sum(terms), -256, TOP)


def test_a_small_threshold_meets_a_sum_of_extremes():
    keys = {"neurons": 1, "neuron": "plain", "activation": "step", "threshold": 0.01}
    keys |= {"sources": [[f"x{n}" for n in range(8)]], "numbers.weight": "Q8.8"}
    with cognimat.open(net_spec(keys | {"weights": [[127.0] * 8]}, inputs=8)) as agent:
        for high in range(9):
            assert agent.reset([1.0] * high + [-1.0] * (8 - high)) == (high > 4)


def test_a_draw_with_its_top_bit_set_is_not_negative_in_amaranths_simulator():
    """`test_bernoulli_units_over_every_preference` holds the Verilog to the same."""
    unit = Bernoulli(Narrowing(Format(5, 4), Format(3, 3)), Format(1, 8, signed=False), units=1)

    async def bench(context):
        for preference, chance in itertools.product((-32, -8, 8, 32), (0x1000, 0x8000, 0xF000)):
            context.set(
                unit.i.payload, {"preference": [preference], "chance": [chance], "explore": 1}
            )
            for valid in (1, 0):
                context.set(unit.i.valid, valid)
                await context.tick()
            expected = chance / 2**16 < 1 / (1 + np.exp(-preference / 16))
            assert context.get(unit.o.payload.word) == expected

    simulator = Simulator(unit)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


def test_a_dense_trace_of_either_sign_decays_to_zero():
    spec = declared({"features.encoder": "raw"}, {"low": [-1.0, -1.0], "high": [1.0, 1.0]})
    with cognimat.open(spec) as agent:
        agent.reset([1.0, -1.0])
        agent.step([0.0, 0.0], 0.0)
        assert np.sign(agent.state()["critic.trace"]).ravel().tolist() == [1, -1]
        for _ in range(100):
            agent.step([0.0, 0.0], 0.0)
        assert not any(x.any() for name, x in agent.state().items() if name.endswith(".trace"))


CONSTANTS = (7, 117, 255, -32768)


class Products(Block):
    """Of x with each constant, and with itself."""

    latency = LATENCY

    def __init__(self):
        super().__init__(StateTable(), {"x": signed(16)}, {f"p{n}": signed(32) for n in range(5)})

    def elaborate(self, platform):
        m, x = Module(), self.i.payload.x
        factors = enumerate([*map(Const, CONSTANTS), x])
        products = {f"p{n}": multiply(m, str(n), x, factor) for n, factor in factors}
        feed(m, self.o, delayed(m, self.i.valid, LATENCY), **products)
        return m


@pytest.mark.slow
@pytest.mark.verilator
@pytest.mark.parametrize(
    "board", ["icebreaker", "ulx3s-85f", "ice40_hx8k_b_evn:ICE40HX8KBEVNPlatform"]
)
def test_constant_factors_survive_synthesis_with_and_without_dsp_blocks(board):
    cog = Cog(Products())
    cog.layout = Layout(
        Port(Field("x", Format(16, 0))), Port(Field("p", Format(32, 0), (5,))), StateTable()
    )
    netlist = Synthesis(cog, find_board(board)).run()
    assert ("SB_MAC16" in netlist.file.read_text()) == (board == "icebreaker")
    x = np.arange(-32768, 32768)
    engine = Native(cog, verilog=netlist_verilog(netlist), optimise=False)
    products = engine.run((x[:, None] & 0xFFFF).astype(np.uint32)).view(np.int32)
    assert np.array_equal(products, np.column_stack([*np.outer(CONSTANTS, x), x * x]))
