"""The actor: Bernoulli units, their draws, and the decoder of their command word."""

from typing import Any, NamedTuple

import numpy as np

from cognimat.golden.bernoulli import Bernoulli, choose
from cognimat.golden.decoder import Decoder, decode
from cognimat.golden.evaluator import evaluate
from cognimat.golden.generator import draw
from cognimat.golden.jit import Numbers, inline
from cognimat.spec.decoding import DRAW_BITS, UNITS_PER_STREAM


class Actor(NamedTuple):
    unit: Bernoulli
    decoder: Decoder
    choice: Numbers
    explore: Numbers


@inline
def act(
    actor: Actor,
    theta: Numbers,
    x: Numbers,
    allowed: int,
    noise: Any,
    eligibility: Numbers,
    actions: Numbers,
) -> None:
    """Let every unit choose by θj·x, note its A − p, and decode the command word."""
    word, chances = 0, np.uint64(0)
    for j in range(len(theta)):
        if j % UNITS_PER_STREAM == 0:
            chances = draw(actor.choice, j // UNITS_PER_STREAM)
        chance: Any = np.int64(chances >> np.uint64(64 - DRAW_BITS))  # the top bits are the best
        chances <<= np.uint64(DRAW_BITS)
        preference = evaluate(theta[j], x)
        fires, eligibility[j] = choose(actor.unit, preference, chance, actor.explore[0], noise, j)
        word |= fires << j
    decode(actor.decoder, word, allowed, actions)
