"""Nets of dynamic neurons: the equations, the RTL, bad specs, and a net before a learner."""

from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit
from support import DOUBLE_POLE, ROOT, declared, net_spec, resolved, score_after, write

import cognimat
from cognimat.backends import cog_of
from cognimat.flows.verify import verify

MEMORY = ROOT / "examples" / "memory-cartpole.toml"
FUNCTIONS = {"tanh": np.tanh, "logistic": expit, "ramp": lambda p: min(max(p, -1), 1)}


def random_net(neurons, inputs, density, seed=0):
    """Its keys, and its weights as a matrix with NaN where there is no synapse."""
    random = np.random.default_rng(seed)
    matrix = random.normal(0, 0.4, (neurons, inputs + neurons)).round(2)
    matrix[random.random(matrix.shape) > density] = np.nan
    matrix[0, 0] = 0.5
    names = np.array([*(f"x{i}" for i in range(inputs)), *(f"n{j}" for j in range(neurons))])
    keys = {"sources": [names[~np.isnan(row)].tolist() for row in matrix]}
    keys |= {"weights": [row[~np.isnan(row)].tolist() for row in matrix]}
    for name in ("k1", "k2", "k3", "k4", "k5", "k6", "threshold", "dead_band"):
        keys[name] = random.uniform(0.1, 0.5, neurons).round(2).tolist()
    keys |= {"activation": random.choice(list(FUNCTIONS), neurons).tolist(), "outputs": neurons}
    return keys | {"s_min": -0.25, "s_max": 0.5, "p_max": 0.75}, matrix


def test_the_float_model_is_the_written_one_and_fixed_stays_near():
    keys, matrix = random_net(6, 2, 0.4)
    k = {
        name: np.array(value) for name, value in keys.items() if name not in ("sources", "weights")
    }
    inputs, feeds = (
        np.random.default_rng(1).normal(0, 2, (200, 2)).clip(-7, 7),
        ~np.isnan(matrix[:, 2:]),
    )
    p = s = y = np.zeros(6)
    expected = []
    for x in inputs:
        drive = np.nan_to_num(matrix) @ np.append(x, y)
        p = (k["k1"] * drive + k["k2"] * p + k["k3"] * s - k["k4"] * k["threshold"]).clip(
            -0.75, 0.75
        )
        error = p - k["k3"] * s
        dead = np.sign(error) * np.maximum(np.abs(error) - k["dead_band"], 0)
        mean = np.array(
            [s[row].mean() if row.any() else own for row, own in zip(feeds, s, strict=True)]
        )
        s = (s + k["k5"] * dead + k["k6"] * (mean - s)).clip(-0.25, 0.5)
        expected.append(
            y := np.array([FUNCTIONS[f](v) for f, v in zip(k["activation"], p, strict=True)])
        )
    for backend, tolerance in (("float", 1e-12), ("fixed", 0.005)):
        with cognimat.open(net_spec(keys), backend) as agent:
            outputs = agent.run({"observation": inputs})["output"]
            assert outputs == pytest.approx(np.array(expected), abs=tolerance)
            assert agent.state()["neuron.state"] == pytest.approx(s, abs=tolerance)
            assert agent.state()["saturations.potential"] > 0


@pytest.mark.parametrize(
    ("keys", "response"),
    [
        ({"neuron": "plain"}, [0.25, 0.25, 0.25, 0, 0]),
        ({"neuron": "leaky", "k2": 0.5}, [0.25, 0.375, 0.4375, 0.21875, 0.109375]),
        ({"k5": 0.5}, [0.25, 0.375, 0.5, 0.375, 0.375]),  # a PI controller
        ({"k5": 0.5, "s_max": 0.125}, [0.25, 0.375, 0.375, 0.125, 0.125]),  # with anti-windup
        ({"k5": 0.5, "dead_band": 0.25}, [0.25, 0.25, 0.25, 0, 0]),
    ],
)
def test_the_response_to_a_pulse(keys, response):
    with cognimat.open(net_spec({"weights": [[1, 0]], "activation": "ramp"} | keys, 1)) as agent:
        for _ in range(2):  # `reset` forgets
            outputs = [agent.reset([0.25]), *(agent.step([x]) for x in (0.25, 0.25, 0, 0))]
            assert np.ravel(outputs).tolist() == response


@pytest.mark.parametrize(
    ("actions", "expected"),
    [
        ({"discrete": 3, "start": 5}, 6),
        ({"discrete": 2}, 0),
        ({"binary": 3}, [0, 1, 1]),
        ({"low": [0.0, 10.0], "high": [4.0, 20.0]}, [1.5, 17.5]),
    ],
)
def test_outputs_become_actions(actions, expected):
    keys = {"sources": [["x0"]] * 3, "weights": [[-0.5], [1], [0.5]], "activation": "ramp"}
    assert np.array(cognimat.open(net_spec(keys, 1, actions)).reset([0.5])).tolist() == expected


NETS = {
    "one synapse": (1, 1, 0.0, None, {}),
    "sparse on 3 lanes": (9, 3, 0.15, {"discrete": 4}, {"hardware.lanes": 3}),
    "dense on 16 lanes": (
        8,
        5,
        1.0,
        {"binary": 2},
        {"hardware.lanes": 16, "numbers.rounding": "stochastic"},
    ),
    "odd formats": (
        3,
        2,
        0.7,
        {"discrete": 2},
        {
            "numbers.weight": "Q8.28",
            "numbers.state": "Q3.4",
            "numbers.signal": "Q2.5",
            "numbers.potential": "Q1.20",
            "numbers.rounding": "floor",
        },
    ),
}


