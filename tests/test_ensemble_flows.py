"""The ensemble net through the flows: its RTL, checkpoints, tables, evolution and bad specs."""

from pathlib import Path

import numpy as np
import pytest
from support import ROOT, write

import cognimat
from cognimat.backends import cog_of
from cognimat.checkpoint import Checkpoint
from cognimat.flows.verify import verify
from cognimat.kinds import find_kind

SAVED = Path("build/tiny/checkpoint.safetensors")
#: It has every field, more patterns than neurons, and a last beat that is not full.
TINY = """
kind = "ensemble-net"
task = { patterns = 7, bits = [3, 4], cue = 1 }
net = { inputs = 10, outputs = 2, emotions = 1, neurons = 5 }
hardware = { lanes = 3 }
"""
TABLE = 'kind = "ensemble-net"\ntask = { csv = "t.csv", inputs = ["a", "b"], target = "xor" }\n'


def train(cli, *arguments, spec="tiny.toml"):
    answer = cli("train", spec, "--json", *arguments)
    assert answer.status == 0, answer.err
    return answer.json


@pytest.mark.verilator
@pytest.mark.parametrize(
    "keys",
    [
        {"inputs": 10, "outputs": 2, "emotions": 1, "neurons": 5, "volume": 5, "hardware.lanes": 3},
        {"inputs": 1, "neurons": 1, "curve": "logistic"},
        {"inputs": 12, "neurons": 17, "volume": 8, "cue_bits": 2, "hardware.lanes": 1}
        | {"numbers.rounding": "floor", "numbers.signal": "UQ1.8", "numbers.sum": "Q1.20"}
        | {"constants.stimulus": 0.9, "numbers.slope": "UQ10.0", "numbers.gain": "UQ0.9"},
    ],
    ids=["every field", "one link", "odd formats"],
)
def test_a_net_is_bit_exact(keys, tmp_path):
    keys = {key if "." in key else f"net.{key}": value for key, value in keys.items()}
    spec = cognimat.resolve(cognimat.load({"kind": "ensemble-net"}, keys))
    result, net = verify(spec, tmp_path, steps=20_000), spec.net
    assert (result.get("error"), result["steps"], result["resets"]) == (None, 20_000, 2)
    beats = -(-net.volume // spec.hardware.lanes)
    cycles = net.neurons * (beats + 1) + net.inputs + net.outputs + net.emotions + 41
    assert result["cycles_per_step"] == cog_of(spec).interval == cycles


@pytest.mark.verilator
def test_a_run_resumes_in_the_middle_of_a_pattern_on_another_back_end(cli):
    unbroken = train(cli, spec=write(TINY))
    assert (unbroken["score"], unbroken["counters"]["releases"]) == (5 / 7, 2)
    assert "forgotten or learnt afresh 2 times" in unbroken["advice"][0]
    train(cli, "--steps", 25, "--backend", "rtl")
    assert train(cli, "--resume", SAVED)["state_sha256"] == unbroken["state_sha256"]
    with cognimat.open("tiny.toml", "rtl", checkpoint=SAVED) as net:
        pattern = np.arange(10) % 4 == 0
        net.pair(pattern, [0, 1], emotion=[1])
        assert net.recall(emotion=[1], output=[0, 1]).input.tolist() == pattern.tolist()


def test_a_stored_checkpoint_goes_on_to_the_same_state(cli):
    """It is 40 steps of its spec, and must go on alike in any release."""
    stored = ROOT / "tests" / "stored" / "ensemble-net.safetensors"
    result = train(cli, "--resume", stored, "--out", "out", spec=stored.with_suffix(".toml"))
    assert f"# then: {result['state_sha256']}" in stored.with_suffix(".toml").read_text()


def test_a_table_is_learnt_and_its_checkpoint_opens_without_it(cli):
    write("Truth table\n A ;b;XOR\n0;1;1\n\n1;1;0,0\n1;0;1\n", "t.csv")
    assert train(cli, spec=write(TABLE))["score"] == 1
    Path("t.csv").unlink()
    with cognimat.open("tiny.toml", checkpoint=SAVED) as net:
        assert net.recall([[1, 0], [1, 1], [0, 1]]).output.ravel().tolist() == [1, 0, 1]


def test_evolution_finds_constants_for_fewer_ticks(cli):
    write(TINY.replace("neurons = 5", "neurons = 7") + "constants.ticks = 4\nevolve.episodes = 1")
    before, found = train(cli)["score"], cli("evolve", "tiny.toml", "--json", "--workers", 1).json
    assert (before, found["evaluations"]) == (0, 300)
    assert train(cli, spec=found["spec"])["score"] == found["score"] > 0.8


def test_the_starter_compares_as_equivalent_and_has_its_figures(cli):
    write(cli("new", "ensemble-net").out)
    assert cli("compare", "tiny.toml", "--json", "--workers", 1).json["verdict"] == "equivalent"
    saved = Checkpoint.load(Path(train(cli)["checkpoint"]))
    ensembles, attention, load = find_kind("ensemble-net").figures(saved.spec, saved.state)
    assert [row[:2] for row in ensembles.rows[1:]] == [(f"n{n}", 1) for n in range(16)]
    assert {row[1] for row in attention.rows[1:]} == {-1, *range(11, 16)}
    assert dict(load.rows[1:])[32] == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "net.inputs: is required"),
        ("net.inputs = 8", "task: declares its spaces but names nothing to learn from"),
        ('net.inputs = 8\ntask.gym = "CartPole-v1"', "task.gym: has no meaning for an ensemble"),
        ("net.inputs = 8\ntask.bits = 2", "task.patterns: is required beside `bits`"),
        ("net.inputs = 8\ntask = {patterns = 2, bits = [4, 2]}", "task.bits: give one number, or"),
        ("net.inputs = 8\ntask = {patterns = 2, bits = [2, 3, 4]}", "task.bits: "),
        ("net.inputs = 4000\ntask.patterns = 2", "task.bits: a pattern has 500 bits set"),
        ("net.inputs = 8\ntask.patterns = 5000", "net.neurons: 5,000 patterns are more than"),
        ("net = {inputs = 8, volume = 1}\ntask.patterns = 2", "net.volume: is less than the 2"),
        ("net = {inputs = 8, cue_bits = 9}", "net.cue_bits: is more than net.volume"),
        ("net.inputs = 8\nconstants = {s1 = 0.2, s2 = 0.1}", "constants.s1: must not be above"),
        ("net.inputs = 8\nconstants.ylo = 0.9", "constants.ylo: must not be above constants.yhi"),
        ("net.inputs = 8\nconstants.katt = 20", "constants.katt: makes Katt·Kstm 2.5"),
        ("net.inputs = 8\nconstants.krev = 0.9", "constants.krev: makes vigilance·Krev²"),
        ("net.inputs = 8\nconstants.krev = 1e-300", "constants.krev: "),
        ("net.inputs = 8\nconstants.kstm = 1e-300", "constants.kstm: "),
        ('net.inputs = 8\nnumbers.weight = "UQ1.15"', "constants.ithr: is too near 1"),
        ('net.inputs = 8\nnumbers.signal = "Q2.14"', "numbers.signal: must be UQ1.6, or"),
        ('net.inputs = 8\nnumbers.sum = "Q8.40"', "intermediate result"),
        ('net.inputs = 8\nnumbers.rounding = "stochastic"', "numbers.rounding: should be"),
        ("net.inputs = 8\nmechanisms.recruits = false", "did you mean 'recruit'?"),
    ],
)
def test_a_malformed_spec_is_refused(cli, text, message):
    answer = cli("train", write(f'kind = "ensemble-net"\n{text}'))
    assert (answer.status, "tiny.toml: " in answer.err, message in answer.err) == (2, True, True), (
        answer.err
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,0,1\n1,2,0", "t.csv: line 3, column b: '2' is no bit"),
        ("1,0,1\n1,,0", "t.csv: line 3, column b: '' is no bit"),
        ("1,0,-1\n1,-1,0", "t.csv: line 3, column b: an input cannot be learnt as -1"),
        ("1,0,1\n0,0,0", "t.csv: line 3: has no input that is 1"),
        ("", "t.csv: has 0 rows"),
    ],
)
def test_a_malformed_table_is_refused(cli, rows, message):
    write(f"a,b,xor\n{rows}", "t.csv")
    answer = cli("train", write(TABLE))
    assert (answer.status, message in answer.err) == (2, True), answer.err
