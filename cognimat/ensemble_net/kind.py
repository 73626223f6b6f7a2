"""The ensemble net's row in the table of kinds. Heavy libraries load when they are needed."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from importlib import resources
from types import MappingProxyType
from typing import TYPE_CHECKING

from cognimat.ensemble_net.resolve import resolve
from cognimat.kinds import Kind
from cognimat.report.advice import Remarks, remarks_on
from cognimat.spec.ensemble_net.design import EnsembleDesign
from cognimat.spec.ensemble_net.schema import Constants, EnsembleNetSpec, Mechanisms
from cognimat.spec.state import Layout, State

if TYPE_CHECKING:
    from cognimat.agent import Agent
    from cognimat.golden.cog import Backend
    from cognimat.hdl.block import Block
    from cognimat.report.plates import Plate
    from cognimat.search.evolution import Genome
    from cognimat.sim.lockstep import Stretch
    from cognimat.tasks.session import Session

_REMARKS: Remarks = {
    "links.refused": (0, "A link found no slot", "raise net.volume"),
    "releases": (0, "An ensemble was forgotten or learnt afresh", "raise net.neurons"),
    "saturations.sum": (0.01, "S saturated", "give numbers.sum more integer bits"),
    "saturations.slope": (0.01, "K saturated", "give numbers.slope more integer bits"),
}


class EnsembleNetKind(Kind[EnsembleNetSpec]):
    schema = EnsembleNetSpec
    starter = resources.files(__package__).joinpath("starter.toml").read_text("utf-8")
    found = tuple(f"constants.{key}" for key in Constants.model_fields if key != "ticks")
    tunable = (*found, "constants.ticks", *(f"mechanisms.{key}" for key in Mechanisms.model_fields))
    weights = ("numbers.weight",)
    remedies = MappingProxyType(
        {
            "logic": "lower hardware.lanes, or give the net fewer inputs and outputs",
            "ram": "lower net.neurons, net.volume or hardware.lanes",
            "dsp": "lower hardware.lanes; even one lane needs more multipliers than an iCE40 has",
            "timing": "lower hardware.clock_mhz, hardware.target_mhz or hardware.lanes",
        }
    )

    def resolve(self, spec: EnsembleNetSpec) -> EnsembleNetSpec:
        return resolve(spec)

    def layout(self, spec: EnsembleNetSpec) -> Layout:
        return EnsembleDesign(spec).layout

    def model(self, spec: EnsembleNetSpec, *, fixed: bool) -> "Backend":
        from cognimat.golden.ensemble_net import EnsembleModel

        return EnsembleModel(EnsembleDesign(spec), fixed=fixed)

    def datapath(self, spec: EnsembleNetSpec, layout: Layout) -> "Block":
        from cognimat.hdl.ensemble_net import EnsembleNet

        design = EnsembleDesign(spec)
        design.bind(layout.state)
        return EnsembleNet(design)

    def agent(self, spec: EnsembleNetSpec, cog: "Backend") -> "Agent":
        from cognimat.ensemble_net.agent import Memory

        return Memory(spec, cog)

    def has_task(self, spec: EnsembleNetSpec) -> bool:
        return bool(spec.task.patterns or spec.task.csv)

    def session(self, spec: EnsembleNetSpec, cog: "Backend") -> AbstractContextManager["Session"]:
        from cognimat.ensemble_net.tasks import Showing

        return nullcontext(Showing(spec, cog))

    def score(
        self, spec: EnsembleNetSpec, state: State, *, fixed: bool, quick: bool = False
    ) -> float:
        from cognimat.ensemble_net.tasks import score

        return score(spec, self.holding(spec, state, fixed=fixed))

    def baseline(self, spec: EnsembleNetSpec) -> float:
        return 0.0  # a net with no links recalls nothing

    def genome(self, spec: EnsembleNetSpec, *, fixed: bool) -> AbstractContextManager["Genome"]:
        from cognimat.ensemble_net.genome import EnsembleGenome

        return nullcontext(EnsembleGenome(spec, fixed=fixed))

    def stimulus(self, spec: EnsembleNetSpec, length: int) -> Iterator["Stretch"]:
        from cognimat.ensemble_net.stimulus import stimulus

        return stimulus(spec, length)

    def advice_for(self, spec: EnsembleNetSpec, state: State) -> list[str]:
        return remarks_on(state, _REMARKS)

    def facts(self, spec: EnsembleNetSpec) -> dict[str, str]:
        task, design = spec.task, EnsembleDesign(spec)
        bits = " to ".join(map(str, task.bits or ()))
        drawn = f"{task.patterns:,} random patterns of {bits} bits" if task.patterns else "none"
        sizes = design.fields | {"normal": design.neurons}
        return {
            "Task": task.csv or drawn,
            "Neurons": ", ".join(f"{size:,} {name}" for name, size in sizes.items()),
            "Links": f"up to {design.volume} from each normal neuron, on {design.lanes} lane(s)",
            "Steps": f"a step is a tick, and a pattern or a cue takes {spec.constants.ticks}",
        }

    def figures(self, spec: EnsembleNetSpec, state: State) -> list["Plate"]:
        from cognimat.ensemble_net.figures import ensemble_figures

        return ensemble_figures(spec, state)
