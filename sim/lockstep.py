"""The scoreboard: hardware against the fixed model, results at every step and state at holds."""

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from cognimat.golden import ports
from cognimat.golden.cog import Backend
from cognimat.golden.jit import Numbers
from cognimat.sim.wired import Wired
from cognimat.spec.ports import Port
from cognimat.spec.state import State, StateTable

#: Steps that a waveform shows on either side of a mismatch.
MARGIN = 16


@dataclass(frozen=True)
class Stretch:
    """Samples to take between two holds, after writing `settings` to the bus."""

    samples: Numbers
    settings: State = field(default_factory=dict)


@dataclass(frozen=True)
class Mismatch:
    step: int  #: How many samples had been taken; 0 is the initial state.
    field: str
    expected: int
    actual: int

    def __str__(self) -> str:
        return (
            f"mismatch at step {self.step}: {self.field} is {self.actual} in the hardware "
            f"and {self.expected} in the fixed model (raw codes)"
        )


@dataclass
class Outcome:
    simulator: str
    steps: int = 0
    holds: int = 0
    resets: int = 0
    cycles_per_step: float | None = None
    mismatch: Mismatch | None = None
    #: A state shortly before the mismatch, and the samples that lead from it through the mismatch.
    replay: tuple[State, Numbers] | None = None


def compare_results(
    port: Port, expected: Numbers, actual: Numbers, start: int = 0
) -> Mismatch | None:
    """The first difference between rows of codes that follow `start` earlier steps."""
    for row, column in np.argwhere(expected != actual)[:1].tolist():
        codes = int(expected[row, column]), int(actual[row, column])
        return Mismatch(start + row + 1, f"result {port.label(column)}", *codes)
    return None


def compare_states(table: StateTable, expected: State, actual: State, step: int) -> Mismatch | None:
    for array in table:
        want, got = expected[array.name].ravel(), actual[array.name].ravel()
        for element in np.flatnonzero(want != got)[:1].tolist():
            return Mismatch(step, array.label(element), int(want[element]), int(got[element]))
    return None


class Lockstep:
    """Stretches run back to back and with random stalls, by turns."""

    def __init__(self, model: Backend, hardware: Wired, seed: int, *, bisect: bool = True) -> None:
        """Only the arrays of the hardware's layout are set and compared.

        Without `bisect`, a difference in the state is reported at the hold that finds it.
        """
        self._bisect = bisect and not hardware.layout.state.frozen
        self._model, self._hardware, self._layout = model, hardware, hardware.layout
        self._random = random.Random(seed)
        self._initial = model.read()
        self.outcome = Outcome(hardware.engine.description)

    def check(
        self,
        stretches: Iterable[Stretch],
        *,
        resets: int = 0,
        advance: Callable[[int], None] = lambda steps: None,
    ) -> Outcome:
        """Stops at the first mismatch. The first `resets` stretches each end with a reset."""
        outcome = self.outcome
        for number, stretch in enumerate(stretches):
            settings = {n: v for n, v in stretch.settings.items() if n in self._layout.state}
            for cog in (self._model, self._hardware):
                cog.write(settings)
            before, stalls = self._model.read(), self._random.getrandbits(62) * (number % 2)
            if found := self._attempt(stretch.samples, stalls):
                self._locate(found, before, stretch.samples, stalls)
                break
            outcome.steps += len(stretch.samples)
            outcome.holds += 1
            if not stalls and len(stretch.samples) > 1:
                outcome.cycles_per_step = self._hardware.engine.cycles / (len(stretch.samples) - 1)
            if (
                number < resets
                and not self._layout.state.frozen
                and not self._survives_reset(stretch.samples[-1:])
            ):
                break
            advance(len(stretch.samples))
        return outcome

    def _attempt(self, samples: Numbers, stalls: int) -> Mismatch | None:
        start = self.outcome.steps
        expected, actual = self._model.run(samples), self._hardware.run(samples, stalls)
        return compare_results(self._layout.result, expected, actual, start) or compare_states(
            self._layout.state, self._model.read(), self._hardware.read(), start + len(samples)
        )

    def _locate(self, found: Mismatch, before: State, samples: Numbers, stalls: int) -> None:
        """A wrong weight may take long to show, so rewind and bisect for where the state parts."""
        start, good = self.outcome.steps, -1
        while self._bisect and found.step - start - good > 1:
            middle = (good + found.step - start) // 2
            for cog in (self._model, self._hardware):
                cog.write(before)
            if earlier := self._attempt(samples[:middle], stalls):
                found = earlier
            else:
                good = middle
        lead_in = max(0, found.step - start - MARGIN)
        self._model.write(before)
        self._model.run(samples[:lead_in])
        self.outcome.replay = self._model.read(), samples[lead_in : found.step - start + MARGIN]
        self.outcome.mismatch, self.outcome.steps = found, found.step

    def _survives_reset(self, sample: Numbers) -> bool:
        """A reset with samples in flight must restore every bit but those of kept arrays."""
        table, now = self._layout.state, self._model.read()
        expected = {a.name: (now if a.kept else self._initial)[a.name] for a in table}
        words = ports.to_words(self._layout.sample, sample)[0]
        self._hardware.write({a.name: ~expected[a.name] for a in table if not a.kept})
        # A step that is cut short would leave its mark on a state that is kept whole.
        self._hardware.engine.reset(words, 0 if table.all_kept else self._random.randrange(1, 48))
        found = compare_states(table, expected, self._hardware.read(), self.outcome.steps)
        if found:
            name = f"{found.field} after a reset"
            self.outcome.mismatch = Mismatch(found.step, name, found.expected, found.actual)
            return False
        self._hardware.write(now)
        self.outcome.resets += 1
        return True
