"""Rating tables: from a concept's words to a low, a middle and a high number, and back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cognimat.errors import InputError, suggest
from cognimat.spec.table import plain

Triple = tuple[float, float, float]

#: The usual words, in shares of a concept's range.
LEVELS = {
    word: (n / 5, (2 * n + 1) / 10, (n + 1) / 5)
    for n, word in enumerate(("very low", "low", "medium", "high", "very high"))
}
SIZES = {"slightly ": (0.01, 0.04, 0.08), "": (0.08, 0.14, 0.2), "much ": (0.2, 0.3, 0.4)}
_NUMBERS = (int, float, np.integer, np.floating)
_PER_CENT = re.compile(
    r"([-+]?)(\d{1,9}(?:[.,]\d{1,9})?) ?%( of range)? ?(better|worse|more|less)?"
)


@dataclass(frozen=True)
class RatingTable:
    """All numbers are in the concept's own units. Its own words replace the usual ones."""

    low: float
    high: float
    better: str | None = None
    own_levels: Mapping[str, Sequence[float]] | None = None
    own_changes: Mapping[str, Sequence[float]] | None = None

    @property
    def levels(self) -> Mapping[str, Sequence[float]]:
        span = self.high - self.low
        return self.own_levels or {w: [self.low + span * x for x in LEVELS[w]] for w in LEVELS}

    @property
    def changes(self) -> Mapping[str, Sequence[float]]:
        span = self.high - self.low
        return self.own_changes or {"unchanged": [-span / 100, 0, span / 100]} | {
            size + way: sorted(sign * span * x for x in shares)
            for way, sign in self._ways.items()
            for size, shares in SIZES.items()
        }

    @property
    def _ways(self) -> dict[str, int]:
        good = {"more": 1, "less": -1}.get(self.better or "")
        return ({"better": good, "worse": -good} if good else {}) | {"more": 1, "less": -1}

    def named(self, word: str) -> Sequence[float] | None:
        """The three numbers of a word for a level, if it is one."""
        return _entry(self.levels, word)

    def word(self, level: float) -> str:
        return _nearest(self.levels, level)

    def word_for_change(self, change: float) -> str:
        """Where the concept knows, it says "better" or "worse"."""
        return _nearest(self.changes, change)

    def level(self, given: Any, now: float, *, relative: bool = False) -> Triple:
        """The least, expected and most level that `given` means for a concept that is at `now`.

        A plain number is a level or, if `relative`, a change. A list has the three themselves.
        """
        if isinstance(given, list | tuple) and len(given) == 3:
            one, middle, other = (self._single(each, now, relative) for each in given)
            if min(one[1], other[1]) <= middle[1] <= max(one[1], other[1]):
                return min(*one, *middle, *other), middle[1], max(*one, *middle, *other)
            raise InputError("give the expected value between the other two")
        return self._single(given, now, relative)

    def _single(self, given: Any, now: float, relative: bool) -> Triple:
        if isinstance(given, _NUMBERS) and not isinstance(given, bool) and -1e100 <= given <= 1e100:
            level = float(given) + now * relative
            return level, level, level
        if not isinstance(given, str):
            raise InputError(
                f'{given!r:.40} is no value; give a number, a word, "+4%", or a list of three'
            )
        for table, origin in ((self.levels, 0.0), (self.changes, now)):
            if three := _entry(table, given):
                low, middle, high = three
                return origin + low, origin + middle, origin + high
        level = now + self._per_cent(plain(given).replace("−", "-"), now)
        return level, level, level

    def _per_cent(self, text: str, now: float) -> float:
        found = _PER_CENT.fullmatch(text)
        if text.endswith(("better", "worse")) and not self.better:
            raise InputError('needs to know what is better; set its `better` to "more" or "less"')
        if not found:
            hint = suggest(text[:200], [*self.levels, *self.changes])
            raise InputError(f"{text!r:.40} is not in its rating table; {hint}")
        sign, size, of_range, way = found.groups()
        if bool(sign) == bool(way):
            raise InputError(f'say which way, once: "+{size}%", "-{size}%" or "{size}% better"')
        if not of_range and abs(now) < 1e-6 * (self.high - self.low):
            raise InputError(f'is at 0, of which {size} % is nothing; write "{size}% of range"')
        whole = self.high - self.low if of_range else abs(now)
        return self._ways.get(way, 1) * float(sign + size.replace(",", ".")) / 100 * whole


def _entry(table: Mapping[str, Sequence[float]], word: str) -> Sequence[float] | None:
    return next((three for known, three in table.items() if plain(known) == plain(word)), None)


def _nearest(table: Mapping[str, Sequence[float]], number: float) -> str:
    """The word whose interval holds `number` or comes closest, and then the nearest middle."""

    def distance(word: str) -> tuple[float, float]:
        low, middle, high = table[word]
        return max(low - number, number - high, 0), abs(middle - number)

    return min(table, key=distance)
