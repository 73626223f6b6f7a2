"""The parts of a spec that every kind shares.

A key that the user leaves out is None until the spec is *resolved*. The layers below the flows
see resolved specs only, so the annotations give the resolved types.
"""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    PrivateAttr,
    ValidationError,
)

from cognimat.errors import InputError
from cognimat.spec.formats import Format, Rounding
from cognimat.spec.io.schema import Io
from cognimat.spec.section import AnyCase, OneOrMore, Section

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


def _board_name(name: object) -> object:
    """A name may be in any case, but ``module:Class`` is Python's."""
    if not isinstance(name, str):
        return name
    return name.strip() if ":" in name else name.strip().lower()


class Hardware(Section):
    board: Annotated[str, BeforeValidator(_board_name)] = "ulx3s-85f"
    lanes: int = derived(ge=1, le=128)
    clock_mhz: float | None = Field(default=None, gt=0, le=10_000)
    target_mhz: float | None = Field(default=None, gt=0, le=10_000)
    source: Annotated[Literal["link", "plant", "plants"], AnyCase] = "link"

    @property
    def has_plant(self) -> bool:
        """Whether the task runs on the chip too."""
        return self.source != "link"


class Spec(Section):
    kind: Annotated[str, AnyCase]
    seed: int = Field(default=1, ge=0)
    hardware: Hardware = Field(default_factory=Hardware)
    io: Io | None = None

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

    @property
    def plant(self) -> str:
        """Which plant stands in for the kind's own task, if any: on the chip, or on the pins."""
        if self.hardware.has_plant:
            return f"the {self.hardware.source} on the chip"
        return "on the pins" if self.io and self.io.test_plant else ""

    @property
    def learners(self) -> int:
        """How many independent learners each take a step on one sample."""
        return 1

    @property
    def scored_exploring(self) -> bool:
        """Whether the score is that of sampled actions, so that a frozen cog must still draw."""
        return False

    @property
    def implied(self) -> frozenset[str]:
        """The keys whose defaults follow from ``[hardware]``, and that shape the state."""
        return frozenset()

    @property
    def undrawn(self) -> bool:
        """Whether resolving will draw weights from the seed."""
        return False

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
