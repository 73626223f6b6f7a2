"""The parts of a spec that every kind shares.

A key that the user leaves out is None until the spec is *resolved*. The layers below the flows
see resolved specs only, so the annotations give the resolved types.
"""

import math
from collections.abc import Iterable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from cognimat.errors import InputError, suggest
from cognimat.spec.formats import Format, Rounding

MAX_INPUTS = 4096
MAX_MEMBERS = 32
MAX_FORMAT_BITS = 48
UNBOUNDED = 1e30  #: Some environments mark a missing bound with the largest float32.


def derived(**limits: Any) -> Any:
    """A key whose default is worked out when the spec is resolved."""
    return Field(default=None, **limits)


def _format(text: object, *, fine: bool = False) -> Format:
    form = Format.parse(str(text))
    if not 2 <= form.width <= MAX_FORMAT_BITS or (form.integer < form.signed and not fine):
        raise ValueError(
            f"{form} is unusable; give 2 to {MAX_FORMAT_BITS} bits, with the sign counted "
            "among the integer bits"
        )
    return form


AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
FormatKey = Annotated[Format, PlainValidator(_format), PlainSerializer(str)]
#: For very small numbers: as in ``ap_fixed``, its integer bits may be negative.
FineFormatKey = Annotated[
    Format, PlainValidator(lambda text: _format(text, fine=True)), PlainSerializer(str)
]
Names = Annotated[
    list[Annotated[str, Field(min_length=1)]], OneOrMore, Field(min_length=1, max_length=MAX_INPUTS)
]
Reals = Annotated[list[float], OneOrMore, Field(min_length=1, max_length=MAX_INPUTS)]
RoundingKey = Annotated[Rounding, AnyCase]
Bound = Annotated[float, Field(allow_inf_nan=True)]
Bounds = Annotated[list[Bound], OneOrMore, Field(min_length=1, max_length=MAX_INPUTS)]
Counts = Annotated[
    list[Annotated[int, Field(ge=1, le=1 << 24)]],
    OneOrMore,
    Field(min_length=1, max_length=MAX_INPUTS),
]


class Section(BaseModel):
    """A TOML table. An unknown key is an error that names the nearest known one."""

    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in known:
                raise InputError(f"unknown key; {suggest(key, known)}", key=key)
        return data


class Space(Section):
    """Inputs or actions: `discrete` choices, `binary` switches, or reals from `low` to `high`."""

    discrete: Counts | None = None
    start: Annotated[list[int], OneOrMore] | None = None
    binary: int | None = Field(default=None, ge=1, le=MAX_INPUTS)
    low: Bounds | None = None
    high: Bounds | None = None
    shape: list[Annotated[int, Field(ge=1)]] | None = None  #: Where it is not a flat vector.
    columns: Names | None = None  #: Of a log.

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, data: Any) -> Any:
        """A list names columns, and one bound serves all the elements of a `shape`."""
        if isinstance(data, list | str):
            return {"columns": data}
        shape = data.get("shape") if isinstance(data, dict) else None
        if isinstance(shape, list) and all(isinstance(n, int) for n in shape):
            size = min(math.prod(shape), MAX_INPUTS + 1)
            bounds = (key for key in ("low", "high") if isinstance(data.get(key), int | float))
            return data | {key: [data[key]] * size for key in bounds}
        return data

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        forms = sum(
            form is not None for form in (self.discrete, self.binary, self.low or self.high)
        )
        if forms != 1 and not (self.columns and not forms):
            raise ValueError("give exactly one of `discrete`, `binary`, or `low` with `high`")
        if len(self.low or ()) != len(self.high or ()):
            raise ValueError("`low` and `high` need the same number of entries")
        if self.start is not None and len(self.start) != len(self.discrete or ()):
            raise ValueError("`start` needs one entry for each entry of `discrete`")
        if self.shape is not None and math.prod(self.shape) != self.size:
            raise ValueError(f"`shape` must hold {self.size} elements")
        return self

    @property
    def size(self) -> int:
        return self.binary or len(self.discrete or self.low or self.columns or ())

    @property
    def levels(self) -> list[int]:
        """How many values each element takes. Empty for reals."""
        return self.discrete or [2] * (self.binary or 0)

    @property
    def bounds(self) -> tuple[list[float], list[float]]:
        if self.low and self.high:
            return self.low, self.high
        low = [float(first) for first in self.start or [0] * self.size]
        return low, [first + count - 1 for first, count in zip(low, self.levels, strict=True)]


