"""From the units' command word to the level of each action. See `spec/decoding.py`."""

from typing import NamedTuple

from cognimat.golden.jit import Numbers, inline
from cognimat.spec.decoding import Decoding


class Decoder(NamedTuple):
    outputs: int
    units: int
    code: bool
    levels: int

    @classmethod
    def of(cls, decoding: Decoding) -> "Decoder":
        return cls(decoding.outputs, decoding.units, decoding.code, decoding.levels)


@inline
def decode(decoder: Decoder, word: int, actions: Numbers) -> None:
    for output in range(decoder.outputs):
        level = 0
        for place in range(decoder.units):
            level += (word & 1) << (place if decoder.code else 0)
            word >>= 1
        actions[output] = level - decoder.levels if level >= decoder.levels else level
