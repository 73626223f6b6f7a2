"""The keys of ``kind = "ensemble-net"``. `docs/ensemble-net.md` explains each."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from cognimat.spec.evolve import Evolve
from cognimat.spec.schema import MAX_INPUTS, Counts, FormatKey, Spec, derived
from cognimat.spec.section import AnyCase, Section
from cognimat.spec.task import SCORE_SEED, Task

MAX_NEURONS = 4096
MAX_VOLUME = 256
MAX_PATTERNS = 100_000
MAX_TICKS = 10_000
#: Of a constant that may not be 0.
_LEAST = 1e-4


class PatternTask(Task):
    """Random `patterns` of so many `bits`, or the rows of a table."""

    patterns: int | None = Field(default=None, ge=1, le=MAX_PATTERNS)
    bits: Annotated[Counts, Field(max_length=2)] = derived()
    cue: float = derived(gt=0, le=1)


class Net(Section):
    inputs: int = derived(ge=1, le=MAX_INPUTS)
    outputs: int = derived(ge=0, le=MAX_INPUTS)
    emotions: int = Field(default=0, ge=0, le=MAX_INPUTS)
    neurons: int = derived(ge=1, le=MAX_NEURONS)
    volume: int = derived(ge=1, le=MAX_VOLUME)
    cue_bits: int = derived(ge=1, le=MAX_VOLUME)
    curve: Annotated[Literal["atan", "logistic"], AnyCase] = "atan"


class Constants(Section):
    ticks: int = derived(ge=1, le=MAX_TICKS)
    stimulus: float = Field(default=1.0, ge=_LEAST, le=1000)
    kstm: float = Field(default=0.125, ge=_LEAST, lt=1)
    krev: float = derived(ge=_LEAST, lt=1)
    katt: float = derived(ge=_LEAST, le=1e9)
    k0: float = derived(ge=_LEAST, le=1e9)
    ks: float = Field(default=0.1, ge=0, lt=1)
    ycp: float = Field(default=0.33, ge=0, le=1)
    s1: float = derived(ge=_LEAST, le=1000)
    scp0: float = derived(ge=_LEAST, le=1000)
    s2: float = derived(ge=_LEAST, le=1000)
    kd: float = derived(ge=0, le=1000)
    yd: float = Field(default=0.4, ge=0, le=1)
    ithr: float = derived(ge=0.9, le=1)
    yhi: float = Field(default=0.5, ge=_LEAST, le=1)
    ylo: float = Field(default=0.35, ge=_LEAST, le=1)
    vigilance: float = derived(ge=_LEAST, le=4)
    wfree: float = Field(default=0.25, ge=_LEAST, lt=1)


class Mechanisms(Section):
    short_term: bool = True
    reverse: bool = True
    attention: bool = True
    long_term: bool = True
    drift: bool = True
    slope: bool = True
    ensembles: bool = True
    recruit: bool = True
    refresh: bool = True
    release: bool = True
    evict: bool = True
    mismatch: bool = True


class EnsembleNumbers(Section):
    signal: FormatKey = derived()
    weight: FormatKey = derived()
    sum: FormatKey = derived()
    slope: FormatKey = derived()
    gain: FormatKey = derived()
    rounding: Annotated[Literal["nearest-even", "toward-zero", "floor"], AnyCase] = "nearest-even"


class EnsembleEvolve(Evolve):
    on_request: ClassVar[int] = 300

    evaluations: int = Field(default=0, ge=0, le=10**9)
    episodes: int = Field(default=2, ge=1, le=10_000)


class Recalls(Section):
    episodes: int = Field(default=4, ge=1, le=1000)  #: Cues for each pattern.
    seed: int = Field(default=SCORE_SEED, ge=0)


class EnsembleNetSpec(Spec):
    task: PatternTask = Field(default_factory=PatternTask)
    net: Net = Field(default_factory=Net)
    constants: Constants = Field(default_factory=Constants)
    mechanisms: Mechanisms = Field(default_factory=Mechanisms)
    numbers: EnsembleNumbers = Field(default_factory=EnsembleNumbers)
    evolve: EnsembleEvolve = Field(default_factory=EnsembleEvolve)
    score: Recalls = Field(default_factory=Recalls)