class Task(Section):
    gym: str | None = Field(default=None, min_length=1)
    pettingzoo: str | None = Field(default=None, min_length=1)
    csv: (
        Annotated[str, Field(min_length=1), AfterValidator(lambda path: Path(path).as_posix())]
        | None
    ) = None
    reward: str | None = Field(default=None, min_length=1)  #: A column of the log.
    options: dict[str, Any] = Field(default_factory=dict)  #: For making the environment.
    steps: int = derived(ge=1, le=1 << 60)
    inputs: Space = derived()
    actions: Space = derived()
    reward_scale: float = derived(ge=1e-100, le=1e100)
    reward_level: float = derived()
    mask: bool = derived()
    members: Annotated[Names, Field(max_length=MAX_MEMBERS)] | None = None

    @property
    def source(self) -> str | None:
        """Which key names something to learn from."""
        return next((key for key in ("gym", "pettingzoo", "csv") if getattr(self, key)), None)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(bool(name) for name in (self.gym, self.pettingzoo, self.csv)) > 1:
            raise ValueError("give only one of `gym`, `pettingzoo` and `csv`")
        return self


class Score(Section):
    episodes: int = Field(default=100, ge=1, le=100_000)
    policy: Annotated[Literal["greedy", "sampled"], AnyCase] = "greedy"
    step_cap: int = derived(ge=1, le=10**9)
    per_step: bool = derived()


class Hardware(Section):
    board: Annotated[str, AnyCase] = "ulx3s-85f"
    lanes: int = derived(ge=1, le=64)
    target_mhz: float | None = Field(default=None, gt=0, le=10_000)


class Spec(Section):
    kind: Annotated[str, AnyCase]
    seed: int = Field(default=1, ge=0)
    hardware: Hardware = Field(default_factory=Hardware)

    _file: Path | None = PrivateAttr(default=None)
    _written: frozenset[str] | None = PrivateAttr(default=None)

    @property
    def file(self) -> Path | None:
        """Where the spec was read from, for messages and for the paths in it."""
        return self._file

    @property
    def written(self) -> frozenset[str]:
        """The dotted keys that the user chose, as opposed to those that resolving filled in."""
        return frozenset(self.keys()) if self._written is None else self._written

    def as_written(self, keys: Iterable[str]) -> Self:
        copy = self.model_copy()
        copy._written = frozenset(keys)
        return copy

    @classmethod
    def parse(cls, data: Mapping[str, Any], file: Path | None = None) -> Self:
        try:
            spec = cls.model_validate(data)
        except ValidationError as error:
            raise _explain(error, file) from None
        spec._file = file
        return spec

    def given(self) -> dict[str, Any]:
        """The keys that were written or resolved, as plain data that `parse` accepts."""
        return self.model_dump(by_alias=True, exclude_unset=True, exclude_none=True)

    def everything(self) -> dict[str, Any]:
        """The same, with the constant defaults spelled out."""
        return self.model_dump(by_alias=True, exclude_none=True)

    def changed(self, keys: Mapping[str, Any]) -> Self:
        """A copy with dotted `keys` replaced, such as ``{"critic.alpha": 0.01}``."""
        spec = self.parse(assign(self.given(), keys), self.file)
        return spec if self._written is None else spec.as_written({*self._written, *flatten(keys)})

    def defaulting(self, keys: Mapping[str, Any]) -> Self:
        """A copy in which those of the dotted `keys` that were left out have these values."""
        present = self.keys()
        return self.changed({key: value for key, value in keys.items() if key not in present})

    def keys(self) -> dict[str, Any]:
        """`given`, with dotted keys."""
        return flatten(self.given())


def flatten(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in data.items():
        is_table = isinstance(value, dict)
        flat |= flatten(value, f"{prefix}{key}.") if is_table else {prefix + key: value}
    return flat


def assign(tables: Mapping[str, Any], keys: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of nested `tables`, with dotted `keys` set."""
    data = deepcopy(dict(tables))
    for key, value in keys.items():
        *path, last = key.split(".")
        table = data
        for name in path:
            table = table.setdefault(name, {})
            if not isinstance(table, dict):
                raise InputError(f"'{name}' is a value and not a table; set it as a whole", key=key)
        table[last] = value
    return data


def _explain(failure: ValidationError, file: Path | None) -> InputError:
    error = failure.errors()[0]
    path = list(error["loc"])
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, InputError) and cause.key:
        path.append(cause.key)
    if cause is not None:
        message = cause.args[0]
    elif error["type"] == "missing":
        message = "is required; add it (`cognimat new` prints a complete spec)"
    elif error["type"] == "model_type":
        message = f"must be a table, got {error['input']!r:.60}; put its keys under a [heading]"
    else:
        message = f"{error['msg'].removeprefix('Input ')}, got {error['input']!r:.60}"
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return InputError(message, key=key.lstrip("."), file=file)
