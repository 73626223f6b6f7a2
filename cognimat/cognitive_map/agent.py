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
        """`measurement` has rows, or a column by concept. NaN is a gap, as is what is left out."""
        fields = dict(samples)
        if self.measured and ("measurement" in fields or "first" in fields):
            blank = (np.size(fields.get("first", ())), len(self.measured))
            given = fields.get("measurement", np.full(blank, np.nan))
            if hasattr(given, "items"):  # columns by name, as in a pandas table
                columns = {self._slot(name): column for name, column in given.items()}
                gaps = np.full(max(map(np.size, columns.values()), default=0), np.nan)
                given = _reals([columns.get(k, gaps) for k in range(len(self.measured))]).T
            given = _reals(given)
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
        # A row of a pandas table has names too, though it is no Mapping.
        if measurements is None or hasattr(measurements, "items"):
            given = () if measurements is None else measurements.items()
            measurements = [None] * len(self.measured)
            for name, level in given:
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
        table = self._roster.table(self._roster.measured[slot])
        if three := table.named(word):
            return three[1]
        hint = suggest(word, table.levels)
        raise InputError(
            f"{word!r:.40} is not in its rating table; {hint}", key=self.measured[slot]
        )


def _reals(given: Any) -> NDArray[np.float64]:
    try:
        return np.asarray(given, float)
    except (TypeError, ValueError):
        raise InputError(
            "expected numbers, as many for each concept, with NaN for a gap", key="measurement"
        ) from None
