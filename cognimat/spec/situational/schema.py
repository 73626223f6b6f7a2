"""The keys of ``kind = "situational"``. `docs/situational.md` explains each."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from cognimat.spec.schema import FormatKey, Spec, derived
from cognimat.spec.section import AnyCase, OneOrMore, Section
from cognimat.spec.task import SCORE_SEED

MAX_COLUMNS = 16
MAX_RULES, MAX_RECEPTORS = 1 << 16, 1 << 12
TEACHERS = ("csv", "teacher", "checkpoint")

Text = Annotated[str, Field(min_length=1)]
File = Annotated[Text, AfterValidator(lambda path: Path(path).as_posix())]
Real = Annotated[float, Field(ge=-1e100, le=1e100)]
_COLUMNS = Field(min_length=1, max_length=MAX_COLUMNS)
#: One entry for each column, or one for all.
Each = Annotated[list[Real], OneOrMore, _COLUMNS]
Sizes = Annotated[list[Annotated[float, Field(ge=0, le=1e100)]], OneOrMore, _COLUMNS]


def _type(given: Any) -> Any:
    if isinstance(given, str) and given.strip().lower() in ("real", "ordinal", "boolean"):
        return given.strip().lower()
    words = given if isinstance(given, list) else []
    if len({w.strip().casefold() for w in words if isinstance(w, str)} - {""}) == len(words) > 1:
        return words
    raise ValueError('give "real", "ordinal", "boolean", or a list of different words, in order')


def _receptor(given: Any) -> Any:
    ends = given if isinstance(given, list) else [given, given]
    if (
        len(ends) != 2
        or any(type(end) not in (int, float) for end in ends)
        or not ends[0] <= ends[1]
    ):
        raise ValueError("give a number, or a range as [low, high]")
    return given


class Columns(Section):
    """The parts of a situation, or of a decision."""

    columns: Annotated[list[Text], OneOrMore, _COLUMNS] = derived()
    low: Each = derived()
    high: Each = derived()
    types: Annotated[list[Annotated[Any, AfterValidator(_type)]], OneOrMore, _COLUMNS] = derived()

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, data: Any) -> Any:
        return {"columns": data} if isinstance(data, list | str) else data

    @property
    def discrete(self) -> list[bool]:
        return [each != "real" for each in self.types]


class Lessons(Section):
    plant: Annotated[Text, AnyCase] | None = None
    csv: File | None = None
    teacher: Text | None = None
    checkpoint: File | None = None
    folder: str | None = None  #: Where those three are, if not beside the spec.
    inputs: Columns = Field(default_factory=Columns)
    decisions: Columns = Field(default_factory=Columns)
    plan: Annotated[Literal["refine", "grid", "random"], AnyCase] | None = None
    conflicts: Annotated[Literal["refuse", "first", "last", "mean"], AnyCase] | None = None
    horizon: int | None = Field(default=None, ge=1, le=1000)
    steps: int = derived(ge=1, le=1 << 60)

    @model_validator(mode="after")
    def _one_teacher(self) -> Self:
        if sum(bool(getattr(self, key)) for key in TEACHERS) > 1:
            raise ValueError("give only one of `csv`, `teacher` and `checkpoint`")
        return self

    @property
    def source(self) -> str | None:
        """Which key names the teacher. A plant's optimiser teaches if no other does."""
        return next((key for key in (*TEACHERS, "plant") if getattr(self, key)), None)

    @property
    def reads_files(self) -> bool:
        return self.source in TEACHERS

    def folder_for(self, spec_file: Path | None) -> Path:
        return (spec_file.parent if spec_file else Path()) / (self.folder or "")


class Rules(Section):
    form: Annotated[Literal["neural", "bracket"], AnyCase] = derived()
    capacity: int = derived(ge=2, le=MAX_RULES)
    when_full: Annotated[Literal["refuse", "replace-oldest"], AnyCase] = "refuse"
    tolerance: Sizes = derived()
    resolution: Sizes = derived()
    fallback: Each = derived()
    # The bracket's.
    reach: float | None = Field(default=None, gt=0)
    # The neural form's.
    receptors: int = derived(ge=2, le=MAX_RECEPTORS)
    known: list[list[Annotated[Any, AfterValidator(_receptor)]]] | None = None
    excitation: Annotated[Literal["product", "sum"], AnyCase] = derived()
    threshold: float = derived(ge=0)
    answer: Annotated[Literal["mean", "strongest"], AnyCase] = derived()
    separate: bool = derived()
    beyond: Annotated[Literal["hold", "extrapolate"], AnyCase] = derived()


class RuleNumbers(Section):
    situation: FormatKey = derived()
    decision: FormatKey = derived()
    certainty: FormatKey = derived()


class Examination(Section):
    episodes: int = derived(ge=1, le=100_000)
    situations: int = derived(ge=1, le=1_000_000)
    seed: int = Field(default=SCORE_SEED, ge=0)


class SituationalSpec(Spec):
    task: Lessons
    rules: Rules = Field(default_factory=Rules)
    numbers: RuleNumbers = Field(default_factory=RuleNumbers)
    score: Examination = Field(default_factory=Examination)
