"""From the units' command word to the level of each action. See `spec/decoding.py`."""

from typing import NamedTuple

from cognimat.golden.jit import Numbers, inline
from cognimat.spec.decoding import Decoding


class Decoder(NamedTuple):
    outputs: int
    units: int
    code: bool
    levels: int
    masked: bool

    @classmethod
    def of(cls, decoding: Decoding) -> "Decoder":
        return cls(
            decoding.outputs, decoding.units, decoding.code, decoding.levels, decoding.masked
        )


@inline
def allowed_actions(decoder: Decoder, fields: Numbers) -> int:
    """A bit for each level, from the mask that `fields` end with. An empty mask allows all."""
    allowed = 0
    for level in range(decoder.levels * decoder.masked):
        allowed |= (fields[level - decoder.levels] != 0) << level
    return allowed if allowed else (1 << decoder.levels) - 1


@inline
def decode(decoder: Decoder, word: int, allowed: int, actions: Numbers) -> None:
    for output in range(decoder.outputs):
        level = 0
        for place in range(decoder.units):
            level += (word & 1) << (place if decoder.code else 0)
            word >>= 1
        level = level - decoder.levels if level >= decoder.levels else level
        while decoder.masked and not allowed >> level & 1:
            level = level + 1 if level + 1 < decoder.levels else 0
        actions[output] = level
