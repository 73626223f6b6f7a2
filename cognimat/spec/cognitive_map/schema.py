"""The keys of ``kind = "cognitive-map"``. `docs/cognitive-map.md` explains each."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from cognimat.spec.concept import Transfer
from cognimat.spec.schema import FormatKey, Spec, derived
from cognimat.spec.section import AnyCase, OneOrMore, Section
from cognimat.spec.task import Task

MAX_CONCEPTS = 1 << 17
MAX_EDGES = 1 << 20
MAX_NAME = 1000
MAX_WEIGHT = 1e6
#: The measurements of a sample, and the values of a result.
MAX_PORT = 1024

#: What FCMpy and R's fcm call the same things.
_SYNONYMS = {"mkosko": "modified-kosko", "sigmoid": "logistic", "bivalent": "step"}
_SYNONYMS |= {"trivalent": "sign", "rescale": "rescaled"}


def _usual_word(word: object) -> object:
    if not isinstance(word, str):
        return word
    word = "-".join(word.lower().replace("_", " ").split())
    return _SYNONYMS.get(word, word)


def _rising(numbers: list[float]) -> list[float]:
    if sorted(numbers) != numbers or (len(numbers) == 2 and numbers[0] == numbers[1]):
        raise ValueError("give the numbers from the lowest to the highest")
    return numbers


Word = BeforeValidator(_usual_word)
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME)]
Real = Annotated[float, Field(ge=-1e100, le=1e100)]
Weight = Annotated[float, Field(ge=-MAX_WEIGHT, le=MAX_WEIGHT)]
Share = Annotated[float, Field(ge=0, le=1)]
Range = Annotated[list[Real], Field(min_length=2, max_length=2), AfterValidator(_rising)]
Triple = Annotated[list[Real], Field(min_length=3, max_length=3), AfterValidator(_rising)]
Fusion = Annotated[Literal["measurement", "check", "mean", "max", "weighted"], Word]
Rule = Literal["kosko", "modified-kosko", "rescaled", "published", "pulse"]


class Fragment(Section):
    file: Name
    name: Name
    sheet: Name | None = None
    shared: Annotated[list[Name], OneOrMore] = Field(default_factory=list)


class MapKeys(Section):
    file: Annotated[list[Name], OneOrMore, Field(max_length=1000)] | None = None
    sheet: Name | None = None
    fragments: list[Fragment] | None = Field(default=None, max_length=1000)
    names: list[Name] | None = Field(default=None, max_length=MAX_CONCEPTS)
    matrix: list[list[Any]] | None = None
    edges: list[list[Any]] | None = Field(default=None, max_length=MAX_EDGES)
    rule: Annotated[Rule, Word] = "kosko"
    activation: Annotated[Transfer, Word] = derived()
    steepness: float = derived(ge=1e-3, le=1e3)
    a: Share = derived()
    b: Share = derived()
    limit: float = derived(ge=1, le=1e6)
    drivers: Annotated[Literal["hold", "update"], AnyCase] = "hold"
    initial: Annotated[list[Real], OneOrMore] | None = None
    fusion: Fusion = "measurement"
    k1: Share | None = None
    k2: Share | None = None
    tolerance: float = Field(default=0.1, gt=0, le=1)
    ticks: int = Field(default=1, ge=1, le=100)
    outputs: Annotated[list[Name], OneOrMore, Field(min_length=1, max_length=MAX_PORT)] | None = (
        None
    )


class Concept(Section):
    name: Name
    range: Range | None = None
    better: Annotated[Literal["more", "less"], AnyCase] | None = None
    initial: Real | Name | None = None
    held: bool | None = None
    bias: Weight = 0.0
    measured: bool | None = None
    column: Name | None = None
    fusion: Fusion | None = None
    k1: Share | None = None
    k2: Share | None = None
    tolerance: float | None = Field(default=None, gt=0)
    ratings: dict[Name, Triple] | None = Field(default=None, min_length=1)
    changes: dict[Name, Triple] | None = Field(default=None, min_length=1)


class Scenario(Section):
    name: str = Field(min_length=1)
    clamp: dict[str, Any] = Field(default_factory=dict)
    impulse: dict[str, Any] = Field(default_factory=dict)


class Settle(Section):
    steps: int = Field(default=1000, ge=0, le=10**7)
    tolerance: float = Field(default=1e-9, ge=0)
    start: Annotated[Literal["baseline", "initial"], AnyCase] | None = None


class Fit(Section):
    iterations: int = Field(default=1000, ge=0, le=10**6)
    since: Annotated[Literal["start", "alarm"], AnyCase] = "start"
    max_weight: float = Field(default=6.0, gt=0, le=MAX_WEIGHT)
    stiffness: float | None = Field(default=None, ge=0, le=1e6)
    biases: bool = True
    keep: list[Annotated[list[Name], Field(min_length=2, max_length=2)]] = Field(
        default_factory=list
    )


class Note(Section):
    """What a map's file or a log says of one concept."""

    concept: int = Field(ge=0)
    better: Literal["more", "less"] | None = None
    group: str | None = None
    place: list[float] | None = Field(default=None, min_length=2, max_length=2)
    logged: bool | None = None
    range: Range | None = None


class Fitted(Section):
    log: str
    row: int = Field(ge=0)  #: The first that `fit` used.
    drawn: list[Weight]  #: The weights before any fit.


class Graph(Section):
    """The map as it was read, and perhaps fitted. With it, a spec needs no map file."""

    keys_sha256: str  #: Of the keys of [map] that it was read by,
    map_sha256: str  #: and of what they gave.
    names: list[Name] = Field(max_length=MAX_CONCEPTS)
    sources: list[Annotated[int, Field(ge=0)]] = Field(min_length=1, max_length=MAX_EDGES)
    targets: list[Annotated[int, Field(ge=0)]]
    signs: str = Field(pattern=r"^[-+0?]*$")  #: What the experts fixed of each weight.
    weights: list[Weight]
    offsets: list[Weight]  #: What `fit` added to each bias.
    notes: list[Note]
    scenarios: list[Scenario]  #: With clamps on the concepts' own scale.
    fitted: Fitted | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        drawn = self.fitted.drawn if self.fitted else self.weights
        each_edge = (self.sources, self.targets, self.signs, self.weights, drawn)
        last = max(*self.sources, *self.targets, 0, *(note.concept for note in self.notes))
        if len(set(map(len, each_edge))) > 1 or not last < len(self.names) == len(self.offsets):
            raise ValueError("its lists do not agree; delete it, and the map is read afresh")
        return self


class MapNumbers(Section):
    value: FormatKey = derived()
    weight: FormatKey = derived()
    bias: FormatKey = derived()
    gain: FormatKey = derived()
    potential: FormatKey = derived()
    rounding: Annotated[Literal["floor", "toward-zero", "nearest-even"], AnyCase] = "nearest-even"


class MapSpec(Spec):
    map: MapKeys
    concepts: list[Concept] = Field(default_factory=list, max_length=MAX_CONCEPTS)
    scenarios: list[Scenario] = Field(default_factory=list, max_length=10_000)
    settle: Settle = Field(default_factory=Settle)
    task: Task = Field(default_factory=Task)
    fit: Fit = Field(default_factory=Fit)
    numbers: MapNumbers = Field(default_factory=MapNumbers)
    graph: Graph = derived()
