"""Situational control's row in the table of kinds. Heavy libraries load when they are needed."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import resources
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from cognimat.kinds import Kind
from cognimat.situational.advice import advice, table_advice
from cognimat.situational.resolve import resolve
from cognimat.situational.tables import rule_rows, table_of
from cognimat.spec.situational.design import RulesDesign
from cognimat.spec.situational.schema import TEACHERS, SituationalSpec
from cognimat.spec.state import Layout, State

if TYPE_CHECKING:
    from cognimat.agent import Agent
    from cognimat.golden.cog import Backend
    from cognimat.hdl.block import Block
    from cognimat.report.plates import Plate
    from cognimat.sim.lockstep import Stretch
    from cognimat.tasks.session import Session

log = logging.getLogger(__name__)


class SituationalKind(Kind[SituationalSpec]):
    schema = SituationalSpec
    starter = resources.files(__package__).joinpath("starter.toml").read_text("utf-8")
    tunable = (
        *(f"rules.{key}" for key in ("tolerance", "resolution", "fallback", "threshold", "reach")),
        *(f"task.{key}" for key in (*TEACHERS, "plan", "conflicts", "horizon")),
    )
    weights = ("numbers.decision",)
    remedies = MappingProxyType(
        {
            "logic": "lower hardware.lanes, rules.capacity or rules.receptors",
            "ram": "lower hardware.lanes or rules.capacity",
            "dsp": "lower hardware.lanes, or keep the formats in [numbers] to 16 bits",
            "timing": "lower hardware.clock_mhz, hardware.target_mhz or hardware.lanes",
        }
    )

    def resolve(self, spec: SituationalSpec) -> SituationalSpec:
        return resolve(spec)

    def layout(self, spec: SituationalSpec) -> Layout:
        return RulesDesign(spec).layout

    def model(self, spec: SituationalSpec, *, fixed: bool) -> "Backend":
        from cognimat.golden.situational import SituationalModel

        return SituationalModel(RulesDesign(spec), fixed=fixed)

    def datapath(self, spec: SituationalSpec, layout: Layout) -> "Block":
        from cognimat.hdl.situational import Situational

        design = RulesDesign(spec)
        design.layout = layout
        return Situational(design)

    def agent(self, spec: SituationalSpec, cog: "Backend") -> "Agent":
        from cognimat.situational.agent import SituationalAgent

        return SituationalAgent(spec, cog)

    def has_task(self, spec: SituationalSpec) -> bool:
        return spec.task.source is not None

    def session(self, spec: SituationalSpec, cog: "Backend") -> AbstractContextManager["Session"]:
        from cognimat.situational.session import session_for

        return nullcontext(session_for(spec, cog))

    def score(
        self, spec: SituationalSpec, state: State, *, fixed: bool, quick: bool = False
    ) -> float:
        from cognimat.situational import scoring

        return scoring.score(spec, self.holding(spec, state, fixed=fixed))

    def stimulus(self, spec: SituationalSpec, length: int) -> Iterator["Stretch"]:
        from cognimat.situational.stimulus import stimulus

        return stimulus(self.layout(spec), spec.seed, length)

    def advice_for(self, spec: SituationalSpec, state: State) -> list[str]:
        return advice(state)

    def task_facts(self, spec: SituationalSpec) -> dict[str, Any]:
        from cognimat.situational import scoring

        facts: dict[str, Any] = {}
        if spec.task.plant:
            costs, _, seconds = scoring.optimised(spec)
            facts |= {"optimiser_score": -float(costs.mean()), "optimiser_seconds": seconds}
        if spec.task.csv:
            table = table_of(spec)
            for line in table_advice(spec, table):
                log.warning(line)
            facts |= {"situations": len(table.situations), "duplicates": table.duplicates}
            facts |= {"contradictions": table.contradictions}
        return facts

    def facts(self, spec: SituationalSpec) -> dict[str, str]:
        task, rules = spec.task, spec.rules
        teacher = getattr(task, task.source) if task.source else "none in the spec"
        neural = f"neural, by the {rules.excitation} of certainties and the {rules.answer} rule"
        receptors = f", and {rules.receptors} receptors for each input" * bool(rules.receptors)
        return {
            "Teacher": f"the optimiser of {teacher}" if task.source == "plant" else teacher,
            "Situation": ", ".join(task.inputs.columns),
            "Decision": ", ".join(task.decisions.columns),
            "Form": neural if rules.form == "neural" else "bracket",
            "Memory": f"{rules.capacity:,} rules on {RulesDesign(spec).lanes} lane(s){receptors}",
            "When it is full": rules.when_full,
        }

    def figures(self, spec: SituationalSpec, state: State) -> list["Plate"]:
        from cognimat.situational.figures import figures

        return figures(spec, state)

    def tables(self, spec: SituationalSpec, state: State) -> dict[str, Sequence[Sequence[Any]]]:
        return {"rules": rule_rows(spec, state)}
