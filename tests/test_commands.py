from pathlib import Path

import pytest
from support import CARTPOLE, TINY, resolved, write

from cognimat.actor_critic.memory import ram_blocks
from cognimat.boards.catalogue import find_board


@pytest.mark.verilator
def test_the_main_job(cli):
    spec = write(CARTPOLE.read_text(), "<b>pole.toml")
    answer = cli("run", spec, "--seeds", 4, "--json")
    assert answer.status == 0, answer.err
    train, verify, compare, build, report = answer.json.values()
    assert (train["score"], verify["mismatches"], compare["verdict"]) == (500, 0, "equivalent")
    assert "Verilator" in train["ran_on"]
    assert Path(build["bitstream"]).stat().st_size > 100_000
    assert build["fmax_mhz"] > build["clock_mhz"] == 12
    assert build["cycles_per_step"] == verify["cycles_per_step"]
    predicted = ram_blocks(resolved(CARTPOLE), find_board("icebreaker"), 256)
    assert (build["resources"]["ram"]["used"], build["resources"]["dsp"]["used"]) == (predicted, 7)
    page = Path(report).read_text()
    assert "&lt;b&gt;pole" in page
    assert "<b>pole" not in page
    assert "<svg" in page
    assert build["tools"]["yosys"] in page
    assert build["predicted"] == {"ram": predicted, "dsp": 7}
    assert (verify["netlist"]["steps"], verify["netlist"]["mismatches"]) == (10_000, 0)
    assert "It is the netlist that is shipped" in page
    assert "leaving out the multipliers" in page


def test_the_main_job_needs_only_pip(cli, bare_path):
    answer = cli("run", write(), "--seeds", 2, "--json")
    assert answer.status == 0, answer.err
    assert "Install Verilator" in answer.err
    assert answer.json["verify"]["simulator"] == "Amaranth's simulator"
    assert answer.json["train"]["ran_on"].endswith("then 1,500 steps on the fixed model")
    assert Path(answer.json["build"]["bitstream"]).exists()
    assert "Not checked: it needs Verilator" in Path(answer.json["report"]).read_text()
    unbroken = cli("train", "tiny.toml", "--json").json
    assert answer.json["train"]["state_sha256"] == unbroken["state_sha256"]


def test_a_spec_with_no_task_cannot_train(cli):
    spaces = "inputs.discrete = 4, actions.binary = 1"
    answer = cli("train", write(f'kind = "actor-critic"\ntask = {{ {spaces} }}'))
    assert answer.status == 2
    assert "names nothing to learn from" in answer.err


def test_saturation_brings_advice(cli):
    answer = cli("train", write(), "--set", "task.reward_scale=0.001")
    assert "raise task.reward_scale" in answer.err


def test_a_diverged_float_run_fails_and_saves_nothing(cli):
    rates = ("--set", "critic.alpha=1", "--set", "traces.delay=32", "--steps", 50_000)
    spec = write('kind = "actor-critic"\ntask.gym = "toys:Treadmill-v0"')
    answer = cli("train", spec, "--backend", "float", *rates)
    assert answer.status == 1
    assert "diverged" in answer.err
    assert not list(Path("build").rglob("*.safetensors"))


def test_the_starter_spec_learns_and_is_never_overwritten(cli):
    spec = write(cli("new", "actor-critic").out, "mine.toml")
    assert cli("train", spec, "--json").json["score"] > -120
    write(TINY, spec)
    assert cli("new", "actor-critic", "--out", spec).status == 2
    assert Path(spec).read_text() == TINY


def test_an_out_folder_that_cannot_be_made(cli):
    answer = cli("train", write(), "--out", "tiny.toml/results")
    assert answer.status == 2
    assert "tiny.toml/results" in answer.err
