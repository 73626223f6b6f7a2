"""The layout of a cog's samples and results."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cognimat.errors import InputError, suggest
from cognimat.spec.formats import Format


@dataclass(frozen=True, eq=False)
class Field:
    """A named array of codes. A code stands for ``origin + unit · code · format.step``."""

    name: str
    format: Format
    shape: tuple[int, ...] = ()
    unit: ArrayLike = 1.0
    origin: ArrayLike = 0.0
    exact: bool = False  #: An integer in the float model too, such as a flag or an index.

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def lsb(self) -> NDArray[np.float64]:
        """What one code is worth, for each element."""
        return np.broadcast_to(np.asarray(self.unit, float) * self.format.step, self.shape)

    def meaning(self, codes: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(np.asarray(self.origin) + np.asarray(codes) * self.lsb, np.float64)

    def under(self, prefix: str) -> Self:
        return replace(self, name=prefix + self.name)

    def label(self, element: int) -> str:
        """The name of one element, such as ``critic.weight[3, 17]``."""
        index = ", ".join(map(str, np.unravel_index(element, self.shape)))
        return f"{self.name}[{index}]" if self.shape else self.name


class Port:
    """Fields packed into one word, the first at bit 0. In software, one row with a column each."""

    def __init__(self, *fields: Field) -> None:
        self.fields = {field.name: field for field in fields}
        self.columns = [(field, element) for field in fields for element in range(field.size)]
        self.width = sum(field.format.width for field, _ in self.columns)

    def __iter__(self) -> Iterator[Field]:
        return iter(self.fields.values())

    def label(self, column: int) -> str:
        field, element = self.columns[column]
        return field.label(element)

    def span(self, name: str) -> slice:
        """The columns of one field."""
        start = self.columns.index((self.fields[name], 0))
        return slice(start, start + self.fields[name].size)

    def join(self, arrays: Mapping[str, ArrayLike]) -> NDArray[np.float64]:
        """Rows from one array per field. A flag or an index that is left out is 0."""
        for name in arrays.keys() - self.fields.keys():
            raise InputError(f"unknown field; {suggest(name, self.fields)}", key=name)
        for field in self:
            if field.name not in arrays and not field.exact:
                raise InputError("missing; give one row for each sample", key=field.name)
        given = {name: np.atleast_1d(np.asarray(array, float)) for name, array in arrays.items()}
        count = max(map(len, given.values()), default=0)
        rows = np.zeros((count, len(self.columns)))
        for name, array in given.items():
            size = self.fields[name].size
            if len(array) != count or array.size != count * size:
                raise InputError(f"expected {count} rows of {size}, got {array.shape}", key=name)
            rows[:, self.span(name)] = array.reshape(count, size)
        return rows

    def split(self, rows: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
        """One array per field, from rows."""
        return {f.name: rows[:, self.span(f.name)].reshape(len(rows), *f.shape) for f in self}
