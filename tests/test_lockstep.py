"""The whole cog against the fixed model, and whether the check can fail."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import CARTPOLE, KIND, declared, resolved, write

from cognimat.backends import cog_of
from cognimat.flows.verify import verify
from cognimat.golden.ports import to_words
from cognimat.hdl import bernoulli, evaluator
from cognimat.sim.lockstep import compare_results
from cognimat.sim.native import Native
from cognimat.sim.pysim import Pysim, Stepper

pytestmark = pytest.mark.verilator

SMALL = {"features.tilings": 2, "features.tiles": 3}
SHAPES = {
    "ones": ({"features.tilings": 1, "traces.length": 1, "traces.delay": 0}, None, None),
    "odd": ({"features.tilings": 3, "traces.length": 7, "traces.delay": 3}, None, {"discrete": 5}),
    "slots": (SMALL | {"traces.slots": 4, "hardware.lanes": 8, "traces.delay": 9}, None, None),
    "stochastic": (
        SMALL | {"numbers.rounding": "stochastic", "hardware.lanes": 1, "traces.length": 9},
        None,
        {"binary": 5},
    ),
    "no delay": (SMALL | {"hardware.lanes": 1, "traces.delay": 0}, None, None),
    "hashed": (
        {"features.tiles": 9, "features.bank_size": 32, "numbers.rounding": "floor"},
        {"low": [0.0] * 5, "high": [1.0] * 5},
        {"low": [-1.0, 0.0], "high": [1.0, 3.0]},
    ),
    "one-hot": ({"numbers.rounding": "toward-zero", "traces.delay": 1}, {"discrete": [3, 5]}, None),
    "boxes": ({"features.edges": [[0.0], [1.0, 2.0, 4.0]], "numbers.weight": "Q3.5"}, None, None),
    "wide": (SMALL | {"numbers.weight": "Q9.27", "numbers.delta": "Q10.20"}, None, None),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_is_bit_exact(shape, tmp_path):
    result = verify(declared(*SHAPES[shape]), tmp_path, steps=20_000)
    assert result.get("error") is None
    assert (result["steps"], result["resets"]) == (20_000, 2)


def test_a_million_steps_of_cartpole(cli):
    answer = cli("verify", CARTPOLE, "--steps", 1_000_000, "--json")
    assert answer.status == 0
    assert (answer.json["steps"], answer.json["mismatches"]) == (1_000_000, 0)
    assert answer.json["cycles_per_step"] == cog_of(resolved(CARTPOLE)).interval


def test_the_whole_cog_under_cocotb(cli):
    result = cli("verify", write(), "--level", "cocotb", "--json").json
    assert "cocotb" in result["simulator"]
    assert (result["steps"], result["mismatches"], result["resets"]) == (2000, 0, 1)


@pytest.mark.parametrize("level", ["rtl", "cocotb"])
def test_a_wrong_constant_is_named(cli, monkeypatch, level):
    table = bernoulli.logistic_table
    monkeypatch.setattr(bernoulli, "logistic_table", lambda *formats: table(*formats) ^ 1)
    answer = cli("verify", write(), "--level", level, "--waves", "--json")
    assert (answer.status, answer.json["mismatches"]) == (1, 1)
    assert re.search(
        r"step 1: trace.eligibility\[0, 1, 0\] is -?\d+ in .* and -?\d+ in", answer.err
    )
    waves = Path(answer.json["waves"]).read_text()
    assert "i_payload" in waves
    assert waves.count("\n#") > 100


def test_a_wrong_weight_is_found_before_it_changes_an_action(cli, monkeypatch):
    indices = evaluator.tile_indices
    monkeypatch.setattr(evaluator, "tile_indices", lambda *given: indices(*given)[::-1])
    mismatch = cli("verify", write(), "--json").json["mismatch"]
    assert "weight[" in mismatch["field"]
    assert mismatch["expected"] != mismatch["actual"]


def test_one_flipped_bit_of_an_expected_result_is_named():
    spec = declared(SMALL)
    actual = KIND.model(spec, fixed=True).run(next(KIND.stimulus(spec, 50)).samples)
    expected = actual.copy()
    expected[41, -1] ^= 1
    found = compare_results(KIND.layout(spec).result, expected, actual)
    assert (found.step, found.field, found.expected ^ found.actual) == (42, "result value", 1)


def test_two_simulators_give_the_same_transactions_under_stalls():
    spec = declared(*SHAPES["stochastic"])
    layout, samples = KIND.layout(spec), next(KIND.stimulus(spec, 60)).samples
    expected = to_words(layout.result, KIND.model(spec, fixed=True).run(samples))
    for engine in (Native(cog_of(spec)), Pysim(cog_of(spec))):
        assert np.array_equal(engine.run(to_words(layout.sample, samples), stalls=7), expected)


def test_the_stated_latency_is_the_real_one():
    cog = cog_of(declared(SMALL))
    stepper = Stepper(cog)

    async def cycles_to_answer():
        stepper.context.set(cog.i.valid, 1)
        cycles = 0
        while not stepper.context.get(cog.o.valid):
            await stepper.context.tick()
            cycles += 1
        return cycles

    assert stepper.wait(cycles_to_answer()) == cog.latency
