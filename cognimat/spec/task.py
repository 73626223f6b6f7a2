"""The sections that say what a cog learns from, and how it is scored."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from cognimat.errors import InputError
from cognimat.spec.schema import MAX_INPUTS, MAX_MEMBERS, UNBOUNDED, Bounds, Counts, Names, derived
from cognimat.spec.section import AnyCase, OneOrMore, Section

#: Scoring starts its episodes from here, whatever the learner's seed, so that scores are paired.
SCORE_SEED = 1_000_000
SOURCES = ("gym", "plant", "pettingzoo", "csv")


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
    plant: Annotated[str, AnyCase, Field(min_length=1)] | None = None
    pettingzoo: str | None = Field(default=None, min_length=1)
    csv: (
        Annotated[str, Field(min_length=1), AfterValidator(lambda path: Path(path).as_posix())]
        | None
    ) = None
    folder: str | None = None  #: Where the log or the module is, if not beside the spec.
    reward: str | None = Field(default=None, min_length=1)  #: A column of the log.
    target: Names | None = None  #: Columns of the log,
    ahead: int | None = Field(default=None, ge=0)  #: and how many rows on.
    options: dict[str, Any] = Field(default_factory=dict)  #: For making the environment.
    observe: Annotated[list[Annotated[int, Field(ge=0)]], OneOrMore, Field(min_length=1)] | None = (
        None
    )
    steps: int = derived(ge=1, le=1 << 60)
    inputs: Space = derived()
    actions: Space = derived()
    reward_scale: float = derived(ge=1e-100, le=1e100)
    reward_level: float = derived(ge=-1e100, le=1e100)
    mask: bool = derived()
    members: Annotated[Names, Field(max_length=MAX_MEMBERS)] | None = None

    @property
    def source(self) -> str | None:
        """Which key names something to learn from."""
        return next((key for key in SOURCES if getattr(self, key)), None)

    @property
    def reads_files(self) -> bool:
        return bool(self.csv or self.pettingzoo or ":" in (self.gym or ""))

    def folder_for(self, spec_file: Path | None) -> Path:
        return (spec_file.parent if spec_file else Path()) / (self.folder or "")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(bool(getattr(self, key)) for key in SOURCES) > 1:
            raise ValueError("give only one of `gym`, `plant`, `pettingzoo` and `csv`")
        if self.observe and not (self.gym or self.plant):
            raise InputError("needs `gym` or `plant`; leave it out", key="observe")
        return self

    def check(self) -> None:
        if self.source is None and self.inputs is None:
            raise InputError(
                "give `gym`, `plant`, `pettingzoo` or `csv`, or declare `inputs` and any `actions`",
                key="task",
            )
        if not self.csv and (self.reward or self.target or (self.inputs and self.inputs.columns)):
            raise InputError("only a log has columns; give `csv`, or leave them out", key="task")


class Score(Section):
    episodes: int = Field(default=100, ge=1, le=100_000)
    policy: Annotated[Literal["greedy", "sampled"], AnyCase] = "greedy"
    step_cap: int = derived(ge=1, le=10**9)
    per_step: bool = derived()
    seed: int = Field(default=SCORE_SEED, ge=0)
    options: dict[str, Any] | None = None  #: Replace those of the task.

    def task(self, task: Task) -> Task:
        """The task as it is for scoring."""
        return task.model_copy(update={"options": task.options | (self.options or {})})


def check_actions(space: Space | None) -> None:
    if space is None:
        return
    if len(space.discrete or ()) > 1 or space.discrete == [1] or space.columns:
        raise InputError("`discrete` must be one number, of at least 2", key="task.actions")
    for d, (low, high) in enumerate(zip(*space.bounds, strict=True)):
        if not -UNBOUNDED < low <= high < UNBOUNDED:
            raise InputError(
                f"action {d} runs from {low:g} to {high:g}; give it finite bounds",
                key="task.actions",
            )
