"""A cognitive map's agent."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cognimat.agent import Agent
from cognimat.errors import InputError, suggest
from cognimat.golden.cog import Backend
from cognimat.spec.cognitive_map.roster import Roster
from cognimat.spec.cognitive_map.schema import MapSpec
from cognimat.spec.table import plain


class Tick(NamedTuple):
    """By concept, in its own units."""

    values: dict[str, float]
    residuals: dict[str, float]  #: The map's own figure, less the measurement.
    alarm: bool


class MapAgent(Agent):
    """`measured`, `outputs` and `watched` name the columns of the measurements, the values and
    the residuals."""

    def __init__(self, spec: MapSpec, cog: Backend) -> None:
        super().__init__(spec, cog)
        self._roster = roster = Roster(spec)
        self.measured, self.outputs, self.watched = (
            [roster.names[j] for j in concepts]
            for concepts in (roster.measured, roster.outputs, roster.watched)
        )
        self._slots = {name: k for k, name in enumerate(self.measured)}

    def reset(self, measurements: Any = None) -> Tick:
        """Go to the initial state, with these measurements fused in."""
        return self._tick(measurements, True)

    def step(self, measurements: Any = None) -> Tick:
        """`measurements` has a number or a word by concept, or a number for each. NaN is a gap."""
        answer = self._tick(measurements, False)
        self.steps += 1
        return answer

    def run(self, samples: Mapping[str, ArrayLike]) -> dict[str, NDArray[np.float64]]:
        """NaN in a `measurement` is a gap, and with no `measurement` all are."""
        fields = dict(samples)
        if self.measured and ("measurement" in fields or "first" in fields):
            blank = (np.size(fields.get("first", ())), len(self.measured))
            given = np.asarray(fields.get("measurement", np.full(blank, np.nan)), float)
            fields["measurement"] = np.where(np.isnan(given), 0, given)
            fields["missing"] = np.isnan(given) | np.asarray(fields.get("missing", False), bool)
        return super().run(fields)

    def _tick(self, measurements: Any, first: bool) -> Tick:
        sample, count = self.cog.wiring.sample.reals, len(self.measured)
        row = self._row(measurements)
        sample[count:-1] = gaps = np.isnan(row)
        sample[:count], sample[-1] = np.where(gaps, 0, row), first
        self.cog.answer()
        *numbers, alarm = self.cog.wiring.result.reals.tolist()
        values = dict(zip(self.outputs, numbers, strict=False))
        return Tick(
            values, dict(zip(self.watched, numbers[len(self.outputs) :], strict=True)), alarm > 0
        )

    def _row(self, measurements: Any) -> Any:
        if measurements is None or isinstance(measurements, Mapping):
            given, measurements = measurements or {}, [None] * len(self.measured)
            for name, level in given.items():
                slot = self._slots[name] if name in self._slots else self._slot(name)
                measurements[slot] = self._number(slot, level) if isinstance(level, str) else level
        try:
            return np.array(measurements, float).reshape(len(self.measured))
        except (TypeError, ValueError):
            raise InputError(
                f"expected {len(self.measured)} numbers, got {measurements!r:.80}",
                key="measurement",
            ) from None

    def _slot(self, name: str) -> int:
        name = self._roster.names[self._roster.finder.index(name, "measurement")]
        if name not in self._slots:
            raise InputError("is not measured; set its `measured` to true", key=name)
        return self._slots[name]

    def _number(self, slot: int, word: str) -> float:
        levels = self._roster.table(self._roster.measured[slot]).levels
        for known, (_, middle, _) in levels.items():
            if plain(known) == plain(word):
                return middle
        hint = suggest(word, levels)
        raise InputError(
            f"{word!r:.40} is not in its rating table; {hint}", key=self.measured[slot]
        )
