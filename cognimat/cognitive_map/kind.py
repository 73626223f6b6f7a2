"""The cognitive map's row in the table of kinds. Heavy libraries load when they are needed."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from importlib import resources
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from cognimat.cognitive_map.resolve import resolve
from cognimat.kinds import Kind
from cognimat.report.advice import remarks_on
from cognimat.spec.cognitive_map.design import MapDesign
from cognimat.spec.cognitive_map.roster import Roster
from cognimat.spec.cognitive_map.schema import MapSpec
from cognimat.spec.state import Layout, State

if TYPE_CHECKING:
    from cognimat.agent import Agent
    from cognimat.golden.cog import Backend
    from cognimat.hdl.block import Block
    from cognimat.report.plates import Plate
    from cognimat.sim.lockstep import Stretch
    from cognimat.tasks.session import Session

_REMARKS = {
    "alarms": (0, "The alarm fired", "`cognimat fit` reconstructs the map"),
    "clipped": (0.01, "A measurement was clipped", "widen its concept's range"),
    "saturations.value": (0.01, "A concept reached map.limit", "raise it, or the ranges"),
}


class CognitiveMapKind(Kind[MapSpec]):
    schema = MapSpec
    starter = resources.files(__package__).joinpath("starter.toml").read_text("utf-8")
    found = ("graph.weights", "graph.offsets")
    tunable = (*found, "map.steepness", "map.a", "map.b", "map.k1", "map.k2", "map.tolerance")
    free = ("scenarios", "settle.", "fit.")
    pinned = ("graph.map_sha256",)
    weights = ("numbers.weight",)
    remedies = MappingProxyType(
        {
            "logic": "lower hardware.lanes, list fewer map.outputs, or measure fewer concepts",
            "ram": "lower hardware.lanes, or split the map",
            "dsp": "lower hardware.lanes, or keep the formats in [numbers] to 16 bits",
            "timing": "lower hardware.clock_mhz, hardware.target_mhz or hardware.lanes",
        }
    )

    def resolve(self, spec: MapSpec) -> MapSpec:
        return resolve(spec)

    def layout(self, spec: MapSpec) -> Layout:
        return MapDesign(spec).layout

    def model(self, spec: MapSpec, *, fixed: bool) -> "Backend":
        from cognimat.golden.cognitive_map import MapModel

        return MapModel(MapDesign(spec), fixed=fixed)

    def datapath(self, spec: MapSpec, layout: Layout) -> "Block":
        from cognimat.hdl.cognitive_map import CognitiveMap

        design = MapDesign(spec)
        design.bind(layout.state)
        return CognitiveMap(design)

    def agent(self, spec: MapSpec, cog: "Backend") -> "Agent":
        from cognimat.cognitive_map.agent import MapAgent

        return MapAgent(spec, cog)

    def session(self, spec: MapSpec, cog: "Backend") -> AbstractContextManager["Session"]:
        from cognimat.tasks.measurements import MapSession, rows_in_force

        roster = Roster(spec)
        return nullcontext(MapSession(cog, roster, rows_in_force(spec, roster)))

    def score(self, spec: MapSpec, state: State, *, fixed: bool, quick: bool = False) -> float:
        """R² on a log's last quarter or, with nothing to predict, 1 less the gap to float."""
        from cognimat.cognitive_map.agreement import agreement
        from cognimat.tasks.measurements import held_out_score, rows_in_force, run_on

        model, roster = self.holding(spec, state, fixed=fixed), Roster(spec)
        rows = rows_in_force(spec, roster)
        if spec.task.source and roster.watched:
            return held_out_score(roster, run_on(model, roster, rows)["residual"], rows)
        return agreement(model, self.model(spec, fixed=False), roster, rows)

    def baseline(self, spec: MapSpec) -> float:
        return 0.0

    def stimulus(self, spec: MapSpec, length: int) -> Iterator["Stretch"]:
        from cognimat.cognitive_map.stimulus import stimulus

        return stimulus(self.layout(spec), spec.seed, length)

    def first_stage(self, spec: MapSpec) -> str | None:
        if spec.graph.fitted or not spec.task.source:
            return None
        from cognimat.cognitive_map.fitting import obstacle

        return None if obstacle(spec, MapDesign(spec)) else "fit"

    def fit(
        self, spec: MapSpec, advance: Callable[[int], None] = lambda _: None
    ) -> tuple[MapSpec, dict[str, Any]]:
        from cognimat.cognitive_map.fitting import fit

        return fit(spec, advance)

    def advice_for(self, spec: MapSpec, state: State) -> list[str]:
        return remarks_on(state, _REMARKS)

    def task_facts(self, spec: MapSpec) -> dict[str, Any]:
        from cognimat.tasks.measurements import whole_log

        rows = whole_log(spec, Roster(spec))
        return {"rows": len(rows), "gaps": int(np.isnan(rows).sum())} if spec.task.csv else {}

    def facts(self, spec: MapSpec) -> dict[str, str]:
        design, keys = MapDesign(spec), spec.map
        roster = design.roster
        columns = {
            "Measurements": roster.measured,
            "Values": design.outputs,
            "Residuals": roster.watched,
        }
        return {
            "Task": spec.task.csv or spec.task.plant or "none: the map runs by itself",
            "Map": f"{len(roster.names):,} concepts and {len(spec.graph.weights):,} edges",
            "Rule": ", ".join(filter(None, (keys.rule, keys.activation))),
            "Synapses": f"{len(design.topology.sources):,}, on {design.lanes} lane(s)",
            **{
                f"{label}, in order": "; ".join(roster.names[j] for j in concepts)
                for label, concepts in columns.items()
                if concepts
            },
        }

    def figures(self, spec: MapSpec, state: State) -> list["Plate"]:
        from cognimat.cognitive_map.figures import map_figures

        return map_figures(spec)
