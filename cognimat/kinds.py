"""The table of kinds. The flows look a kind up here, and know none by name."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from cognimat.errors import InputError, blame, suggest
from cognimat.spec.loop import LoopDesign
from cognimat.spec.schema import Spec
from cognimat.spec.state import Layout, State

if TYPE_CHECKING:
    from cognimat.agent import Agent
    from cognimat.golden.cog import Backend
    from cognimat.hdl.block import Block
    from cognimat.report.plates import Plate
    from cognimat.search.evolution import Genome
    from cognimat.sim.lockstep import Stretch
    from cognimat.tasks.session import Session

S = TypeVar("S", bound=Spec)

BUILT_IN = {
    "actor-critic": "cognimat.actor_critic.kind:ActorCriticKind",
    "dynamic-net": "cognimat.dynamic_net.kind:DynamicNetKind",
    "cognitive-map": "cognimat.cognitive_map.kind:CognitiveMapKind",
    "situational": "cognimat.situational.kind:SituationalKind",
    "ensemble-net": "cognimat.ensemble_net.kind:EnsembleNetKind",
}
#: An outside package adds a kind by naming its subclass of `Kind` in this group.
ENTRY_POINTS = "cognimat.kinds"
#: What a learning curve can show. The last is for a session whose rewards are not the score's.
RETURN, PER_STEP, SCORE = "return while learning", "reward per step", "score so far"


class Kind(ABC, Generic[S]):
    """One row of the table. Every method but `resolve` takes a resolved spec."""

    schema: type[S]
    #: A commented spec, for `cognimat new`.
    starter: str
    #: Keys that reach the cog as bus registers only, so they may change while it learns.
    tunable: ClassVar[tuple[str, ...]] = ()
    #: Keys that a search may set. Those in its checkpoint stand over the spec's.
    found: ClassVar[tuple[str, ...]] = ()
    #: Keys, or their beginnings, that have no part in what the cog computes.
    free: ClassVar[tuple[str, ...]] = ()
    #: Keys that resolving reads from the user's files. A checkpoint must agree with them.
    pinned: ClassVar[tuple[str, ...]] = ()
    #: The keys of the formats of what is learnt.
    weights: ClassVar[tuple[str, ...]] = ()
    #: What to change when a build runs out of "logic", "ram" or "dsp", or misses "timing".
    remedies: ClassVar[Mapping[str, str]] = dict.fromkeys(("logic", "timing"), "make it smaller")

    def resolve(self, spec: S) -> S:
        """The spec with every key filled in."""
        spec = spec.parse(spec.everything(), spec.file)
        self.layout(spec)
        return spec

    @abstractmethod
    def layout(self, spec: S) -> Layout: ...

    @abstractmethod
    def model(self, spec: S, *, fixed: bool) -> "Backend":
        """The golden model, in its initial state."""

    def holding(self, spec: S, state: State, *, fixed: bool) -> "Backend":
        """The golden model, with those arrays that `state` names."""
        model = self.model(spec, fixed=fixed)
        model.write(state)
        return model

    def datapath(self, spec: S, layout: Layout) -> "Block":
        """The RTL. It resets to the initial values of `layout`."""
        raise InputError("this kind has no hardware; use the float back end", key="kind")

    def agent(self, spec: S, cog: "Backend") -> "Agent":
        from cognimat.agent import Agent

        return Agent(spec, cog)

    def has_task(self, spec: S) -> bool:
        """Whether there is anything for `session` and `score` to run."""
        return True

    @abstractmethod
    def session(self, spec: S, cog: "Backend") -> AbstractContextManager["Session"]:
        """The cog in a loop with what it learns from."""

    def steps(self, spec: S) -> int:
        """How long a session lasts by default."""
        return int(spec.task.steps)  # type: ignore[attr-defined]

    @abstractmethod
    def score(self, spec: S, state: State, *, fixed: bool, quick: bool = False) -> float:
        """How well `state` does the task. More is better. If `quick`, a twin may stand in."""

    def scores(self, spec: S, state: State, *, fixed: bool) -> dict[str, Any]:
        """The "score" for a result and, of several "learners", a row for each."""
        return {"score": self.score(spec, state, fixed=fixed)}

    def has_twin(self, spec: S) -> bool:
        """Whether a `quick` score comes from anything but the task itself."""
        return False

    def baseline(self, spec: S) -> float:
        """The score of doing the task with no learning at all."""
        return self.score(spec, {}, fixed=False)

    def stimulus(self, spec: S, length: int) -> Iterator["Stretch"]:
        """Seeded stretches of `length` samples, without end, that visit the datapath's corners."""
        from cognimat.sim.corners import corners

        return corners(self.layout(spec), spec.seed, length)

    def genome(self, spec: S, *, fixed: bool) -> AbstractContextManager["Genome"] | None:
        """What `evolve` may change, if the kind learns by that. Its spec then has ``[evolve]``."""
        return None

    def fitness(
        self, spec: S, model: "Backend"
    ) -> AbstractContextManager[Callable[[], tuple[float, int]]]:
        """For a genome: a function that tries `model`, and returns its fitness and its steps."""
        raise NotImplementedError

    def first_stage(self, spec: S) -> str | None:
        """The flow that finds what the cog is to hold, if the spec asks for one before it runs."""
        from cognimat.search.evolution import evolves

        return "evolve" if evolves(spec) else None

    def fit(
        self, spec: S, advance: Callable[[int], None] = lambda _: None
    ) -> tuple[S, dict[str, Any]]:
        """The spec with its weights fitted to its log, and the result of `fit`."""
        raise InputError("this kind is not fitted; use `train` or `evolve`", key="kind")

    def fitted(self, spec: S) -> S:
        """The spec after its first stage, if that is `fit`."""
        return self.fit(spec)[0] if self.first_stage(spec) == "fit" else spec

    def refitted(self, spec: S) -> S:
        """After a change of format, with those found values at 0 that it can no longer hold."""
        return spec

    def textbook(self, spec: S) -> S | None:
        """The same learner without the shortcuts that hardware takes, if there are any."""
        return None

    def advice_for(self, spec: S, state: State) -> list[str]:
        """What the counters of a trained cog say should change in the spec."""
        return []

    def task_facts(self, spec: S) -> dict[str, Any]:
        """More keys for the result of `train`."""
        return {}

    def curve_of(self, spec: S) -> str:
        """What a learning curve shows: `RETURN`, `PER_STEP` or `SCORE`."""
        return SCORE

    def facts(self, spec: S) -> dict[str, str]:
        """The design in a few lines, for the report."""
        return {}

    def figures(self, spec: S, state: State) -> list["Plate"]:
        """The kind's own pictures of a trained fixed-point cog, for the report."""
        return []

    def tables(self, spec: S, state: State) -> dict[str, Sequence[Sequence[Any]]]:
        """What a fixed-point cog has learnt, as rows below their headings, for `export`."""
        return {}


