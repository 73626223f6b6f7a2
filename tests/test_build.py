"""Bitstreams, and what synthesis made of the RTL."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from support import CARTPOLE, KIND, declared, resolved, write

from cognimat import ToolError
from cognimat.backends import cog_of
from cognimat.boards import build
from cognimat.boards.catalogue import find_board
from cognimat.sim.lockstep import Lockstep
from cognimat.sim.native import Native
from cognimat.sim.wired import Wired

SMALL = {"features.tilings": 2, "features.tiles": 3, "hardware.board": "icebreaker"}


def test_the_ulx3s(cli):
    result = cli("build", write(), "--board", "ulx3s-85f", "--json").json
    assert b"LFE5U-85F" in Path(result["bitstream"]).read_bytes()[:100]
    assert result["fmax_mhz"] > result["clock_mhz"] == 25
    # Two lanes each for the inputs, both sums and both of the actor's products; γ; the critic's α.
    assert result["resources"]["dsp"]["used"] == 2 * 5 + 2


def test_missed_timing_fails_and_leaves_no_bitstream(cli):
    bitstream = Path(cli("build", write(), "--json").json["bitstream"])
    answer = cli("build", "tiny.toml", "--set", "hardware.target_mhz=500", "--json")
    assert (answer.status, answer.json["bitstream"], bitstream.exists()) == (1, None, False)
    assert re.search(r"reaches \d+\.\d MHz, and 500 MHz is wanted; lower", answer.err)


def test_an_overfull_part_fails_with_the_remedy(cli):
    answer = cli("build", write(), "--set", "hardware.lanes=2")
    assert answer.status == 1
    assert "12 ICESTORM_DSP (dsp) of 8: lower hardware.lanes" in answer.err


def test_no_clock_figure_is_not_a_pass():
    with pytest.raises(ToolError, match="no clock frequency"):
        build.check_timing({"fmax": {}}, 12, KIND.remedies)


@pytest.mark.parametrize(
    ("board", "file", "lines"),
    [
        ("icebreaker", "top.pcf", ["uart_0__rx__io 6", "uart_0__tx__io 9", "clk12_0__io 35"]),
        (
            "ulx3s-85f",
            "top.lpf",
            ['"uart_0__rx__io" SITE "M1"', '"uart_0__tx__io" SITE "L4"', '"clk25_0__io" SITE "G2"'],
        ),
    ],
)
def test_the_pins_are_those_of_the_makers_pin_files(board, file, lines):
    spec = declared(SMALL)
    pins = build.sources_for(cog_of(spec), KIND.layout(spec), find_board(board))[file]
    assert [line for line in lines if line not in pins] == []


def test_the_ice40_shell_is_held_in_reset_until_block_ram_wakes():
    spec = declared(SMALL)
    rtlil = build.sources_for(cog_of(spec), KIND.layout(spec), find_board("icebreaker"))["top.il"]
    power_on = rtlil[rtlil.index("module \\top.cd_sync") :].split("\nend\n")[0]
    cycles = int(re.search(r"cell \$eq .*?connect \\B \d+'([01]+)", power_on, re.S)[1], 2)
    assert cycles / 12 >= 10  # µs; the RAM needs about 3
    cog = re.search(r"cell \\top\.cog \\cog\n.*?\n  end", rtlil, re.S)[0]
    assert "connect \\rst \\rst" in cog


@pytest.mark.verilator
@pytest.mark.parametrize("options", ["-dsp", ""], ids=["the demo", "no DSP blocks"])
def test_the_netlist_equals_the_model(options):
    """The stimulus has extreme operands, and states that repeat so that RAM ports collide."""
    spec, board = resolved(CARTPOLE) if options else declared(SMALL), find_board("icebreaker")
    cog, family = cog_of(spec), build.FAMILIES["ice40"]
    family = replace(family, before_synthesis=family.before_synthesis.replace("-dsp", options))
    verilog = build.netlist_verilog(cog, board, family)
    assert len(re.findall(r"SB_MAC16 #\(\n", verilog)) == (7 if options else 0)
    stretches = [s for s, _ in zip(KIND.stimulus(spec, 500), range(8), strict=False)]
    with Wired(KIND.layout(spec), Native(cog, verilog=verilog)) as hardware:
        outcome = Lockstep(KIND.model(spec, fixed=True), hardware, 1).check(stretches, resets=1)
    assert (outcome.mismatch, outcome.steps) == (None, 4000)
