"""The models of the cells that Yosys has only as black boxes."""

import pytest
from amaranth.sim import Simulator

from cognimat import ToolError
from cognimat.sim.cells import MODELS, Cell


def test_a_mode_that_has_no_model_is_not_guessed():
    with pytest.raises(ToolError, match="no model of a DP16KD with CLKAMUX = INV"):
        MODELS["DP16KD"](Cell("DP16KD", {"CLKAMUX": "INV"}))


def test_a_block_ram_has_byte_enables_and_spoils_a_read_that_meets_a_write():
    widths = dict.fromkeys(("BIT_WIDTH_0", "BIT_WIDTH_1"), f"{16:b}")
    cell = Cell("SDPB", widths | {"INIT_RAM_00": f"{0x5678_1234:b}"})
    simulator, seen = Simulator(MODELS["SDPB"](cell)), []

    async def bench(context):
        def drive(**pins):
            for name, value in pins.items():
                context.set(cell.inputs[name], value)

        word_1, low_byte = 1 << 4, 0b01
        for writing, read in ((0, word_1), (1, 0), (0, word_1), (1, word_1)):
            drive(CEA=writing, ADA=word_1 | low_byte, DI=0xABCD, CEB=1, ADB=read, CLKA=0, CLKB=0)
            drive(CLKB=1)
            drive(CLKA=1)
            seen.append(context.get(cell.outputs["DO"]))

    simulator.add_testbench(bench)
    simulator.run()
    assert seen == [0x5678, 0x1234, 0x56CD, 0x56CD ^ 0xFF]
