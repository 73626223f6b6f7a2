"""An associative memory's fields, searches and ports. Its twins share this, and nothing else."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cognimat.errors import InputError, suggest
from cognimat.spec.formats import FLAG, Format
from cognimat.spec.ports import Field, Port
from cognimat.spec.state import Array, Layout, StateTable

#: The first six test each masked field by itself. The others order the rows by all the masked
#: fields, the first of which counts most.
SEARCHES = (
    *("equal", "not equal", "at most", "at least", "between", "outside"),
    *("minimum", "maximum", "nearest above", "nearest below", "next greater", "next smaller"),
)
#: What a sample may ask for. Any other code matches no row.
OPERATIONS = (*SEARCHES, "store")


def real(name: str, form: str) -> Field:
    return Field(name, Format.parse(form))


def ordinal(name: str, levels: int) -> Field:
    return Field(name, Format.counting_to(levels - 1), exact=True)


def boolean(name: str) -> Field:
    return Field(name, FLAG, exact=True)


def lanes_for(rows: int, wanted: int) -> int:
    """A power of two, so that a row's lane is the low bits of its number."""
    return 1 << max(1, min(rows, wanted)).bit_length() - 1


class MemoryDesign:
    """`rows` rows of `fields`, of which the hardware compares `lanes` at once: by default, all."""

    def __init__(self, *fields: Field, rows: int, lanes: int | None = None) -> None:
        names = {field.name for field in fields}
        if not 0 < len(names) == len(fields) or not all(0 < f.format.width < 54 for f in fields):
            raise InputError(
                "give one or more, with different names and 1 to 53 bits", key="fields"
            )
        if rows < 2:
            raise InputError(f"is {rows}; give 2 or more", key="rows")
        self.fields, self.rows, self.lanes = fields, rows, lanes_for(rows, lanes or rows)
        count = Format.counting_to(rows)
        sample = Port(
            Field("operation", Format.counting_to(len(OPERATIONS) - 1), exact=True),
            Field("mask", FLAG, (len(fields),), exact=True),
            *(field.under(part) for part in ("key_", "upper_") for field in fields),
        )
        result = Port(
            Field("matches", FLAG, (rows,), exact=True),
            Field("count", count, exact=True),
            Field("first", Format.counting_to(rows - 1), exact=True),
            *(field.under("row_") for field in fields),
        )
        arrays = [Array(f"row.{f.name}", f.format, (rows,), exact=f.exact) for f in fields]
        arrays.append(Array("count", count, exact=True))
        self.layout = Layout(sample, result, StateTable(*(replace(a, kept=True) for a in arrays)))

    def sample(
        self, operation: str, key: Mapping[str, Any], upper: Mapping[str, Any] | None = None
    ) -> NDArray[np.float64]:
        """One sample, in real values. The fields that `key` names are the mask."""
        if operation not in OPERATIONS:
            raise InputError(f"is no search; {suggest(operation, OPERATIONS)}", key=operation)
        known, upper = {field.name: field.format for field in self.fields}, upper or {}
        for name, value in (*key.items(), *upper.items()):
            if name not in known:
                raise InputError(f"is no field; {suggest(name, known)}", key=name)
            if not known[name].min_code <= value / known[name].step <= known[name].max_code:
                raise InputError(f"{value} is outside the range of {known[name]}", key=name)
        if operation in ("between", "outside") and upper.keys() != key.keys():
            raise InputError("give an upper end for each field of the key", key=operation)
        values = [part.get(name, 0) for part in (key, upper) for name in known]
        return np.array([[OPERATIONS.index(operation), *(n in key for n in known), *values]], float)
