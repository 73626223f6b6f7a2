"""The dynamic net's row in the table of kinds. Heavy libraries load when they are needed."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from importlib import resources
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from cognimat.dynamic_net.advice import net_advice
from cognimat.dynamic_net.resolve import design_of, resolve
from cognimat.dynamic_net.resolve_net import DEFAULTS
from cognimat.kinds import PER_STEP, RETURN, SCORE, Kind
from cognimat.spec.dynamic_net.design import FORMAT_KEYS
from cognimat.spec.dynamic_net.schema import DynamicNetSpec
from cognimat.spec.state import Layout, State

if TYPE_CHECKING:
    from cognimat.agent import Agent
    from cognimat.golden.cog import Backend
    from cognimat.hdl.block import Block
    from cognimat.report.plates import Plate
    from cognimat.search.evolution import Genome
    from cognimat.sim.lockstep import Stretch
    from cognimat.tasks.session import Session


class DynamicNetKind(Kind[DynamicNetSpec]):
    schema = DynamicNetSpec
    starter = resources.files(__package__).joinpath("starter.toml").read_text("utf-8")
    tunable = tuple(f"net.{key}" for key in ("weights", "activation", "k4", "p_max", *FORMAT_KEYS))
    found = tuple(f"net.{key}" for key in ("neurons", "sources", "weights", *DEFAULTS))
    weights = ("numbers.weight",)
    remedies = MappingProxyType(
        {
            "logic": "lower hardware.lanes, or give the net fewer inputs and outputs",
            "ram": "lower hardware.lanes, or list fewer net.sources",
            "dsp": "lower hardware.lanes, or keep the formats in [numbers] to 16 bits",
            "timing": "lower hardware.clock_mhz, hardware.target_mhz or hardware.lanes",
        }
    )

    def resolve(self, spec: DynamicNetSpec) -> DynamicNetSpec:
        return resolve(spec)

    def layout(self, spec: DynamicNetSpec) -> Layout:
        return design_of(spec).layout

    def model(self, spec: DynamicNetSpec, *, fixed: bool) -> "Backend":
        from cognimat.golden.dynamic_net import NetModel

        return NetModel(design_of(spec), fixed=fixed)

    def datapath(self, spec: DynamicNetSpec, layout: Layout) -> "Block":
        from cognimat.hdl.dynamic_net import DynamicNet
        from cognimat.hdl.stages import is_deep

        design = design_of(spec)
        design.bind(layout.state)
        return DynamicNet(design, deep=is_deep(spec.hardware))

    def agent(self, spec: DynamicNetSpec, cog: "Backend") -> "Agent":
        from cognimat.dynamic_net.agent import NetAgent

        return NetAgent(spec, cog)

    def has_task(self, spec: DynamicNetSpec) -> bool:
        return spec.task.source is not None

    def session(self, spec: DynamicNetSpec, cog: "Backend") -> AbstractContextManager["Session"]:
        from cognimat.dynamic_net import tasks

        return tasks.session(spec, cog)

    def score(
        self, spec: DynamicNetSpec, state: State, *, fixed: bool, quick: bool = False
    ) -> float:
        from cognimat.dynamic_net import tasks

        return tasks.score(spec, self.holding(spec, state, fixed=fixed), quick=quick)

    def has_twin(self, spec: DynamicNetSpec) -> bool:
        from cognimat.tasks.episodes import Episodes

        return Episodes(spec.task, spec.file).has_twin(spec.score)

    def baseline(self, spec: DynamicNetSpec) -> float:
        from cognimat.dynamic_net import tasks

        return tasks.score(spec, self.model(spec, fixed=True), at_random=True)

    def genome(self, spec: DynamicNetSpec, *, fixed: bool) -> AbstractContextManager["Genome"]:
        from cognimat.dynamic_net.genome import net_genome

        return net_genome(spec, fixed=fixed)

    def fitness(
        self, spec: DynamicNetSpec, model: "Backend"
    ) -> AbstractContextManager[Callable[[], tuple[float, int]]]:
        from cognimat.dynamic_net import tasks

        return tasks.fitness(spec, model)

    def refitted(self, spec: DynamicNetSpec) -> DynamicNetSpec:
        def held(values: list[float], key: str) -> list[float]:
            least = getattr(spec.numbers, key).step / 2
            return [value if abs(value) > least else 0.0 for value in values]

        keys: dict[str, Any] = {
            f"net.{name}": held(getattr(spec.net, name), key) for name, key in FORMAT_KEYS.items()
        }
        if spec.net.weights:
            keys["net.weights"] = [held(row, "weight") for row in spec.net.weights]
        return spec if spec.evolve.evaluations else spec.changed(keys)

    def stimulus(self, spec: DynamicNetSpec, length: int) -> Iterator["Stretch"]:
        from cognimat.dynamic_net.stimulus import stimulus

        return stimulus(self.layout(spec), spec.seed, length)

    def advice_for(self, spec: DynamicNetSpec, state: State) -> list[str]:
        idle = "Every weight is 0. Run `cognimat evolve`, and then use the spec that it writes."
        return net_advice(state) if state["synapse.weight"].any() else [idle]

    def task_facts(self, spec: DynamicNetSpec) -> dict[str, Any]:
        from cognimat.tasks.log import read_log

        if not spec.task.csv:
            return {}
        log = read_log(spec.task, spec.file, ())
        return {"rows": len(log.inputs), "gaps": log.gaps}

    def curve_of(self, spec: DynamicNetSpec) -> str:
        if spec.task.csv:
            return SCORE
        return PER_STEP if spec.score.per_step else RETURN

    def facts(self, spec: DynamicNetSpec) -> dict[str, str]:
        task, net, design = spec.task, spec.net, design_of(spec)
        functions = ", ".join(f"{count} {name}" for name, count in Counter(net.activation).items())
        return {
            "Task": getattr(task, task.source) if task.source else "declared in the spec",
            "Neurons": f"{net.neurons} {net.neuron}: {functions}",
            "Synapses": f"{len(design.topology.sources):,}, on {design.lanes} lane(s)",
        }

    def figures(self, spec: DynamicNetSpec, state: State) -> list["Plate"]:
        from cognimat.dynamic_net.figures import net_figures

        return net_figures(self, spec, state, design_of(spec))
