"""A net in the report: its synapses, and each neuron's P, S and activity class over time."""

from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cognimat.kinds import Kind
from cognimat.report.graphs import draw_graph
from cognimat.report.plates import Plate, plate
from cognimat.spec.dynamic_net.design import NetDesign
from cognimat.spec.neuron import ACTIVATIONS, ACTIVITIES
from cognimat.spec.state import State, within
from cognimat.spec.synapses import signal_names

#: A picture of more neurons than this would show nothing.
SHOWN = 10
_STEPS, _POINTS = 3000, 500
_CLASSES = ("#f3f4f6", "#1e3a8a", "#60a5fa", "#d1d5db", "#fb923c", "#9a3412")


def net_figures(
    kind: Kind[Any], spec: Any, state: State, design: NetDesign, path: str = ""
) -> list[Plate]:
    shown = min(SHOWN, design.topology.neurons)
    some = f" Only the first {SHOWN} are shown." * (shown < design.topology.neurons)
    model, rows = kind.model(spec, fixed=True), []
    model.write(state)
    model.switch(learn=False, explore=False)
    steps = min(_STEPS, spec.score.step_cap)
    stride = -(-steps // _POINTS)
    with kind.session(spec, model) as session:
        for step in range(stride, steps + 1, stride):
            session.advance(stride)
            now, table = within(model.read(), path), design.layout.state
            names = ("neuron.potential", "neuron.state", "neuron.activity")
            columns = (table[name].reals(now[name])[:shown].tolist() for name in names)
            rows += [[step, j, *values] for j, values in enumerate(zip(*columns, strict=True))]
    return [_graph(design, within(state, path), shown, some), _history(rows, shown, some)]


def _graph(design: NetDesign, state: State, shown: int, some: str) -> Plate:
    topology = design.topology
    names, weights = signal_names(topology.inputs, topology.neurons), state["synapse.weight"]
    weights = design.layout.state["synapse.weight"].reals(weights).tolist()
    neurons = names[topology.inputs :]
    synapses = [
        (names[source], neurons[target], weight)
        for source, target, weight in zip(topology.sources, topology.targets, weights, strict=True)
    ]

    def draw(figure: Figure) -> None:
        inputs = names[: min(SHOWN, topology.inputs)]
        places = {
            n: (-2.6, (len(inputs) - 1 - 2 * i) / max(2, len(inputs) - 1))
            for i, n in enumerate(inputs)
        }
        turns = 2 * np.pi * np.arange(shown) / shown
        places |= dict(zip(neurons, zip(np.cos(turns), np.sin(turns), strict=True), strict=False))
        visible = {(a, b): w for a, b, w in synapses if w and a in places and b in places}
        functions = (ACTIVATIONS[code] for code in state["neuron.activation"])
        labels = {n: n for n in inputs} | {
            n: f"{n}\n{f}" for n, f in zip(neurons[:shown], functions, strict=False)
        }
        fills = ["#f3f4f6"] * len(inputs) + [
            "#fde68a" if j < design.outputs else "white" for j in range(shown)
        ]
        axes = figure.subplots()
        draw_graph(axes, places, visible, labels=labels, node_size=1100, node_color=fills)
        axes.set(xlim=(-3.1, 1.5), ylim=(-1.4, 1.6))

    caption = (
        "The net. Red synapses are positive and blue ones negative, and a neuron's rim is its "
        "synapse to itself. Yellow neurons are outputs."
    )
    return plate("net", caption + some, [("source", "target", "weight"), *synapses], draw, 3.2)


def _history(rows: list[list[Any]], shown: int, some: str) -> Plate:
    steps, _, potential, state, activity = np.array(rows).reshape(-1, shown, 5).transpose(2, 1, 0)

    def draw(figure: Figure) -> None:
        above, middle, below = figure.subplots(3, sharex=True)
        for axes, values, label in ((above, potential, "P"), (middle, state, "S")):
            drawn = axes.plot(steps[0], values.T, linewidth=0.8)
            axes.set(ylabel=label)
        names = [f"n{j}" for j in range(shown)]
        above.legend(
            drawn,
            names,
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=5,
            columnspacing=1,
            handlelength=1,
        )
        below.imshow(
            activity,
            ListedColormap(_CLASSES),
            aspect="auto",
            interpolation="none",
            vmin=-0.5,
            vmax=len(_CLASSES) - 0.5,
            extent=(0, steps[0, -1], shown - 0.5, -0.5),
        )
        below.set_yticks(range(shown), names)
        below.set(xlabel="steps")
        keys = [Patch(color=_CLASSES[n], label=ACTIVITIES[n]) for n in (1, 2, 0, 5, 4, 3)]
        figure.legend(handles=keys, loc="outside lower center", ncols=2)

    table = [
        ["step", "neuron", "P", "S", "class"],
        *([*row[:4], ACTIVITIES[row[4]]] for row in rows),
    ]
    caption = "Each neuron's P, S and activity class on the task, in the fixed model."
    return plate("neurons", caption + some, table, draw, 4.6 + 0.15 * shown)
