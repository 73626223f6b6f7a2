"""The keys of ``kind = "dynamic-net"``. `docs/dynamic-net.md` explains each."""

from typing import Annotated, Literal

from pydantic import Field

from cognimat.spec.evolve import Evolve
from cognimat.spec.neuron import Activation
from cognimat.spec.schema import FormatKey, RoundingKey, Spec, derived
from cognimat.spec.section import AnyCase, OneOrMore, Section
from cognimat.spec.task import Score, Task

MAX_NEURONS = 4096

Real = Annotated[float, Field(ge=-1e9, le=1e9)]
Size = Annotated[float, Field(ge=0, le=1e9)]
#: One entry for each neuron, or one for all.
Each = Annotated[list[Real], OneOrMore]
Sizes = Annotated[list[Size], OneOrMore]
Searched = Literal["k1", "k2", "k3", "k5", "k6", "threshold", "dead_band"]
Structure = Literal["synapses", "activations", "neurons"]


class Net(Section):
    neurons: int = derived(ge=1, le=MAX_NEURONS)
    outputs: int = derived(ge=1, le=MAX_NEURONS)
    neuron: Annotated[Literal["state-memory", "leaky", "plain"], AnyCase] = "state-memory"
    sources: list[list[Annotated[str, AnyCase]]] | None = Field(
        default=None, max_length=MAX_NEURONS
    )
    weights: list[list[Real]] | None = Field(default=None, max_length=MAX_NEURONS)
    activation: Annotated[list[Annotated[Activation, AnyCase]], OneOrMore] = derived()
    k1: Each = derived()
    k2: Each = derived()
    k3: Each = derived()
    k4: Each = derived()
    k5: Each = derived()
    k6: Each = derived()
    threshold: Each = derived()
    dead_band: Sizes = derived()
    s_min: Each = derived()
    s_max: Each = derived()
    activity_range: Sizes = derived()
    p_max: float = Field(default=4.0, gt=0, le=1e9)
    centre: Annotated[list[float], OneOrMore] = derived()
    spread: Annotated[list[Annotated[float, Field(ge=1e-100, le=1e100)]], OneOrMore] = derived()


class NetRoundings(Section):
    drive: RoundingKey | None = None
    potential: RoundingKey | None = None
    state: RoundingKey | None = None


class NetNumbers(Section):
    signal: FormatKey = derived()
    weight: FormatKey = derived()
    gain: FormatKey = derived()
    rate: FormatKey = derived()
    drive: FormatKey = derived()
    potential: FormatKey = derived()
    state: FormatKey = derived()
    rounding: RoundingKey = "nearest-even"
    roundings: NetRoundings = Field(default_factory=NetRoundings)


class TaskNet(Net):
    """A net with a task of its own."""

    reservoir: float | None = Field(default=None, ge=0, le=2)


class EncoderNet(Net):
    """A net within another kind's spec, where ``[numbers]`` is taken."""

    numbers: NetNumbers = Field(default_factory=NetNumbers)


class NetEvolve(Evolve):
    coefficients: Annotated[list[Annotated[Searched, AnyCase]], OneOrMore] = derived()
    structure: Annotated[list[Annotated[Structure, AnyCase]], OneOrMore] = derived()
    max_neurons: int = derived(ge=1, le=MAX_NEURONS)


class DynamicNetSpec(Spec):
    task: Task
    net: TaskNet = Field(default_factory=TaskNet)
    evolve: NetEvolve = Field(default_factory=NetEvolve)
    numbers: NetNumbers = Field(default_factory=NetNumbers)
    score: Score = Field(default_factory=Score)

    @property
    def undrawn(self) -> bool:
        return self.net.reservoir is not None and self.net.weights is None
