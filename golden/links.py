"""The links of an ensemble net: spreading, long-term memory, and the making of ensembles.

spreading    U = Yi − Krev·Yj;   U > 0: Sj += ±U·w;   else: Si += |U|·w·Krev
long term    w ← min(1, w·√(Ithr + I))
ensembles    w ← min(1, w + Yj)
"""

import math
from typing import Any, NamedTuple

import numpy as np

from cognimat.golden.jit import Number, Numbers, generic, inline, is_float
from cognimat.golden.rounding import Rounder, index, limit, round_off, shift_down, zero
from cognimat.spec.ensemble_net.design import NONE, EnsembleDesign
from cognimat.spec.ensemble_net.formats import ROOT_BITS
from cognimat.spec.state import State

#: No rounding here is stochastic.
NO_DRAW = np.uint64(0)


class Links(NamedTuple):
    weight: Numbers
    target: Numbers
    inverts: Numbers
    y: Numbers
    inhibited: Numbers
    krev: Numbers
    loss: Numbers
    ylo: Numbers
    long_term: Numbers
    refresh: Numbers
    inflow: Numbers  #: The forward currents into each neuron, and
    linked: Numbers  #: whether the neuron that is binding has a link to it.
    backflow: Numbers  #: The reverse currents into each normal neuron,
    misses: Numbers  #: how many inputs of its ensemble are silent, and
    strength: Numbers  #: the conductance of its best link.
    bend: Numbers
    inputs: int
    atoms: int
    signal_bits: int
    finer_bits: int  #: The fraction bits that w has beyond those of Y.
    to_echo: Rounder
    to_flow: Rounder
    to_current: Rounder
    to_weight: Rounder

    @classmethod
    def of(cls, design: EnsembleDesign, state: State) -> "Links":
        n, dtype = design.formats, state["link.weight"].dtype
        registers = [f"constant.{name}" for name in ("krev", "loss", "ylo")]
        registers += [f"mechanism.{name}" for name in ("long_term", "refresh")]
        return cls(
            state["link.weight"],
            state["link.target"],
            state["link.inverts"],
            state["neuron.excitation"],
            state["neuron.inhibited"],
            **{name.partition(".")[2]: state[name].reshape(1) for name in registers},
            inflow=np.zeros(design.size, dtype),
            linked=np.zeros(design.size, bool),
            backflow=np.zeros(design.neurons, dtype),
            misses=np.zeros(design.neurons, dtype),
            strength=np.zeros(design.neurons, dtype),
            bend=n.bend,
            inputs=design.fields["input"],
            atoms=design.atoms,
            signal_bits=n.signal.fraction,
            finer_bits=n.weight.fraction - n.signal.fraction,
            to_echo=Rounder.of(n.to_echo),
            to_flow=Rounder.of(n.to_flow),
            to_current=Rounder.of(n.to_current),
            to_weight=Rounder.of(n.to_weight),
        )


class Occasion(NamedTuple):
    """What holds for all links in one tick. `active` and `released` are the last tick's."""

    learn: bool
    teach: bool
    binding: bool  #: Whether the active neuron links to what is excited.
    active: int
    released: int


def _growth_float(k: Links, current: float, loss: float) -> float:
    one = 1 << k.signal_bits + k.finer_bits
    x = min(current / (1 << k.signal_bits), 1.0) - loss / one
    return 2 * one * x / (math.sqrt(1 + x) + 1)


def _growth_fixed(k: Links, current: int, loss: int) -> Number:
    current = min(current, (1 << k.signal_bits) - 1)
    return (current - k.bend[index(current >> k.signal_bits - ROOT_BITS)] << k.finer_bits) - loss


@generic
def _growth(k: Links, current: Number, loss: Number) -> Number:
    """2·(√(Ithr + I) − 1), where `loss` is 1 − Ithr."""
    return _growth_float if is_float(current) else _growth_fixed


@inline
def conduct(k: Links, row: int, now: Occasion) -> int:
    """One tick of a normal neuron's links. Returns the slot after the last of them."""
    nothing, one = zero(k.y), 1 << k.signal_bits + k.finer_bits
    yi, backflow, strength, misses, end = k.y[index(k.atoms + row)], nothing, nothing, 0, 0
    released = now.learn and now.released > NONE
    refreshed = row == now.active or not k.refresh[0]
    ageing, loss = now.learn and k.long_term[0] != 0, k.loss[0] if now.teach else nothing
    for slot in range(k.weight.shape[1]):
        at: Any = index(row), index(slot)
        w, j = k.weight[at], k.target[at]
        cut = released and (row == now.released or j == k.atoms + now.released)
        if w == 0 or cut or j >= len(k.y):
            if now.learn:
                k.weight[at] = 0
            continue

        yj, coarse, current, end = k.y[index(j)], shift_down(w, k.finer_bits), nothing, slot + 1
        misses += (j < k.inputs) & (yj < k.ylo[0]) & (k.inverts[at] == 0)
        if yi or yj:
            u = yi - round_off(k.krev[0] * yj, k.to_echo, NO_DRAW, 0)
            current = round_off(abs(u) * coarse, k.to_flow, NO_DRAW, 0)
            if u > 0:
                k.inflow[index(j)] += -current if k.inverts[at] else current
            else:
                backflow += current * k.krev[0]
                current = round_off(current * k.krev[0], k.to_current, NO_DRAW, 0)
        current = current if refreshed else nothing
        if ageing and (loss or current or w > one):  # else it would stay as it is
            growth = _growth(k, current, loss)
            w = limit(w + round_off(coarse * growth, k.to_weight, NO_DRAW, 0), 1, one, k.to_weight)

        if now.binding and row == now.active:
            k.linked[j], excited = True, yj >= k.ylo[0]
            if excited or k.inhibited[j]:  # a link that changes its sign starts afresh
                kept = w if k.inverts[at] != excited else nothing
                w = min(kept + (yj if excited else yi) * (1 << k.finer_bits), one)
                k.inverts[at] = not excited
        k.weight[at], strength = w, max(strength, w)
    k.backflow[row], k.misses[row], k.strength[row] = backflow, misses, strength
    return end


@inline
def bind(k: Links, row: int, slot: int) -> tuple[int, int]:
    """Link to each neuron that is excited or inhibited, in the slots from `slot` on.

    Returns how many links were made, and how many found no slot.
    """
    made = refused = 0
    for j in range(len(k.y)):
        excited = k.y[j] >= k.ylo[0]
        if (excited or k.inhibited[j]) and not k.linked[j] and j != k.atoms + row:
            if slot + made < k.weight.shape[1]:
                at = row, slot + made
                k.weight[at] = k.y[j if excited else k.atoms + row] * (1 << k.finer_bits)
                k.target[at], k.inverts[at] = j, not excited
                made += 1
            else:
                refused += 1
        k.linked[j] = False
    return made, refused
