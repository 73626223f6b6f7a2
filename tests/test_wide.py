"""The deep pipelines and the relays of lanes that fill a chip, and the examples that use them."""

import numpy as np
import pytest
from support import ROOT, net_spec, resolved
from test_family_lockstep import MEMBERS

import cognimat
from cognimat.backends import cog_of
from cognimat.errors import InputError
from cognimat.flows.sweep import sweep
from cognimat.flows.verify import verify
from cognimat.kinds import find_kind

DENSE, RESERVOIR = (ROOT / "examples" / f"{name}.toml" for name in ("dense", "reservoir"))
FAST = {"hardware.clock_mhz": 100}
SMALL = {"features.tilings": 4, "features.tiles": 2, "features.bank_size": 16}
SMALL |= {"traces.store": "dense", "hardware.lanes": 11}


def agrees(spec, folder, steps=1_000):
    result = verify(spec, folder, steps=steps)
    assert (result.get("error"), result["steps"], result["resets"]) == (None, steps, 2)
    assert result["cycles_per_step"] == cog_of(spec).interval


@pytest.mark.verilator
def test_a_relay_of_lanes_is_bit_exact(tmp_path):
    """Two groups, the last of them not full, and rows that hold the ends of two tilings."""
    task = {"inputs": {"low": -1.0, "high": 1.0, "shape": [4]}, "actions": {"discrete": 2}}
    agrees(resolved(task, SMALL | FAST | {"traces.decay": "shift"}), tmp_path)


@pytest.mark.slow
@pytest.mark.verilator
@pytest.mark.parametrize("member", [name for name in MEMBERS if "sparse" not in name])
def test_a_deep_member_is_bit_exact(member, tmp_path):
    task, keys = MEMBERS[member]
    agrees(resolved(task, keys | FAST), tmp_path)


@pytest.mark.verilator
@pytest.mark.parametrize(
    ("inputs", "neurons", "keys"),
    [
        (3, 61, FAST | {"hardware.lanes": 32, "numbers.rounding": "stochastic"}),
        pytest.param(40, 56, {"hardware.lanes": 32}, marks=pytest.mark.slow),
        pytest.param(1, 31, FAST | {"hardware.lanes": 32}, marks=pytest.mark.slow),
        pytest.param(2, 3, FAST | {"numbers.state": "Q3.20"}, marks=pytest.mark.slow),
        pytest.param(2, 11, {"hardware.lanes": 70}, marks=pytest.mark.slow),
    ],
)
def test_a_wide_or_deep_net_is_bit_exact(inputs, neurons, keys, tmp_path):
    weights = np.random.default_rng(1).integers(-64, 64, (neurons, inputs + neurons)) / 256
    agrees(net_spec(keys | {"weights": weights.tolist(), "k6": 0.25}, inputs), tmp_path)


@pytest.mark.parametrize("backend", ["float", "fixed"])
def test_a_shift_is_the_product_with_the_nearest_such_decay(backend):
    def traces(keys):
        keys |= SMALL | {"critic.gamma": 1.0}
        with cognimat.open(resolved("MountainCar-v0", keys), backend) as agent:
            agent.reset([-0.5, 0.0])
            for position in np.linspace(-1, 0.5, 9):
                agent.step([position, 0.01], -1.0, False, False)
            return [agent.state()[f"{part}.trace"].tolist() for part in ("critic", "actor")]

    shifted = traces({"critic.lambda": 0.89, "actor.lambda": 0.7, "traces.decay": "shift"})
    assert shifted == traces({"critic.lambda": 0.875, "actor.lambda": 0.75})
    assert shifted != traces({"critic.lambda": 0.89, "actor.lambda": 0.7})


def test_a_decay_that_is_wired_in_cannot_be_tuned():
    with cognimat.open(resolved("MountainCar-v0", SMALL | {"traces.decay": "shift"})) as agent:
        agent.tune({"critic.alpha": 0.01})
        with pytest.raises(InputError, match="fixed at build time"):
            agent.tune({"critic.lambda": 0.5})


def test_the_reservoir_foretells_what_one_neuron_cannot():
    kind = find_kind("dynamic-net")

    def score(keys):
        spec = resolved(RESERVOIR, keys)
        return kind.score(spec, kind.layout(spec).state.initial(), fixed=True)

    assert score({}) > 0.98
    assert score({"net.neurons": 2}) < 0.7


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"net.neurons": 1}, "net.neurons"),
        ({"net.neurons": 2, "net.sources": [["x0"]] * 2}, "sources"),
    ],
)
def test_what_is_no_reservoir_is_refused(keys, named):
    with pytest.raises(InputError, match=named):
        resolved(RESERVOIR, keys)


def test_a_reservoir_needs_a_log():
    with pytest.raises(InputError, match="without a log"):
        net_spec({"reservoir": 0.5})


@pytest.mark.parametrize(("example", "least"), [(DENSE, 9e9), (RESERVOIR, 8e9)])
def test_the_examples_have_few_enough_cycles_for_their_rates(example, least):
    spec = resolved(example)
    cog = cog_of(spec)
    weights = sum(array.size for array in cog.layout.state if array.name.endswith(".weight"))
    assert weights * spec.hardware.clock_mhz * 1e6 / cog.interval >= least


def test_each_seed_of_a_sweep_draws_its_own_reservoir(tmp_path):
    spec = cognimat.load(RESERVOIR, {"net.neurons": 9})
    (point,) = sweep(spec, tmp_path, {"net.reservoir": [0.5]}, seeds=2, workers=1)["points"]
    assert len(set(point["scores"])) == 2


def test_a_reservoir_that_was_written_out_starts_no_search():
    weights = resolved(RESERVOIR, keys := {"net.neurons": 9}).net.weights
    assert resolved(RESERVOIR, keys | {"net.weights": weights}).evolve.evaluations == 0
