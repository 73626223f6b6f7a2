"""Simulated boards that misbehave, for `--port sim`."""

import random
from collections import Counter

from cognimat.sim import serial_engine
from cognimat.sim.board import SimulatedBoard


class Noisy(SimulatedBoard):
    """Drops, doubles or corrupts one byte in `RARITY`, either way. `faults` counts them."""

    RARITY = 400

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.faults, self._random = Counter(), {way: random.Random(way) for way in ("to", "from")}

    def exchange(self, data=b"", idle=0):
        return self._spoil(super().exchange(self._spoil(data, "to"), idle), "from")

    def _spoil(self, data, way):
        chance, spoilt = self._random[way], []
        for byte in data:
            instead = [byte]
            if chance.randrange(self.RARITY) == 0:
                wrong = byte ^ chance.randrange(1, 256)
                faults = {"dropped": [], "doubled": [byte, byte], "corrupted": [wrong]}
                fault, instead = chance.choice(list(faults.items()))
                self.faults[f"{fault} {way} the board"] += 1
            spoilt += instead
        return bytes(spoilt)


def failing_after(count, how):
    """A board that "resets" or "dies" once it has been sent `count` bytes."""

    class Failing(SimulatedBoard):
        left = count

        def exchange(self, data=b"", idle=0):
            if how == "resets" and 0 <= self.left < len(data):
                self.reset()
            self.left -= len(data)
            return super().exchange(b"" if how == "dies" and self.left < 0 else data, idle)

    return Failing


def use(monkeypatch, kind):
    """Put `kind` behind `--port sim`. Returns a list that gains each board as it is made."""
    made = []

    def make(*arguments):
        made.append(kind(*arguments))
        return made[-1]

    monkeypatch.setattr(serial_engine, "SimulatedBoard", make)
    return made