@cache
def find_kind(name: str) -> Kind[Any]:
    table = BUILT_IN
    if name not in table:
        table = table | {p.name: p.value for p in metadata.entry_points(group=ENTRY_POINTS)}
    if name not in table:
        raise InputError(f"unknown kind '{name}'; {suggest(name, table)}", key="kind")
    from cognimat.pins.kind import OnPins

    own = pkgutil.resolve_name(table[name])
    kind: Kind[Any] = type(own.__name__, (OnPins, own), {})()
    return kind


def parse(data: Mapping[str, Any], file: Path | None = None) -> Spec:
    """Check plain data against the schema of the kind that it names."""
    with blame(file):
        name = data.get("kind")
        if not isinstance(name, str):
            raise InputError('is required; start the spec with kind = "actor-critic"', key="kind")
        spec: Spec = find_kind(name.strip().lower()).schema.parse(data, file)
    return spec


def resolve(spec: S) -> S:
    """Fill in every key. This may run the task for a moment, to measure its rewards."""
    with blame(spec.file):
        resolved: S = find_kind(spec.kind).resolve(spec)
        if resolved.hardware.has_plant:  # refuse now what the plant cannot serve
            LoopDesign(resolved, find_kind(spec.kind).layout(resolved))
    return resolved.as_written(spec.written)
