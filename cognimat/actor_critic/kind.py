"""The actor–critic's row in the table of kinds. Heavy libraries load when they are needed."""

import statistics
from collections.abc import Iterator
from contextlib import AbstractContextManager
from importlib import resources
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from cognimat.actor_critic.population import learners_of
from cognimat.actor_critic.resolve import design_of, encoder_of, resolve
from cognimat.dynamic_net.advice import net_advice
from cognimat.errors import InputError
from cognimat.kinds import PER_STEP, RETURN, SCORE, Kind
from cognimat.report.advice import remarks_on
from cognimat.spec.actor_critic.dense import DenseDesign
from cognimat.spec.actor_critic.schema import ActorCriticSpec
from cognimat.spec.actor_critic.sparse import SparseDesign
from cognimat.spec.chain import ENCODER_PATH, chain_layout
from cognimat.spec.state import Layout, State, within
from cognimat.spec.team import member_path, team_layout

if TYPE_CHECKING:
    from cognimat.agent import Agent
    from cognimat.golden.cog import Backend
    from cognimat.hdl.block import Block
    from cognimat.report.plates import Plate
    from cognimat.sim.lockstep import Stretch
    from cognimat.tasks.session import Session

WIDEST_SAMPLE = 1 << 16
_REMARKS = {
    "clipped": (0.2, "An input was out of range", "widen its range in [features]"),
    "saturations.value": (1e-3, "The value saturated", "raise task.reward_scale"),
    "saturations.delta": (1e-3, "The TD error saturated", "raise task.reward_scale"),
    "saturations.trace": (1e-2, "A trace saturated", "give numbers.trace more integer bits"),
    "saturations.critic_weight": (
        1e-2,
        "A weight of the critic saturated",
        "raise task.reward_scale, or give numbers.critic_weight more integer bits",
    ),
}


