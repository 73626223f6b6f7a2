"""`watch`, `replay` and the other commands that meet a board with pins, and its bitstream."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from support import KIND, MOTOR, resolved

from cognimat.backends import Blueprint
from cognimat.boards.build import check_fit
from cognimat.boards.catalogue import find_board
from cognimat.flows import flash
from cognimat.flows.build import resources_of
from cognimat.pins import recording
from cognimat.pins.design import timing_facts
from cognimat.sim.serial_engine import Armed, connect

pytestmark = pytest.mark.verilator
HELD = ("--set", "io.set_point.target.value=0", "--set", "features.tilings=2")


def test_a_recording_replays_bit_for_bit_and_an_edited_one_does_not(cli, monkeypatch):
    monkeypatch.setattr(recording, "PART_CELLS", 1000)
    options = ("--arm", "--aim", "target=25", "--seconds", 0.3, "--save-every", 0.2, "--json")
    answer = cli("watch", MOTOR, "--port", "sim", *HELD, *options)
    watched, file = answer.json, Path(answer.json["recording"])
    assert (answer.status, watched["missing"], watched["replayable"]) == (0, 0, True)
    assert "target 25 " in answer.err
    assert len(watched["checkpoints"]) == 2
    replayed = cli("replay", file, "--json").json
    assert (replayed["mismatches"], replayed["steps"]) == (0, watched["steps"])
    assert replayed["steps"] >= 150
    assert replayed["state_sha256"] == watched["state_sha256"]
    assert (
        cli("train", MOTOR, *HELD, "--resume", watched["checkpoints"][0], "--steps", 9).status == 0
    )

    part = recording.part_of(file, 3)
    header, *rows = part.read_text().splitlines()
    column = header.split(",").index('"result.value"')
    table = np.array([row.split(",") for row in rows], object)

    def saved_again():
        lines = [header.replace(",", ";"), *(";".join(row).replace(".", ",") for row in table)]
        part.write_text("\r\n".join(lines))
        return cli("replay", file, "--json")

    assert saved_again().json == replayed
    table[-2, column] = "32"
    wrong = saved_again()
    assert (wrong.status, wrong.json["mismatch"]["field"]) == (1, "result.value")
    assert wrong.json["mismatch"]["step"] == int(table[-2, 1])
    table = np.delete(table, -2, axis=0)
    assert "samples are missing" in saved_again().err
    table[0, column] = "0.1"
    assert "line 2 has no value that the board can give" in saved_again().err
    recording.start_of(file).unlink()
    assert cli("replay", file).status == 2


def test_a_disarmed_board_serves_as_a_back_end_and_can_be_read(cli):
    board, fixed = (
        cli("train", MOTOR, *HELD, "--steps", 50, "--json", "--backend", *backend).json
        for backend in (("board", "--port", "sim"), ("fixed",))
    )
    assert board["state_sha256"] == fixed["state_sha256"]
    assert Path(cli("fetch", MOTOR, *HELD, "--port", "sim", "--json").json["checkpoint"]).exists()
    refused = cli("watch", MOTOR, *HELD, "--port", "sim", "--aim", "target=100")
    assert (refused.status, "use -60 to 60" in refused.err) == (2, True)


def test_flash_leaves_an_armed_board_alone():
    blueprint = Blueprint.of(
        resolved(MOTOR, {"io.set_point.target.value": 0, "features.tilings": 2})
    )
    with closing(connect("sim", blueprint.spec, blueprint.cog())) as engine:
        engine.register("io.armed", 1)
        engine.port.close()
        with pytest.raises(Armed):
            flash._refuse_if_armed(blueprint, engine.port.name)


def test_the_motor_example_fits_and_states_its_delay():
    spec = resolved(MOTOR)
    check_fit(resources_of(spec), find_board("icebreaker"), KIND.remedies)
    facts = timing_facts(spec)
    assert facts["period_cycles"] == 24_000
    assert facts["delay_seconds"] == facts["delay_cycles"] / 12e6 < 20e-6


def test_the_motor_example_is_placed_and_routed(cli):
    built = cli("build", MOTOR, "--json").json
    assert built["delay_cycles"] == timing_facts(resolved(MOTOR))["delay_cycles"]
    assert built["predicted"] == {name: built["resources"][name]["used"] for name in ("ram", "dsp")}