@pytest.mark.verilator
@pytest.mark.parametrize("name", NETS)
def test_a_net_is_bit_exact(name, tmp_path):
    neurons, inputs, density, actions, more = NETS[name]
    keys, _ = random_net(neurons, inputs, density)
    if actions:
        del keys["outputs"]
    spec = net_spec(keys | more, inputs, actions)
    result = verify(spec, tmp_path, steps=6_000)
    assert (result.get("error"), result["steps"], result["resets"]) == (None, 6_000, 2)
    synapses = sum(map(len, keys["sources"]))
    assert result["cycles_per_step"] <= synapses / spec.hardware.lanes + neurons + 32


@pytest.mark.verilator
def test_a_net_under_cocotb(tmp_path):
    result = verify(resolved(DOUBLE_POLE), tmp_path, "cocotb", steps=200)
    assert (result["steps"], result["mismatches"]) == (200, 0)


@pytest.mark.parametrize(
    ("neurons", "density", "lanes"), [(200, 0.01, 64), (40, 1, 1), (33, 0.5, 7)]
)
def test_a_tick_keeps_to_its_bound(neurons, density, lanes):
    keys, _ = random_net(neurons, 4, density)
    cog = cog_of(net_spec(keys | {"hardware.lanes": lanes}, 4))
    assert cog.interval <= sum(map(len, keys["sources"])) / lanes + neurons + 32


@pytest.mark.verilator
def test_unstable_coefficients_loaded_over_the_bus_saturate_alike():
    spec, states = resolved(DOUBLE_POLE), []
    for backend in ("fixed", "rtl"):
        with cognimat.open(spec, backend) as agent:
            agent.tune({"net.k2": 3.0, "net.k5": 1.5})
            agent.set_state({"synapse.weight": np.full(10, 9.0)})
            agent.run({"observation": np.full((50, 3), 0.01)})
            state = agent.state()
            assert agent.activity == ["strained positive"] * 2
        assert state["neuron.potential"] == pytest.approx(4, abs=0.001)
        assert min(state[f"saturations.{name}"] for name in ("drive", "potential", "state")) > 80
        states.append({name: array.tolist() for name, array in state.items()})
    assert states[0] == states[1]


@pytest.mark.parametrize(
    ("net", "message"),
    [
        ('sources = [["x0"], ["n2"]]', "net.sources[1]: 'n2' is no source; use an input from x0"),
        ('sources = [["x0", "X0"]]', "net.sources[0]: names a source twice"),
        ("sources = [[], []]", "net.sources: the net has 0 synapses"),
        ('sources = [["x0"]]\nneurons = 2', "net.sources: has 1 rows; give one for each of the 2"),
        ("weights = [[1, 2, 3], [1, 2]]", "net.weights[1]: has 2 weights; give 3"),
        ("weights = [[nan, 1]]", "net.weights[0][0]: should be a finite number"),
        ('weights = [[40, 1]]\n[numbers]\nweight = "Q4.4"', "net.weights[0]: 40 is outside"),
        ('k5 = 0.001\n[numbers]\nrate = "Q2.6"', "net.k5: 0.001 would become 0 in Q2.6"),
        ("k1 = [1, 2]", "net.k1: give one entry, or one for each of the 3 neurons"),
        ('activation = "relu"', "net.activation[0]: should be 'tanh'"),
        ('neuron = "leaky"\nk3 = 1', "net.k3: is 0 in a leaky neuron"),
        ("s_min = 2", "net.s_min: must not be above net.s_max"),
        ("neurons = 4000", "net.sources: the net has 16,004,000 synapses"),
        ("neurons = 0", "net.neurons: should be greater"),
        ("outputs = 2", "net.outputs: the task takes 1"),
        ('[numbers]\nweight = "Q8.40"\nsignal = "Q4.20"', "numbers.weight, numbers.signal"),
        ("[task.options]\ndrifft = 1", "task.options.drifft: this plant has no such option; did"),
        ("[score.options]\ndrift = 7", "score.options.drift: is 7; give a number from -1 to 1"),
    ],
)
def test_a_malformed_net_is_refused(cli, net, message):
    answer = cli("evolve", write(f'kind = "dynamic-net"\n[task]\nplant = "boiler"\n[net]\n{net}'))
    assert (answer.status, f"tiny.toml: {message}" in answer.err) == (2, True), answer.err
    assert not Path("build").exists()


def test_a_learner_needs_the_net_to_balance_without_velocities():
    blind = {"gym": "CartPole-v1", "observe": [0, 2]}
    ranges = {"features.low": [-2.4, -0.21], "features.high": [2.4, 0.21]}
    assert score_after(resolved(MEMORY), 200_000) >= 450
    assert score_after(resolved(blind, ranges), 200_000) < 100


@pytest.mark.verilator
@pytest.mark.parametrize("encoder", ["tiles", "raw"])
def test_a_net_and_a_learner_in_one_cog(encoder, tmp_path):
    net = {f"net.{key}": value for key, value in random_net(3, 2, 0.6)[0].items()}
    small = {"features.tilings": 2, "features.tiles": 3} if encoder == "tiles" else {}
    result = verify(declared(net | small | {"features.encoder": encoder}), tmp_path, steps=4_000)
    assert (result.get("error"), result["steps"]) == (None, 4_000)
