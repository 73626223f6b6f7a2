"""The single neuron and its activation functions: the model, and the RTL under cocotb."""

import numpy as np
import pytest
from bench import check
from numba import njit
from scipy.special import expit

from cognimat.golden.activation import Activations, activate
from cognimat.golden.neuron import Neurons, classify, fire
from cognimat.hdl.activation import Activation
from cognimat.hdl.neuron import Neuron
from cognimat.sim.stimulus import random_codes
from cognimat.spec.formats import Format
from cognimat.spec.neuron import ACTIVATIONS, ACTIVITIES, Curve, NeuronFormats

IDEAL = {
    "tanh": np.tanh,
    "logistic": expit,
    "ramp": lambda p: p.clip(-1, 1),
    "step": lambda p: p > 0,
}
CURVES = ["Q3.13 Q4.12", "Q6.0 Q2.16", "Q1.9 Q2.4", "Q5.12 Q2.18"]


def curve_of(text):
    return Curve(*map(Format.parse, text.split()))


@njit
def activated(functions, function, potentials):
    return [activate(functions, function, p) for p in potentials]


@njit
def fired(neurons, total, neighbours, share, noise):
    return fire(neurons, 0, total, neighbours, share, noise)


@pytest.mark.parametrize("formats", CURVES)
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_every_code_is_within_a_step_of_the_ideal(name, formats):
    curve = curve_of(formats)
    codes = np.arange(curve.potential.min_code, curve.potential.max_code + 1)
    fixed, real = (
        np.array(activated(Activations.of(curve), ACTIVATIONS.index(name), given))
        for given in (codes, codes.astype(float))
    )
    ideal = IDEAL[name](codes * curve.potential.step) / curve.signal.step
    assert real == pytest.approx(ideal, abs=1e-9)
    assert np.abs(fixed - ideal).max() <= 1.05
    assert (np.diff(fixed) >= 0).all()
    if name != "step":
        assert np.ptp(fixed[1:] + fixed[:0:-1]) == 0  # symmetric about P = 0


@pytest.mark.parametrize(
    ("state", "name"),
    [
        (-100, "strained negative"),
        (-75, "active negative"),
        (-74, "intermediate"),
        (0, "neutral"),
        (1, "intermediate"),
        (175, "active positive"),
        (200, "strained positive"),
    ],
)
def test_the_activity_classes(state, name):
    assert ACTIVITIES[classify(state, -100, 200, 25)] == name


@pytest.mark.verilator
@pytest.mark.parametrize("formats", ["Q5.4 Q3.9", "Q6.0 Q2.16"])
def test_the_activation_block_at_every_code(formats):
    curve = curve_of(formats)
    codes = np.arange(curve.potential.min_code, curve.potential.max_code + 1)
    inputs = [{"potential": p, "function": f} for f in range(4) for p in codes.tolist()]
    outputs = [y for f in range(4) for y in activated(Activations.of(curve), f, codes)]
    check(Activation(curve), inputs, [{"output": y} for y in outputs])


@pytest.mark.verilator
def test_the_neuron_block():
    roundings = {"drive": "stochastic", "potential": "toward-zero", "state": "stochastic"}
    n, random, inputs, expected = (
        NeuronFormats(fan_in=3, roundings=roundings),
        np.random.default_rng(1),
        [],
        [],
    )
    own = ("input", "neighbours", "share", "potential", "state", "p_max")
    fields = {name: getattr(n, name) for name in own} | n.coefficients
    for number in range(1500):
        given = {name: int(random_codes(random, form, 1)[0]) for name, form in fields.items()}
        if number % 3:  # mostly within the limits, so that the arithmetic shows
            given |= {"p_max": n.p_max.max_code, "s_min": -20_000, "s_max": 20_000}
            given |= {name: given[name] >> 4 for name in ("input", "threshold", "dead_band")}
        state = {f"neuron.{name}": np.array([code]) for name, code in given.items()}
        state["neuron.activity"] = np.zeros(1, np.int64)
        state |= {f"saturations.{name}": np.zeros(1, np.uint64) for name in roundings}
        noise = random.integers(2**64, dtype=np.uint64)
        y = fired(Neurons.of(n, state), *(given[name] for name in own[:3]), noise)
        inputs.append(given | {"noise": int(noise)})
        results = {name: state[f"neuron.{name}"][0] for name in ("potential", "state", "activity")}
        results |= {
            f"{name}_saturated": state[f"saturations.{name}"][0] for name in ("potential", "state")
        }
        expected.append(results | {"output": y})
    assert {step["activity"] for step in expected} == set(range(len(ACTIVITIES)))
    check(Neuron(n), inputs, expected)
