"""What synthesis made of the RTL, and what the bitstream holds, against the fixed model."""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from support import TINY, write

from cognimat.boards.catalogue import PARTS
from cognimat.boards.families import FAMILIES, MULTIPLIERS_APART

pytestmark = pytest.mark.verilator


@pytest.mark.parametrize("board", ["ulx3s-85f", "tang-nano-9k"])
def test_a_trained_netlist_equals_the_model(cli, board):
    """Its weights are in block RAM. The stimulus has extreme operands, and colliding ports."""
    spec = (write(), "--set", f"hardware.board={board}", "--set", "features.tiles=12")
    checkpoint = cli("train", *spec, "--json").json["checkpoint"]
    result = cli("verify", *spec, "--level", "netlist", "--checkpoint", checkpoint, "--json").json
    assert (result.get("error"), result["steps"], result["resets"]) == (None, 10_000, 1)


def test_the_netlist_of_a_part_with_no_dsp_blocks_equals_the_model(cli):
    board = "ice40_hx8k_b_evn:ICE40HX8KBEVNPlatform"
    result = cli("verify", write(), "--level", "netlist", "--board", board, "--json").json
    assert (result.get("error"), result["steps"]) == (None, 10_000)


@pytest.fixture
def faulty(cli, monkeypatch):
    """A spec in which two registered products are added. Yosys drops one without a word."""
    script = tuple(line for line in FAMILIES["ice40"].script if line != MULTIPLIERS_APART)
    monkeypatch.setitem(FAMILIES, "ice40", replace(FAMILIES["ice40"], script=script))
    return write(TINY + 'actor = { decoder = "sum", units = 1 }'), "--set", "hardware.lanes=2"


def test_the_ice40_dsp_fault_is_caught(cli, faulty):
    answer = cli("verify", *faulty, "--level", "netlist", "--json")
    assert (answer.status, answer.json["mismatches"]) == (1, 1)
    assert answer.json["mismatch"]["expected"] != answer.json["mismatch"]["actual"]


def test_run_offers_no_bitstream_of_a_wrong_netlist(cli, faulty, monkeypatch):
    """The faulty netlist has lost two multipliers, and fits. Only the estimate is in its way."""
    monkeypatch.setitem(PARTS, "iCE40UP5K", PARTS["iCE40UP5K"]._replace(dsp_blocks=10))
    answer = cli("run", *faulty, "--seeds", 2, "--json")
    assert (answer.status, answer.json["build"]["bitstream"]) == (1, None)
    assert "in the netlist, mismatch at step" in answer.err
    assert not list(Path("build").rglob("*.bin"))
    page = Path(answer.json["report"]).read_text()
    assert re.search(r"(?s)>RTL<.*No mismatch.*>Netlist<.*It differs.*no bitstream", page)
    assert cli("build", *faulty).status == 0  # the tools themselves see nothing wrong


def test_a_frozen_bitstream_is_smaller_and_answers_as_the_model_does(cli):
    if not shutil.which("icebox_vlog"):
        (pytest.fail if os.environ.get("COGNIMAT_REQUIRE_TOOLS") else pytest.skip)("no IceStorm")
    learner = cli("build", write(), "--json").json
    trained = ("--checkpoint", cli("train", "tiny.toml", "--json").json["checkpoint"], "--frozen")
    trained += ("--set", "hardware.clock_mhz=16.5", "--json")
    frozen = cli("build", "tiny.toml", *trained).json
    for name, use in frozen["resources"].items():
        assert use["used"] < learner["resources"][name]["used"] / 2
    checked = cli("verify", "tiny.toml", "--level", "bitstream", "--steps", 300, *trained).json
    assert (checked.get("error"), checked["steps"]) == (None, 300)
    assert checked["bitstream_sha256"] == frozen["bitstream_sha256"]
    assert Path(frozen["bitstream"]).exists()


def test_only_an_ice40_bitstream_can_be_read_back(cli, bare_path):
    answer = cli("verify", write(), "--level", "bitstream", "--board", "ulx3s-85f")
    assert answer.status == 2
    assert "use --level netlist" in answer.err
    answer = cli("verify", "tiny.toml", "--level", "bitstream")
    assert answer.status == 1
    assert "Install IceStorm" in answer.err
