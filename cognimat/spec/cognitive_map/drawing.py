"""A map as its experts drew it: named concepts and weighted edges, with no rule yet."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from cognimat.errors import InputError, suggest
from cognimat.spec.cognitive_map.schema import MAX_CONCEPTS, MAX_EDGES, MAX_NAME, MAX_WEIGHT
from cognimat.spec.table import plain

#: Mental Modeler's symbols. "?" is an edge whose weight and sign are left to `fit`.
SYMBOLS = {
    f"{size}{sign}": float(f"{sign}{weight}")
    for size, weight in (("L", 0.25), ("M", 0.62), ("H", 1))
    for sign in "+-"
} | {"?": math.nan}


def weight_of(given: Any, where: str) -> float:
    """From a number, or from text with a number or a symbol. A comma is a decimal mark."""
    number = given
    if isinstance(given, str):
        number = given.replace("−", "-").replace(",", ".")
        if (symbol := number.replace(" ", "").upper()) in SYMBOLS:
            return SYMBOLS[symbol]
    try:
        if not isinstance(given, bool) and abs(weight := float(number)) <= MAX_WEIGHT:
            return weight
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(
        f"{given!r:.40} is no weight; give a number within ±{MAX_WEIGHT:,.0f}, or one of "
        f"{', '.join(SYMBOLS)}",
        key=where,
    )


class Names:
    """Finds a concept whatever the case and the spacing of its name."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        self._places = {plain(name): j for j, name in enumerate(self._names)}

    def index(self, name: str, key: str) -> int:
        if (j := self._places.get(plain(str(name)))) is None:
            listed = ", ".join(self._names[:50]) + ", …" * (len(self._names) > 50)
            hint = suggest(str(name)[:MAX_NAME], self._names)
            hint = f"{hint} The concepts are" if hint.endswith("?") else "use one of"
            raise InputError(f"{name!r:.60} is no concept; {hint}: {listed}", key=key)
        return j


@dataclass
class Map:
    names: list[str] = field(default_factory=list)
    #: By source and target. NaN is a weight that is not known.
    edges: dict[tuple[str, str], float] = field(default_factory=dict)
    #: By concept, any of `better`, `group` and `place`.
    notes: dict[str, dict[str, Any]] = field(default_factory=dict)
    #: The clamps of each scenario that came with the map.
    scenarios: dict[str, dict[str, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._spellings = {plain(name): name for name in self.names}

    def __contains__(self, name: str) -> bool:
        return plain(name) in self._spellings

    def add(self, name: Any, where: str) -> str:
        """The concept's name as it was first spelt. It is added if it is new."""
        if isinstance(name, str) and self._spellings.get(name.lower()) == name:  # the usual case
            return name
        if not isinstance(name, str) or not 0 < len(name.strip()) <= MAX_NAME:
            raise InputError(
                f"{name!r:.40} is no name; give text of 1 to {MAX_NAME:,} characters", key=where
            )
        if (folded := plain(name)) not in self._spellings:
            if len(self.names) == MAX_CONCEPTS:
                raise InputError(f"has over {MAX_CONCEPTS:,} concepts, the limit; split the map")
            self._spellings[folded] = " ".join(name.split())
            self.names.append(self._spellings[folded])
        return self._spellings[folded]

    def add_new(self, name: Any, where: str) -> str:
        if isinstance(name, str) and name in self:
            raise InputError(f"names {name!r:.60} twice; rename one", key=where)
        return self.add(name, where)

    def link(self, source: Any, target: Any, weight: float, where: str) -> None:
        edge = self.add(source, where), self.add(target, where)
        if len(self.edges) == MAX_EDGES:
            raise InputError(f"has over {MAX_EDGES:,} edges, the limit; split the map")
        if repr(self.edges.setdefault(edge, weight)) != repr(weight):
            raise InputError(
                f"gives the edge from {edge[0]!r:.40} to {edge[1]!r:.40} a second weight; keep one",
                key=where,
            )

    def under(self, name: str, shared: Iterable[str] = (), key: str = "shared") -> "Map":
        """A copy whose concepts are called ``name/…``, but for the `shared` ones."""
        finder, copy = Names(self.names), Map()
        kept = {self.names[finder.index(each, key)] for each in shared}
        new = {
            old: copy.add_new(old if old in kept else f"{name}/{old}", key) for old in self.names
        }
        copy.edges = {(new[a], new[b]): weight for (a, b), weight in self.edges.items()}
        for old in self.names:
            copy.notes[new[old]] = self.notes.get(old, {}) | (
                {} if old in kept else {"group": name}
            )
        for title, clamps in self.scenarios.items():
            copy.scenarios[f"{name}/{title}"] = {new[old]: level for old, level in clamps.items()}
        return copy

    def keys(self) -> dict[str, Any]:
        """The same concepts and edges as the keys of a spec's ``[map]``."""
        edges = [[*edge, "?" if math.isnan(w) else w] for edge, w in self.edges.items()]
        return {"names": list(self.names), "edges": edges}


def compose(*fragments: Map) -> Map:
    """Concepts of one name become one. An edge that several draw has the mean of their weights."""
    whole, opinions = Map(), defaultdict(list)
    for fragment in fragments:
        names = {name: whole.add(name, "") for name in fragment.names}
        for (source, target), weight in fragment.edges.items():
            opinions[names[source], names[target]].append(weight)
        for name, note in fragment.notes.items():
            # Each fragment was drawn on a sheet of its own, so its places mean nothing here.
            said = {key: note[key] for key in note if key != "place" or len(fragments) == 1}
            whole.notes[names[name]] = said | whole.notes.get(names[name], {})
        for title, clamps in fragment.scenarios.items():
            levels = {names[name]: level for name, level in clamps.items()}
            whole.scenarios[unused(title, whole.scenarios)] = levels
    for edge, weights in opinions.items():
        known = [weight for weight in weights if not math.isnan(weight)]
        whole.link(*edge, fmean(known) if known else math.nan, "")
    return whole


def unused(name: str, taken: Any, number: int = 2) -> str:
    """`name`, or else ``name (number)`` with the first free number from that one on."""
    new = name
    while new in taken:
        new, number = f"{name} ({number})", number + 1
    return new