class ActorCriticKind(Kind[ActorCriticSpec]):
    schema = ActorCriticSpec
    starter = resources.files(__package__).joinpath("starter.toml").read_text("utf-8")
    tunable = (
        *(
            f"{part}.{key}"
            for part in ("critic", "values", "meta.critic")
            for key in ("alpha", "gamma", "lambda")
        ),
        *(
            f"{part}.{key}"
            for part in ("actor", "meta.actor")
            for key in ("alpha", "lambda", "epsilon")
        ),
        *(
            f"population.{part}.{key}"
            for part in ("critic", "actor")
            for key in ("alpha", "lambda")
        ),
    )
    weights = ("numbers.critic_weight", "numbers.actor_weight")
    remedies = MappingProxyType(
        {
            "logic": "lower features.tilings, actor.units, traces.length or hardware.lanes",
            "ram": "lower features.bank_size, features.tilings or actor.units",
            "dsp": "lower hardware.lanes, or keep the formats in [numbers] to 16 bits",
            "timing": "lower hardware.clock_mhz, hardware.target_mhz or features.tilings",
        }
    )

    def resolve(self, spec: ActorCriticSpec) -> ActorCriticSpec:
        return resolve(spec)

    def layout(self, spec: ActorCriticSpec) -> Layout:
        layouts = [design.layout for design in _designs(spec)]
        if spec.net:
            return chain_layout(encoder_of(spec).layout, layouts[0])
        return team_layout(layouts) if _is_team(spec) else layouts[0]

    def model(self, spec: ActorCriticSpec, *, fixed: bool) -> "Backend":
        from cognimat.golden.actor_critic.dense_model import DenseModel
        from cognimat.golden.actor_critic.sparse import SparseModel
        from cognimat.golden.chain import Chain
        from cognimat.golden.dynamic_net import NetModel
        from cognimat.golden.team import Team

        models = [
            DenseModel(d, fixed=fixed)
            if isinstance(d, DenseDesign)
            else SparseModel(d, fixed=fixed)
            for d in _designs(spec)
        ]
        if spec.net:
            return Chain(NetModel(encoder_of(spec), fixed=fixed), models[0])
        return Team(models) if _is_team(spec) else models[0]

    def datapath(self, spec: ActorCriticSpec, layout: Layout) -> "Block":
        from cognimat.hdl.actor_critic.dense import DenseActorCritic
        from cognimat.hdl.actor_critic.pipelined import PipelinedActorCritic
        from cognimat.hdl.actor_critic.sparse import SparseActorCritic
        from cognimat.hdl.chain import Chain
        from cognimat.hdl.dynamic_net import DynamicNet
        from cognimat.hdl.stages import is_deep
        from cognimat.hdl.team import Team

        if layout.sample.width > WIDEST_SAMPLE:
            raise InputError(
                f"a sample has {layout.sample.width:,} bits, and Amaranth's limit is "
                f"{WIDEST_SAMPLE:,}; use fewer inputs, or a narrower format",
                key="numbers.feature",
            )
        blocks: list[Block] = []
        sparse = PipelinedActorCritic if spec.hardware.pipelined else SparseActorCritic
        for d in _designs(spec):
            d.bind(layout.state.within(d.path))
            blocks.append(DenseActorCritic(d) if isinstance(d, DenseDesign) else sparse(d))
        if spec.net:
            encoder = encoder_of(spec)
            encoder.bind(layout.state.within(ENCODER_PATH))
            return Chain(layout, DynamicNet(encoder, deep=is_deep(spec.hardware)), blocks[0])
        return Team(layout, blocks) if _is_team(spec) else blocks[0]

    def agent(self, spec: ActorCriticSpec, cog: "Backend") -> "Agent":
        from cognimat.actor_critic.agent import ActorCriticAgent, PopulationAgent, TeamAgent

        if spec.population:
            return PopulationAgent(spec, cog)
        return (TeamAgent if spec.task.members else ActorCriticAgent)(spec, cog)

    def has_task(self, spec: ActorCriticSpec) -> bool:
        return spec.task.source is not None

    def session(self, spec: ActorCriticSpec, cog: "Backend") -> AbstractContextManager["Session"]:
        from cognimat.actor_critic import tasks

        return tasks.session(spec, cog)

    def score(
        self, spec: ActorCriticSpec, state: State, *, fixed: bool, quick: bool = False
    ) -> float:
        from cognimat.actor_critic import tasks

        if spec.population:
            return statistics.median(self._scores(spec, state, fixed=fixed, quick=quick))
        return tasks.score(spec, self.holding(spec, state, fixed=fixed), quick=quick)

    def _scores(self, spec: ActorCriticSpec, state: State, **how: bool) -> list[float]:
        learners = enumerate(learners_of(spec))
        return [self.score(alone, within(state, member_path(n)), **how) for n, alone in learners]

    def scores(self, spec: ActorCriticSpec, state: State, *, fixed: bool) -> dict[str, Any]:
        if not spec.population:
            return super().scores(spec, state, fixed=fixed)
        scores = self._scores(spec, state, fixed=fixed)
        rows = [spec.population.settings(n) | {"score": score} for n, score in enumerate(scores)]
        return {"score": statistics.median(scores), "learners": rows}

    def has_twin(self, spec: ActorCriticSpec) -> bool:
        from cognimat.tasks.episodes import Episodes

        return Episodes(spec.task, spec.file, spec.needs).has_twin(spec.score)

    def baseline(self, spec: ActorCriticSpec) -> float:
        from cognimat.actor_critic import tasks

        spec = learners_of(spec)[0]
        return tasks.score(spec, self.model(spec, fixed=True), at_random=True)

    def stimulus(self, spec: ActorCriticSpec, length: int) -> Iterator["Stretch"]:
        from cognimat.actor_critic.stimulus import stimulus

        return stimulus(self.layout(spec), spec.seed, length)

    def textbook(self, spec: ActorCriticSpec) -> ActorCriticSpec | None:
        if spec.traces.decay == "shift":
            return spec.changed({"traces.decay": "product"})
        if spec.traces.store == "dense" or spec.population:
            return None
        keys = spec.given() | {"traces": {"store": "dense"}, "numbers": {}}
        keys["hardware"].pop("pipelined", None)
        keys["hardware"]["source"] = "plant" if spec.hardware.has_plant else "link"
        return resolve(spec.parse(keys, spec.file))

    def advice_for(self, spec: ActorCriticSpec, state: State) -> list[str]:
        lines = []
        for path in (name.removesuffix("samples") for name in state if name.endswith("samples")):
            if path == ENCODER_PATH:
                lines += net_advice(within(state, path), "net.numbers")
                continue
            numbers = "meta." * path.endswith("meta.") + "numbers."
            found = remarks_on(within(state, path), _REMARKS, f" of {path[:-1]}" * bool(path))
            lines += [line.replace("numbers.", numbers) for line in found]
        return lines

    def task_facts(self, spec: ActorCriticSpec) -> dict[str, Any]:
        from cognimat.tasks.log import read_log

        if not spec.task.csv:
            return {}
        log = read_log(spec.task, spec.file, spec.needs)
        return {"rows": len(log.inputs), "gaps": log.gaps}

    def curve_of(self, spec: ActorCriticSpec) -> str:
        if spec.task.csv:
            return SCORE
        return PER_STEP if spec.score.per_step else RETURN

    def facts(self, spec: ActorCriticSpec) -> dict[str, str]:
        design, task, features, traces = design_of(spec), spec.task, spec.features, spec.traces
        facts = {"Task": getattr(task, task.source) if task.source else "declared in the spec"}
        facts["Net"] = f"{spec.net.neurons} {spec.net.neuron} neurons" if spec.net else ""
        if features.encoder == "raw":
            facts["Features"] = f"raw: {design.spec.task.inputs.size + features.bias:,}"
        else:
            hashed = ", hashed" * (design.tiling.largest_grid > features.bank_size)
            facts["Features"] = (
                f"{features.encoder}: {features.tilings} × {features.bank_size:,}{hashed}"
            )
        facts["Director"] = spec.critic.director
        if design.units:
            facts["Actor"] = f"{design.units} Bernoulli unit(s), decoded as a {spec.actor.decoder}"
        elif task.actions:
            facts["Actor"] = f"action values ({spec.actor.rule}), ε = {spec.actor.epsilon:g}"
        sparse = f"the last {traces.length} steps, applied {traces.delay} steps late"
        facts["Traces"] = sparse if traces.store == "sparse" else f"dense, {traces.kind}"
        facts["Value system"] = ", ".join(spec.needs)
        facts["Meta level"] = f"chooses a goal every {spec.meta.every} steps" if spec.meta else ""
        facts["Population"] = f"{spec.learners} learners" if spec.population else ""
        facts["Team"] = ", ".join(task.members or ())
        return {label: fact for label, fact in facts.items() if fact}

    def figures(self, spec: ActorCriticSpec, state: State) -> list["Plate"]:
        from cognimat.dynamic_net.figures import net_figures

        return net_figures(self, spec, state, encoder_of(spec), ENCODER_PATH) if spec.net else []


def _designs(spec: ActorCriticSpec) -> list[SparseDesign | DenseDesign]:
    if not _is_team(spec):
        return [design_of(spec)]
    members = [spec] * len(spec.task.members) if spec.task.members else learners_of(spec)
    return [design_of(member, member_path(index)) for index, member in enumerate(members)]


def _is_team(spec: ActorCriticSpec) -> bool:
    return bool(spec.task.members or spec.population)
