"""Which signals feed which neurons. The signals are the inputs, and then the neurons' outputs."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cognimat.errors import InputError

MAX_SYNAPSES = 1 << 20


@dataclass(frozen=True, eq=False)
class Topology:
    """Neuron j has the synapses from ``starts[j]`` up to ``starts[j + 1]``."""

    inputs: int
    starts: NDArray[np.int64]
    sources: NDArray[np.int64]

    @classmethod
    def of(cls, inputs: int, neurons: int, names: Sequence[Sequence[str]] | None = None) -> Self:
        """From each neuron's sources, such as ``["x0", "n2"]``. Without them, all feed all."""
        count = neurons * (inputs + neurons) if names is None else sum(map(len, names))
        if not 0 < count <= MAX_SYNAPSES:
            raise InputError(
                f"the net has {count:,} synapses; list from 1 to {MAX_SYNAPSES:,}",
                key="net.sources",
            )
        if names is None:
            signals = np.arange(inputs + neurons)
            return cls(inputs, np.arange(neurons + 1) * len(signals), np.tile(signals, neurons))
        known = {name: signal for signal, name in enumerate(signal_names(inputs, neurons))}
        for j, row in enumerate(names):
            for name in (name for name in row if name not in known):
                raise InputError(
                    f"{name!r:.40} is no source; use an input from x0 to x{inputs - 1}, or a "
                    f"neuron from n0 to n{neurons - 1}",
                    key=f"net.sources[{j}]",
                )
            if len(set(row)) < len(row):
                raise InputError("names a source twice; add its weights", key=f"net.sources[{j}]")
        sources = np.array([known[name] for row in names for name in row])
        return cls(inputs, np.cumsum([0, *map(len, names)]), sources)

    @property
    def neurons(self) -> int:
        return len(self.starts) - 1

    @property
    def fan_ins(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    @cached_property
    def targets(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(self.neurons), self.fan_ins)

    @property
    def neighbours(self) -> NDArray[np.int64]:
        """How many neurons feed each one. It may be among them itself."""
        return np.bincount(self.targets[self.sources >= self.inputs], minlength=self.neurons)

    def names(self) -> list[list[str]]:
        known = np.array(signal_names(self.inputs, self.neurons))
        return [row.tolist() for row in np.split(known[self.sources], self.starts[1:-1])]

    def __repr__(self) -> str:
        content = np.concatenate([[self.inputs], self.starts, self.sources]).astype("<i8")
        return f"Topology({hashlib.sha256(content.tobytes()).hexdigest()})"


def signal_names(inputs: int, neurons: int) -> list[str]:
    return [*(f"x{i}" for i in range(inputs)), *(f"n{j}" for j in range(neurons))]
