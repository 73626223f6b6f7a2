"""Each concept's settings: those of ``[[concepts]]``, then its file's, then the whole map's."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cognimat.errors import InputError
from cognimat.spec.cognitive_map.drawing import Names
from cognimat.spec.cognitive_map.ratings import RatingTable
from cognimat.spec.cognitive_map.schema import MAX_PORT, Concept, MapKeys, MapSpec

#: A result has every concept's value, up to so many.
USUAL_OUTPUTS = 16
_GAINS = {"measurement": (0.0, 1.0), "check": (1.0, 0.0), "mean": (0.5, 0.5), "max": (0.5, 0.5)}


def is_classical(keys: MapKeys) -> bool:
    return keys.rule not in ("published", "pulse")


def scale_of(keys: MapKeys) -> tuple[float, float]:
    """The values that the two ends of a concept's range stand for."""
    return (0.0 if is_classical(keys) and keys.activation in ("logistic", "step") else -1.0), 1.0


class Roster:
    """A value v on the map's scale is ``origin + unit · v`` in the concept's own units."""

    def __init__(self, spec: MapSpec) -> None:
        self._keys, graph = spec.map, spec.graph
        self.names, self.finder = graph.names, Names(graph.names)
        self.notes = {note.concept: note for note in graph.notes}
        self._own: dict[int, Concept] = {}
        for n, concept in enumerate(spec.concepts):
            j = self.finder.index(concept.name, f"concepts[{n}].name")
            if self._own.setdefault(j, concept) is not concept:
                raise InputError("has an entry already; join the two", key=f"concepts[{n}].name")

        bottom, top = scale_of(spec.map)
        self.ranges = np.tile([bottom, top], (len(self.names), 1))
        for j in {*self.notes, *self._own}:
            self.ranges[j] = self.said(j, "range") or self.ranges[j]
        self.unit = np.ptp(self.ranges, axis=1) / (top - bottom)
        self.origin = self.ranges[:, 0] - self.unit * bottom
        self.biases = np.array(graph.offsets)
        self.biases[list(self._own)] += [concept.bias for concept in self._own.values()]

        #: Those that a sample has a measurement of.
        self.measured = [j for j in sorted({*self.notes, *self._own}) if self._is_measured(j)]
        if len(self.measured) > MAX_PORT:
            raise InputError(f"over {MAX_PORT:,} are measured, the limit", key="concepts")
        self.drivers = np.ones(len(self.names), bool)
        self.drivers[np.array(graph.targets)[np.array(list(graph.signs)) != "0"]] = False
        self.held = self.drivers & (spec.map.drivers == "hold")
        self.held[self.measured] = self.drivers[self.measured]
        for j, concept in self._own.items():
            self.held[j] = self.held[j] if concept.held is None else concept.held
        #: Those that the map predicts too, so that they have a residual.
        self.watched = [j for j in self.measured if not self.held[j]]
        self.initial = self._initial()
        self.ticks = spec.map.ticks  #: For each row of a log.

    def _is_measured(self, j: int) -> bool:
        own, note = self._own.get(j), self.notes.get(j)
        if own and (own.measured is not None or own.column):
            return own.measured is not False
        return bool(note and note.logged)

    def said(self, j: int, key: str) -> Any:
        """One key of a concept, or None."""
        own = getattr(self._own.get(j), key, None)
        return getattr(self.notes.get(j), key, None) if own is None else own

    def column(self, j: int) -> str:
        return self.said(j, "column") or self.names[j]

    def table(self, j: int) -> RatingTable:
        said = (self.said(j, key) for key in ("better", "ratings", "changes"))
        return RatingTable(float(self.ranges[j, 0]), float(self.ranges[j, 1]), *said)

    @contextmanager
    def about(self, j: int, key: str) -> Iterator[None]:
        """Name the concept in any `InputError`."""
        try:
            yield
        except InputError as error:
            error.key = f"{key} of {self.names[j]!r:.60}"
            raise

    def scaled(self, j: int, levels: Any) -> NDArray[np.float64]:
        """From a concept's units to the map's scale. A level beyond the limit is refused."""
        values = np.asarray((np.asarray(levels, float) - self.origin[j]) / self.unit[j])
        if not (np.abs(values) <= self._keys.limit * (1 + 1e-12)).all():
            low, high = self.origin[j] + self.unit[j] * self._keys.limit * np.array([-1, 1])
            raise InputError(
                f"must be from {low:g} to {high:g}; change it, the concept's range or map.limit"
            )
        return values.clip(-self._keys.limit, self._keys.limit)

    def _initial(self) -> NDArray[np.float64]:
        given = self._keys.initial or [sum(scale_of(self._keys)) / 2]
        if len(given) not in (1, len(self.names)) or max(map(abs, given)) > self._keys.limit:
            raise InputError(
                f"give one value, or one for each of the {len(self.names)} concepts, within "
                f"±{self._keys.limit:g} (map.limit)",
                key="map.initial",
            )
        values = np.broadcast_to(np.array(given, float), len(self.names)).copy()
        for j, concept in self._own.items():
            if concept.initial is not None:
                with self.about(j, "initial"):
                    now = self.origin[j] + self.unit[j] * values[j]
                    values[j] = self.scaled(j, self.table(j).level(concept.initial, now)[1])
        return values

    def fusion(self, j: int) -> tuple[bool, float, float]:
        """Whether it takes the maximum, and else its k1 and k2."""
        own = self._own.get(j)
        gains = (own.k1, own.k2) if own else (None, None)
        way = self.said(j, "fusion") or ("weighted" if gains != (None, None) else None)
        if way is None and self.drivers[j]:  # the map has nothing to say of it
            way = "measurement"
        elif way is None or (way == "weighted" and gains == (None, None)):
            way, gains = way or self._keys.fusion, (self._keys.k1, self._keys.k2)
        k1, k2 = gains
        if way == "weighted" and k1 is not None and k2 is not None:
            return False, k1, k2
        if way != "weighted" and k1 is None and k2 is None:
            return way == "max", *_GAINS[way]
        with self.about(j, "fusion"):
            raise InputError('give `k1` and `k2` with fusion = "weighted", and with no other')

    def tolerance(self, j: int) -> float:
        """εmax, in the concept's units."""
        return self.said(j, "tolerance") or self._keys.tolerance * float(np.ptp(self.ranges[j]))

    @property
    def outputs(self) -> list[int]:
        """Those whose values a result has."""
        if self._keys.outputs:
            return [self.finder.index(name, "map.outputs") for name in self._keys.outputs]
        if len(self.names) <= USUAL_OUTPUTS:
            return list(range(len(self.names)))
        return self.watched or np.flatnonzero(~self.held)[:USUAL_OUTPUTS].tolist() or [0]
