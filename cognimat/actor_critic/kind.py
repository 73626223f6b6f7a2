"""The actor–critic's row in the table of kinds. Heavy libraries load when they are needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from types import MappingProxyType
from typing import TYPE_CHECKING

from cognimat.actor_critic.resolve import resolve
from cognimat.errors import InputError
from cognimat.kinds import Kind
from cognimat.spec.actor_critic.design import Design
from cognimat.spec.actor_critic.schema import ActorCriticSpec
from cognimat.spec.state import Layout, State, StateTable

if TYPE_CHECKING:
    from cognimat.actor_critic.agent import ActorCriticAgent
    from cognimat.golden.cog import Backend
    from cognimat.hdl.block import Block
    from cognimat.sim.lockstep import Stretch
    from cognimat.tasks.session import Session

#: By counter: the share of samples that is worth a remark, what happened, and the remedy.
_ADVICE = {
    "clipped": (0.2, "an input was out of range", "widen features.low and features.high"),
    "saturations.value": (1e-3, "the value saturated", "raise task.reward_scale"),
    "saturations.delta": (1e-3, "the TD error saturated", "raise task.reward_scale"),
    "saturations.critic_weight": (
        1e-2,
        "a weight of the critic saturated",
        "raise task.reward_scale, or give numbers.critic_weight more integer bits",
    ),
}


class ActorCriticKind(Kind[ActorCriticSpec]):
    schema = ActorCriticSpec
    starter = resources.files(__package__).joinpath("starter.toml").read_text("utf-8")
    tunable = ("critic.alpha", "critic.gamma", "critic.lambda", "actor.alpha", "actor.lambda")
    remedies = MappingProxyType(
        {
            "logic": "lower features.tilings, actor.units, traces.length or hardware.lanes",
            "ram": "lower features.bank_size, features.tilings or actor.units",
            "dsp": "lower hardware.lanes, or keep the formats in [numbers] to 16 bits",
            "timing": "lower hardware.target_mhz or features.tilings, or narrow the formats",
        }
    )

    def resolve(self, spec: ActorCriticSpec) -> ActorCriticSpec:
        return resolve(spec)

    def layout(self, spec: ActorCriticSpec) -> Layout:
        return Design(spec).layout

    def model(self, spec: ActorCriticSpec, *, fixed: bool) -> "Backend":
        from cognimat.golden.actor_critic import SparseModel
        from cognimat.golden.textbook import TextbookModel

        if spec.traces.store == "dense" and not fixed:
            return TextbookModel(Design(spec))
        return SparseModel(_sparse_design(spec), fixed=fixed)

    def datapath(self, spec: ActorCriticSpec, layout: Layout) -> "Block":
        from cognimat.hdl.actor_critic import ActorCritic

        design = _sparse_design(spec)
        design.layout = layout
        return ActorCritic(design)

    def agent(self, spec: ActorCriticSpec, cog: "Backend") -> "ActorCriticAgent":
        from cognimat.actor_critic.agent import ActorCriticAgent

        return ActorCriticAgent(spec, cog)

    def has_task(self, spec: ActorCriticSpec) -> bool:
        return spec.task.gym is not None

    @contextmanager
    def session(self, spec: ActorCriticSpec, cog: "Backend") -> Iterator["Session"]:
        from cognimat.tasks import environment
        from cognimat.tasks.session import GymSession, TwinSession
        from cognimat.tasks.twins import TWINS

        if spec.task.gym in TWINS and not spec.task.options:
            yield TwinSession(cog, TWINS[spec.task.gym], spec.seed)
        else:
            with environment.opened(spec.task, spec.file) as env:
                yield GymSession(cog, env, spec.task, spec.seed)

    def steps(self, spec: ActorCriticSpec) -> int:
        return spec.task.steps

    def score(self, spec: ActorCriticSpec, state: State, *, fixed: bool) -> float:
        from cognimat.tasks import environment

        model = self.model(spec, fixed=fixed)
        model.write(state)
        model.switch(learn=False, explore=spec.score.policy == "sampled")
        with environment.opened(spec.task, spec.file) as env, environment.guarded(spec.task):
            return environment.score(env, self.agent(spec, model).reset, spec.score)

    def baseline(self, spec: ActorCriticSpec) -> float:
        from cognimat.tasks import environment

        with environment.opened(spec.task, spec.file) as env, environment.guarded(spec.task):
            env.action_space.seed(0)
            return environment.score(env, lambda _: env.action_space.sample(), spec.score)

    def stimulus(self, spec: ActorCriticSpec, length: int) -> Iterator["Stretch"]:
        from cognimat.actor_critic.stimulus import stimulus

        return stimulus(self.layout(spec), spec.seed, length)

    def textbook(self, spec: ActorCriticSpec) -> ActorCriticSpec | None:
        return spec.changed({"traces.store": "dense", "traces.slots": 1})

    def advice(self, table: StateTable, state: State) -> list[str]:
        samples = int(state["samples"])
        return [
            f"{problem.capitalize()} {int(state[name]):,} times in {samples:,} samples; {remedy}."
            for name, (share, problem, remedy) in _ADVICE.items()
            if int(state[name]) > share * samples
        ]

    def facts(self, spec: ActorCriticSpec) -> dict[str, str]:
        design, features, traces = Design(spec), spec.features, spec.traces
        hashed = ", hashed" if design.tiling.largest_grid > features.bank_size else ""
        return {
            "Task": spec.task.gym or "declared in the spec",
            "Features": f"{features.encoder}: {features.tilings} × {features.bank_size:,}{hashed}",
            "Actor": f"{design.units} Bernoulli unit(s), decoded as a {spec.actor.decoder}",
            "Traces": f"the last {traces.length} steps, applied {traces.delay} steps late",
        }


def _sparse_design(spec: ActorCriticSpec) -> Design:
    if spec.traces.store == "dense":
        raise InputError(
            '"dense" runs on the float back end only; use "sparse"', key="traces.store"
        )
    return Design(spec)
