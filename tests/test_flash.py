"""`flash`, with a programmer that only takes notes, and a simulated board."""

import json
import os
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import faults
import numpy as np
import pytest
from programs import need, run
from support import ROOT, resolved, write

from cognimat.backends import Blueprint
from cognimat.boards import programmer
from cognimat.boards.catalogue import BOARDS, find_board
from cognimat.flows import flash
from cognimat.flows.loops import loop_of
from cognimat.sim.pysim import Pysim
from cognimat.sim.serial_engine import connect
from cognimat.sim.wired import Wired
from cognimat.spec.loop import ENDLESS
from cognimat.spec.state import state_sha256
from cognimat.vectors import golden_vectors

ON_SIM = ("--persistent", "--port", "sim", "--json")


@pytest.fixture
def loader(tmp_path, monkeypatch):
    """An openFPGALoader on PATH. Its arguments end up in this file, and `LOADER_SAYS` fails it."""
    (folder := tmp_path / "loader").mkdir()
    notes, program = folder / "arguments", folder / "openFPGALoader"
    program.write_text(
        f"#!{sys.executable}\nimport json, os, sys\n"
        f"json.dump(sys.argv[1:], open({str(notes)!r}, 'w'))\n"
        "sys.exit(os.environ.get('LOADER_SAYS'))\n"
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(programmer.list_ports, "comports", list)
    monkeypatch.setattr(flash, "PORT_SECONDS", 0)
    return notes


@pytest.fixture
def no_tools(monkeypatch):
    monkeypatch.setattr(flash, "build", lambda *_, **__: {"bitstream": "-a b.bit"})


@pytest.mark.verilator
def test_a_board_is_loaded_and_tested(cli, loader):
    answer = cli("flash", write(), *ON_SIM)
    assert answer.status == 0, answer.err
    assert (answer.json["steps"], answer.json["mismatches"]) == (1000, 0)
    assert "under Verilator" in answer.json["tested_on"]
    *options, file = json.loads(loader.read_text())
    assert options == ["--board=ice40_generic", "--write-flash"]
    assert Path(file).samefile(answer.json["bitstream"])


@pytest.mark.verilator
@pytest.mark.parametrize(
    ("name", "found"), [("critic.offset", "result value"), ("clipped", "clipped")]
)
def test_a_board_that_differs_fails(cli, loader, no_tools, monkeypatch, name, found):
    def damaged(*arguments):
        engine = connect(*arguments)
        Wired(engine.layout, engine).write({name: np.array(99)})
        return engine

    monkeypatch.setattr(flash, "connect", damaged)
    monkeypatch.setattr(flash, "golden_vectors", lambda blueprint: golden_vectors(blueprint, 20))
    answer = cli("flash", write(), *ON_SIM)
    assert (answer.status, answer.json["mismatch"]["field"]) == (1, found)


@pytest.mark.verilator
def test_the_self_test_leaves_no_trace(cli, monkeypatch):
    monkeypatch.setattr(flash, "golden_vectors", lambda blueprint: golden_vectors(blueprint, 20))
    blueprint = Blueprint.of(resolved(Path(write())))
    with closing(connect("sim", blueprint.spec, blueprint.cog())) as engine:
        assert flash.self_test(blueprint, engine).mismatch is None
        state = Wired(blueprint.layout, engine).read()
    assert state_sha256(state) == state_sha256(blueprint.table.initial())


def test_a_standalone_design_goes_on_after_its_test(monkeypatch):
    monkeypatch.setattr(flash, "STEPS", 5)
    small = {"features.tilings": 1, "features.tiles": 2, "traces.length": 1, "traces.delay": 0}
    blueprint, budgets = Blueprint.of(resolved(ROOT / "examples" / "standalone.toml", small)), []
    engine = Pysim(loop_of(blueprint))
    engine.set_budget = budgets.append
    assert flash.self_test(blueprint, engine).mismatch is None
    assert budgets == [ENDLESS]


@pytest.mark.verilator
def test_a_load_that_failed_quietly_is_noticed(cli, loader, no_tools, monkeypatch):
    faults.use(monkeypatch, faults.failing_after(0, "dies"))
    answer = cli("flash", write(), *ON_SIM)
    assert answer.status == 1
    assert "could not be tested: no answer" in answer.err


def test_the_default_is_sram_and_an_untested_board_is_no_success(cli, loader, no_tools):
    answer = cli("flash", write(), "--board", "ulx3s-85f")
    arguments = ["--board=ulx3s", "--write-sram", str(Path("-a b.bit").absolute())]
    assert (answer.status, json.loads(loader.read_text())) == (1, arguments)
    assert "name it with --port" in answer.err


def test_flash_memory_is_not_written_unasked(cli, loader):
    answer = cli("flash", write())
    assert (answer.status, loader.exists()) == (2, False)
    assert "--persistent: is needed for icebreaker" in answer.err


def test_another_board_needs_its_name_in_the_loader(cli, loader, no_tools):
    board = "--board", "amaranth_boards.ulx3s:ULX3S_45F_Platform"
    answer = cli("flash", write(), *board)
    assert (answer.status, loader.exists()) == (2, False)
    assert "--loader-board: is needed" in answer.err
    cli("flash", "tiny.toml", *board, "--loader-board", "-f; ulx3s")
    assert json.loads(loader.read_text())[:2] == ["--board=-f; ulx3s", "--write-sram"]


def test_a_failed_build_loads_nothing(cli, loader, monkeypatch):
    monkeypatch.setattr(flash, "build", lambda *_, **__: {"bitstream": None, "error": "too large"})
    answer = cli("flash", write(), "--persistent")
    assert (answer.status, loader.exists()) == (1, False)
    assert "nothing was loaded" in answer.out


def test_the_programmers_failure_is_passed_on(cli, loader, no_tools, monkeypatch):
    monkeypatch.setenv("LOADER_SAYS", "unable to open ftdi device")
    answer = cli("flash", write(), "--persistent")
    assert answer.status == 1
    assert "unable to open ftdi device" in answer.err


def test_a_missing_programmer_is_named(cli, bare_path):
    answer = cli("flash", write(), "--persistent")
    assert answer.status == 1
    assert "openFPGALoader is not on PATH; install it" in answer.err


def test_only_the_one_adapter_of_the_boards_type_is_chosen(loader, monkeypatch):
    def port(device, location, pid=0x6010):
        return SimpleNamespace(
            device=device, location=location, vid=0x403, pid=pid, serial_number=None
        )

    ports = [port("b", "1-2:1.1"), port("z", "1-2:1.0"), port("other", "1-3", pid=0x6001)]
    monkeypatch.setattr(programmer.list_ports, "comports", lambda: ports)
    chooser = programmer.Programmer(find_board("icebreaker"), persistent=True)
    assert chooser.serial_port() == "b"
    ports.append(port("second board", "1-4:1.1"))
    assert chooser.serial_port() is None


def test_the_real_programmer_knows_our_boards_and_options(tmp_path):
    need("openFPGALoader")
    known = run("openFPGALoader", "--list-boards", cwd=tmp_path).stdout.split()
    assert all(programmer.CABLES[name].name in known for name in BOARDS)
    usage = run("openFPGALoader", "--help", cwd=tmp_path).stdout
    assert all(option in usage for option in ("--board", "--write-sram", "--write-flash"))
