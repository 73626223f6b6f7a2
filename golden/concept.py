"""A concept of a cognitive map. `spec/concept.py` has its equations."""

from typing import NamedTuple

import numpy as np

from cognimat.golden.activation import Activations, activate_quickly
from cognimat.golden.jit import Number, Numbers, inline
from cognimat.golden.rounding import Rounder, limit, narrow, round_off, zero
from cognimat.spec.concept import FORMS, ConceptRule
from cognimat.spec.state import State

CLASSICAL, PUBLISHED, PULSE = range(len(FORMS))
_NO_NOISE = np.uint64(0)


class Concepts(NamedTuple):
    """The first six have an entry for each concept. A `scale` aligns a term with its sum."""

    bias: Numbers
    held: Numbers
    initial: Numbers
    cognitive: Numbers
    state: Numbers
    output: Numbers
    a: Numbers
    b: Numbers
    steepness: Numbers
    limit: Numbers
    centre: int
    lowest: int  #: The lowest code of a value.
    form: int
    function: int
    below_zero: int  #: What f takes off there, which makes a step the sign.
    functions: Activations
    to_potential: Rounder
    to_cognitive: Rounder
    to_total: Rounder
    to_retained: Rounder
    scales: tuple[int, ...]

    @classmethod
    def of(cls, rule: ConceptRule, state: State) -> "Concepts":
        """It works on the arrays ``concept.*`` and ``map.*`` of `state`."""
        s, counter = state["concept.state"], state["saturations.value"]
        gains = (state.get(f"map.{name}", np.zeros(1, s.dtype)) for name in ("a", "b", "steepness"))
        bound = (
            rule.limit / rule.value.step if s.dtype.kind == "f" else rule.value.quantise(rule.limit)
        )
        exact = (rule.to_potential if rule.classical else rule.to_cognitive).source
        a, b, steepness = (gain.reshape(1) for gain in gains)
        return cls(
            state["concept.bias"],
            state["concept.held"],
            state["concept.initial"],
            state.get("concept.cognitive", s.copy()),
            s,
            state.get("concept.output", s),
            a,
            b,
            steepness,
            np.array([bound], s.dtype),
            rule.centre,
            rule.value.min_code,
            FORMS.index(rule.form),
            rule.function,
            (rule.transfer == "sign") << rule.value.fraction,
            Activations.of(rule.curve),
            Rounder.of(rule.to_potential),
            Rounder.of(rule.to_cognitive, counter),
            Rounder.of(rule.to_total, counter),
            Rounder.of(rule.to_retained, counter),
            tuple(
                exact.gain_from(term)
                for term in (rule.input, rule.bias, exact if rule.classical else rule.scaled)
            ),
        )


@inline
def _within(n: Concepts, x: Number, to: Rounder) -> Number:
    return limit(x, -n.limit[0], n.limit[0], to)


@inline
def _transfer(n: Concepts, exact: Number) -> Number:
    p = narrow(exact, n.to_potential, _NO_NOISE, 0)
    return activate_quickly(n.functions, n.function, p) - n.below_zero * (p < 0)


@inline
def signal(n: Concepts, j: int) -> Number:
    """What the concept sends along its edges."""
    return max(n.output[j] - n.centre, n.lowest)


@inline
def infer(n: Concepts, j: int, total: Number, resting: bool) -> Number:
    """c, from Σ w·out. A `resting` concept takes no influence."""
    u = total * n.scales[0] + n.bias[j] * n.scales[1]
    if n.form == CLASSICAL:
        c = n.state[j] if resting else _transfer(n, u)
    elif resting:
        c = zero(n.state)
    else:
        c = round_off(u + n.a[0] * n.cognitive[j] * n.scales[2], n.to_cognitive, _NO_NOISE, 0)
    n.cognitive[j] = c = _within(n, c, n.to_cognitive)
    return c


@inline
def fuse(n: Concepts, c: Number, m: Number, takes_max: bool, k1: Number, k2: Number) -> Number:
    """t, where there is a measurement."""
    t = max(c, m) if takes_max else round_off(k1 * c + k2 * m, n.to_total, _NO_NOISE, 0)
    return _within(n, t, n.to_total)


@inline
def conclude(n: Concepts, j: int, t: Number, unmoved: bool) -> None:
    """s and out, from t. If `unmoved`, s does not decay."""
    s = t
    if n.form != CLASSICAL:
        old = n.state[j]
        retained = old if unmoved else round_off(n.b[0] * old, n.to_retained, _NO_NOISE, 0)
        s = _within(n, retained + t, n.to_retained)
    emit(n, j, s, t)


@inline
def emit(n: Concepts, j: int, s: Number, t: Number) -> None:
    n.state[j] = s
    if n.form != CLASSICAL:
        n.output[j] = t if n.form == PULSE else _transfer(n, n.steepness[0] * s)
