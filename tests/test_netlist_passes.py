"""Our own changes to an ECP5 netlist."""

import json

import pytest
from support import declared

from cognimat.backends import cog_of
from cognimat.boards.catalogue import find_board
from cognimat.boards.registers import absorb_registers
from cognimat.boards.seats import better_seats
from cognimat.boards.synthesis import Synthesis
from cognimat.flows.verify import verify


def ram_and_flop(read_bits, reset="0"):
    pins = {"CEA": [2], "RSTA": ["0"], "CEB": ["1"], "RSTB": ["0"], "DOB0": [3]}
    modes = {"DATA_WIDTH_A": f"{36:b}", "DATA_WIDTH_B": f"{read_bits:b}"}
    flop = {"type": "TRELLIS_FF", "parameters": {"CEMUX": "1 ", "CLKMUX": "CLK", "LSRMUX": "LSR"}}
    flop["connections"] = {"CLK": [5], "LSR": [reset], "DI": [3], "Q": [4]}
    cells = {"ram": {"type": "DP16KD", "parameters": modes, "connections": pins}, "flop": flop}
    absorb_registers(module := {"ports": {"q": {"bits": [4]}}, "cells": cells})
    return list(module["cells"]), pins["DOB0"], [modes.get(f"REGMODE_{port}") for port in "AB"]


@pytest.mark.parametrize("read_bits", [36, 18])
def test_a_ram_with_a_36_bit_port_registers_both_halves(read_bits):
    assert ram_and_flop(read_bits) == (["ram"], [4], ["OUTREG", "OUTREG"])


def test_a_flip_flop_with_a_reset_stays_outside():
    assert ram_and_flop(36, reset=6) == (["ram", "flop"], [3], [None, None])


@pytest.mark.slow
@pytest.mark.verilator
def test_a_pipeline_uses_the_blocks_own_registers_and_equals_the_model(tmp_path):
    keys = {"features.tilings": 2, "features.tiles": 15, "traces.length": 3}
    spec = declared(keys | {"hardware.pipelined": True})
    netlist = Synthesis(cog_of(spec), find_board("ulx3s-85f")).run()
    cells = json.loads(netlist.file.read_text())["modules"]["cog"]["cells"].values()
    modes = {mode for cell in cells for mode in cell["parameters"].items()}
    assert modes >= {("REGMODE_B", "OUTREG"), ("REG_OUTPUT_CLK", "CLK0")}
    assert verify(spec, tmp_path, level="netlist", steps=2_000)["mismatches"] == 0


def test_the_last_multiplier_is_not_left_across_the_chip():
    def cell(kind, x, pin, net, direction):
        pins = {"connections": {pin: [net]}, "port_directions": {pin: direction}}
        return {"type": kind, "attributes": {"NEXTPNR_BEL": f"X{x}/Y10/SITE_0"}} | pins

    cells = {}
    for net, (logic, site) in enumerate([(10, 90), (20, 10), (50, 50)]):
        cells[f"product{net}"] = cell("MULT18X18D", site, "P0", net, "output")
        cells[f"reader{net}"] = cell("TRELLIS_FF", logic, "DI", net, "input")
    sites = better_seats({"cells": cells})
    assert list(sites.values()) == [f"X{x}/Y10/SITE_0" for x in (10, 50, 90)]
