"""An associative memory: a key with a field mask is compared with every row."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cognimat.errors import InputError
from cognimat.golden.cog import Backend
from cognimat.golden.jit import Numbers, inline
from cognimat.spec.associative import OPERATIONS, MemoryDesign
from cognimat.spec.state import State

_EQUAL, _NOT_EQUAL, _AT_MOST, _AT_LEAST, _BETWEEN, _OUTSIDE = range(6)
_MINIMUM, _MAXIMUM, _ABOVE, _BELOW, _GREATER, _SMALLER, _STORE = range(6, len(OPERATIONS))


@inline
def _order(a: Numbers, b: Numbers, mask: Numbers) -> int:
    """−1, 0 or 1, by the first masked field in which the two differ."""
    for f in range(len(mask)):
        if mask[f] and a[f] != b[f]:
            return -1 if a[f] < b[f] else 1
    return 0


@inline
def _passes(search: int, row: Numbers, key: Numbers, upper: Numbers, mask: Numbers) -> bool:
    """One of the six searches that test each masked field by itself."""
    inside = True
    for f in range(len(mask)):
        top = upper[f] if search >= _BETWEEN else key[f]
        over, under = row[f] > top and search != _AT_LEAST, row[f] < key[f] and search != _AT_MOST
        inside &= not (mask[f] and (over or under))
    return inside != (search in (_NOT_EQUAL, _OUTSIDE))


@inline
def _extreme(search: int, rows: Numbers, key: Numbers, mask: Numbers) -> int:
    """A row that wins one of the other six, or −1."""
    best, toward = -1, -1 if search in (_MINIMUM, _ABOVE, _GREATER) else 1
    for r in range(len(rows)):
        past = _order(rows[r], key, mask) * toward
        allowed = search <= _MAXIMUM or past < 0 or (past == 0 and search <= _BELOW)
        if allowed and (best < 0 or _order(rows[r], rows[best], mask) == toward):
            best = r
    return best


class Memory(NamedTuple):
    rows: Numbers
    used: Numbers  #: One count.

    def step(self, sample: Numbers, result: Numbers) -> bool:
        rows, (capacity, fields) = self.rows, self.rows.shape
        operation, used = int(sample[0]), min(self.used[0], capacity)
        mask, key, upper = sample[1 : 1 + fields], sample[1 + fields :], sample[1 + 2 * fields :]
        for column in range(len(result)):
            result[column] = 0
        if operation == _STORE and used < capacity:
            for f in range(fields):
                rows[used, f] = key[f]
            self.used[0], result[used] = used + 1, 1
        elif operation < _MINIMUM:
            for r in range(used):
                result[r] = _passes(operation, rows[r], key, upper, mask)
        elif operation < _STORE:
            best = _extreme(operation, rows[:used], key, mask)
            for r in range(used if best >= 0 else 0):
                result[r] = _order(rows[r], rows[best], mask) == 0

        for r in range(capacity):
            if result[r] and not result[capacity]:
                result[capacity + 1] = r
                for f in range(fields):
                    result[capacity + 2 + f] = rows[r, f]
            result[capacity] += result[r]
        return True


class AssociativeMemory(Backend):
    def __init__(self, design: MemoryDesign, *, fixed: bool = True) -> None:
        self._design = design
        rows = np.zeros((design.rows, len(design.fields)), np.int64 if fixed else np.float64)
        self._state = {f"row.{f.name}": rows[:, n] for n, f in enumerate(design.fields)}
        self._state["count"] = count = np.zeros((), np.int64)
        super().__init__(design.layout, Memory(rows, count.reshape(1)), fixed=fixed)

    def store(self, row: Mapping[str, Any]) -> int:
        """Add a row, and return its number. A field that is left out is 0."""
        for number in self.search("store", row):
            return number
        raise InputError(f"the memory is full; give it more than {self._design.rows}", key="rows")

    def search(
        self, search: str, key: Mapping[str, Any], upper: Mapping[str, Any] | None = None
    ) -> list[int]:
        """The rows that match. The fields that `key` names are the mask."""
        result = self.run_reals(self._design.sample(search, key, upper))
        return np.flatnonzero(result[0, : self._design.rows]).tolist()

    def read(self) -> State:
        table = self.layout.state
        return {name: table[name].codes(a, fixed=self.fixed) for name, a in self._state.items()}

    def write(self, state: State) -> None:
        for name, array in state.items():
            self._state[name][...] = array
