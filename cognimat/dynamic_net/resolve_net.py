"""Defaults of ``[net]`` and of its formats, in whichever kind's spec it stands."""

import math
from typing import Any, TypeVar

import numpy as np

from cognimat.errors import InputError
from cognimat.spec.dynamic_net.design import FORMAT_KEYS
from cognimat.spec.dynamic_net.schema import Net
from cognimat.spec.formats import Format
from cognimat.spec.neuron import NeuronFormats
from cognimat.spec.refusals import one_for_each
from cognimat.spec.schema import UNBOUNDED, Spec
from cognimat.spec.synapses import Topology
from cognimat.spec.task import Space

S = TypeVar("S", bound=Spec)

#: The coefficients that each type of neuron holds at 0.
ABSENT = {
    "state-memory": (),
    "leaky": ("k3", "k5", "k6", "dead_band"),
    "plain": ("k2", "k3", "k5", "k6", "dead_band"),
}
#: The lists with an entry for each neuron.
DEFAULTS: dict[str, Any] = {
    "activation": "tanh",
    "k1": 1.0,
    "k2": 0.0,
    "k3": 1.0,
    "k4": 1.0,
    "k5": 0.01,
    "k6": 0.0,
    "threshold": 0.0,
    "dead_band": 0.0,
    "s_min": -1.0,
    "s_max": 1.0,
    "activity_range": 0.25,
}


def _net(spec: Any) -> Net:
    net: Net = spec.net
    return net


def resolve_net(spec: S, inputs: Space, outputs: int | None, numbers: str, seen: Any = None) -> S:
    """`outputs` is what the task needs, if it says. `numbers` is the section of the formats.

    `seen` has rows of observations, for those that have no bounds.
    """
    net = _net(spec)
    rows = net.sources if net.sources is not None else net.weights
    spec = spec.defaulting({"net.neurons": len(rows or ()) or (net.outputs or outputs or 1) + 2})
    neurons = _net(spec).neurons
    spec = spec.defaulting({"net.outputs": outputs or (neurons if numbers != "numbers" else 1)})
    net = _net(spec)
    if outputs and net.outputs != outputs:
        raise InputError(f"the task takes {outputs}; leave this key out", key="net.outputs")
    if net.outputs > neurons:
        raise InputError(f"is less than the {net.outputs} outputs; raise it", key="net.neurons")
    _check_synapses(net, inputs.size)

    absent = dict.fromkeys(ABSENT[net.neuron], 0.0)
    for name in absent:
        if any(getattr(net, name) or ()):
            raise InputError(
                f'is 0 in a {net.neuron} neuron; leave it out, or use neuron = "state-memory"',
                key=f"net.{name}",
            )
    spec = spec.defaulting({f"net.{name}": value for name, value in (DEFAULTS | absent).items()})
    spec = one_for_each(spec, neurons, "neurons", *(f"net.{name}" for name in DEFAULTS))
    if net.centre is None or net.spread is None:
        spec = spec.defaulting(_scaling(inputs, seen, net))
    spec = one_for_each(spec, inputs.size, "inputs", "net.centre", "net.spread")
    return spec.defaulting({f"{numbers}.{key}": str(f) for key, f in _formats(_net(spec)).items()})


def _check_synapses(net: Net, inputs: int) -> None:
    for key in ("sources", "weights"):
        rows = getattr(net, key)
        if rows is not None and len(rows) != net.neurons:
            raise InputError(
                f"has {len(rows)} rows; give one for each of the {net.neurons} neurons",
                key=f"net.{key}",
            )
    fan_ins = Topology.of(inputs, net.neurons, net.sources).fan_ins
    for j, row in enumerate(net.weights or ()):
        if len(row) != fan_ins[j]:
            each = f"entry of net.sources[{j}]" if net.sources else "input and then each neuron"
            raise InputError(
                f"has {len(row)} weights; give {fan_ins[j]}, one for each {each}",
                key=f"net.weights[{j}]",
            )


def _scaling(inputs: Space, seen: Any, net: Net) -> dict[str, Any]:
    """Each input's range becomes ±1. Where it has none, four deviations of a random policy do."""
    low, high = np.array(inputs.bounds)
    bounded = np.maximum(-low, high) < UNBOUNDED
    if seen is None and not bounded.all() and net.spread is None:
        raise InputError(
            f"input {bounded.argmin()} has no finite range; give each input's spread",
            key="net.spread",
        )
    low, high = np.where(bounded, low, 0), np.where(bounded, high, 0)
    spread = (
        (high - low) / 2 if seen is None else np.where(bounded, (high - low) / 2, 4 * seen.std(0))
    )
    return {
        "net.centre": ((low + high) / 2).tolist(),
        "net.spread": [float(f"{size:.6g}") or 1.0 for size in spread],
    }


def _formats(net: Net) -> dict[str, Format]:
    """16 bits each, moved or widened as far as the values in the spec need."""
    values: dict[str, list[float]] = {"weight": [w for row in net.weights or () for w in row]}
    for name, key in FORMAT_KEYS.items():
        values.setdefault(key, []).extend(getattr(net, name))
    values["drive"] += [*np.multiply(net.k4, net.threshold), net.p_max]
    # The potential's limit may be one step short of p_max.
    values |= {"potential": [net.p_max * (1 - 2**-20)], "signal": []}
    formats = {}
    for key, given in values.items():
        usual, sizes = getattr(NeuronFormats, key), [abs(value) for value in given if value]
        integer = max(usual.integer, 1 + int(max(sizes, default=0)).bit_length())
        finest = math.ceil(-math.log2(min(sizes, default=1))) + 2
        # A weight near 0 beside large ones matters little, but a small rate is meant.
        fraction = max(usual.width - integer, min(finest + 3 * (key == "rate"), 24), 8)
        formats[key] = Format(integer, fraction)
    return formats
