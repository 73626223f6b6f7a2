"""Every member of the family in RTL, against the fixed model."""

import pytest
from support import KIND, resolved

from cognimat.backends import cog_of, open_backend
from cognimat.flows.verify import verify
from cognimat.spec.state import state_sha256

pytestmark = pytest.mark.verilator

VECTOR = {"low": -1.0, "high": 1.0, "shape": [5]}
STATES, FIVE = {"discrete": [3, 2]}, {"discrete": 5}
RAW, STOCHASTIC = {"features.encoder": "raw"}, {"numbers.rounding": "stochastic"}
NEEDS = {"values.rewards": ["a", "b", "c"], "values.gamma": [0.5, 0.9, 0.99]}
MEMBERS = {
    "predictor": ({"inputs": VECTOR}, {"features.bias": True, "hardware.lanes": 4}),
    "one feature": ({"inputs": {"low": 0.0, "high": 1.0}}, {"numbers.weight": "Q9.27"}),
    "raw actor": ({"inputs": VECTOR, "actions": FIVE}, RAW | STOCHASTIC | {"hardware.lanes": 3}),
    "replacing tiles": (
        {"inputs": {"low": [0.0, 0.0], "high": [1.0, 1.0]}, "actions": {"binary": 2}},
        {
            "features.tilings": 3,
            "features.tiles": 3,
            "traces.kind": "replacing",
            "actor.eligibility": "centred",
        },
    ),
    "lagged q": (
        {"inputs": STATES, "actions": FIVE, "mask": True},
        {"actor.rule": "q", "critic.director": "lagged", "critic.lag": 4},
    ),
    "average sarsa": (
        {"inputs": VECTOR, "actions": {"discrete": 2}},
        RAW | {"actor.rule": "sarsa", "critic.director": "average-reward", "critic.lag": 8},
    ),
    "sparse average": (
        {"inputs": STATES, "actions": FIVE, "mask": True},
        {"critic.director": "average-reward", "critic.lag": 8},
    ),
    "value system": (
        {"inputs": VECTOR, "actions": {"discrete": 2}},
        RAW | NEEDS | {"values.similarity": True, "values.director": "lagged", "actor.goal": "b"},
    ),
    "meta": (
        {"inputs": STATES, "actions": {"discrete": 3}},
        NEEDS | STOCHASTIC | {"meta.every": 3, "values.director": "td", "hardware.lanes": 6},
    ),
    "sparse team": ({"inputs": STATES, "actions": FIVE, "members": ["x", "y", "z"]}, {}),
    "dense team": (
        {"inputs": STATES, "actions": FIVE, "members": ["x", "y"]},
        {"actor.rule": "sarsa"},
    ),
}


@pytest.mark.parametrize("member", MEMBERS)
def test_a_member_is_bit_exact(member, tmp_path):
    result = verify(resolved(*MEMBERS[member]), tmp_path, steps=8_000)
    assert result.get("error") is None
    assert (result["steps"], result["resets"]) == (8_000, 2)


def test_the_dense_store_under_cocotb(tmp_path):
    result = verify(resolved(*MEMBERS["raw actor"]), tmp_path, "cocotb", steps=400)
    assert (result["steps"], result["mismatches"]) == (400, 0)


def test_lanes_change_the_time_and_no_result():
    task, hashes = {"inputs": VECTOR | {"shape": [70]}, "actions": {"discrete": 2}}, set()
    for lanes in (1, 3, 32):
        spec = resolved(task, RAW | STOCHASTIC | {"hardware.lanes": lanes})
        samples = next(KIND.stimulus(spec, 300)).samples
        for backend in ("fixed", "rtl"):
            with open_backend(spec, backend) as cog:
                cog.run(samples)
                cycles = cog.engine.cycles / 299 if backend == "rtl" else 0
                hashes.add(state_sha256(cog.read()))
        assert cycles == cog_of(spec).interval <= 70 / lanes + 32
    assert len(hashes) == 1
