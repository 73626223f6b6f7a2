"""An ensemble net in the report: its ensembles, attention over time, and recall against load."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cognimat.ensemble_net import tasks
from cognimat.ensemble_net.measures import Measures
from cognimat.ensemble_net.patterns import cues_for, patterns_of
from cognimat.golden.ensemble_net import EnsembleModel
from cognimat.report.plates import Plate, plate
from cognimat.spec.ensemble_net.design import NONE, EnsembleDesign
from cognimat.spec.ensemble_net.schema import MAX_PATTERNS, EnsembleNetSpec
from cognimat.spec.state import State

_CUES, _STAGES = 5, 8
#: Random patterns go on to so many times the net's capacity, to show what a full net does.
_OVERLOAD = 2


def ensemble_figures(spec: EnsembleNetSpec, state: State) -> list[Plate]:
    design = EnsembleDesign(spec)
    return [_ensembles(design, state), _attention(spec, design, state), _load(spec, design)]


def _ensembles(design: EnsembleDesign, state: State) -> Plate:
    measures = Measures(design, state)
    columns = {name: j for j, name in enumerate(measures.graph)}
    links = list(measures.graph.edges(data=True))
    width = max([design.atoms, *(columns[atom] + 1 for _, atom, _ in links)])
    matrix = np.zeros((design.neurons, width), np.float32)
    for determinant, atom, link in links:
        sign = -1 if link["inverts"] else 1
        matrix[columns[determinant] - design.atoms, columns[atom]] = sign * link["conductance"]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        image = axes.imshow(matrix, "RdBu_r", aspect="auto", interpolation="none", vmin=-1, vmax=1)
        for end in np.cumsum(list(design.fields.values())):
            axes.axvline(end - 0.5, color="#6b7280", linewidth=0.6)
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel=f"atom ({', '.join(design.fields)})", ylabel="determinant")
        figure.colorbar(image, label="conductance")

    found = measures.ensembles
    rows = [
        ("determinant", "level", "volume", "integrity", "excitability", "type", "atoms"),
        *(
            (
                *(e.determinant, measures.level(e.determinant), e.volume, e.integrity),
                *(e.excitability, " ".join(e.type), " ".join(e.atoms)),
            )
            for e in found
        ),
    ]
    caption = (
        f"The net's {len(found):,} ensembles, one to a row. Its depth is {measures.depth}. Blue "
        "links invert. The CSV has each ensemble's measures."
    )
    return plate("ensembles", caption, rows, draw, 3.6)


def _attention(spec: EnsembleNetSpec, design: EnsembleDesign, state: State) -> Plate:
    model, ticks = EnsembleModel(design, fixed=True), spec.constants.ticks
    model.write(state)
    model.switch(learn=False)
    cues = cues_for(spec, patterns_of(spec)[-_CUES:], np.random.default_rng(spec.score.seed))
    samples = tasks.samples_of(model, cues, ticks, range(len(cues) * ticks), teach=False)
    results = model.decode(model.run(samples))
    recalled = np.count_nonzero(results[:, : design.atoms], axis=1)
    active, excitation = results[:, design.atoms].astype(int), results[:, design.atoms + 1]

    def draw(figure: Figure) -> None:
        panels = figure.subplots(3, sharex=True)
        attended = np.where(active == NONE, np.nan, active)
        for axes, values, label, style in zip(
            panels,
            (attended, excitation, recalled),
            ("active neuron", "its Y", "atoms recalled"),
            ("_", "-", "-"),
            strict=True,
        ):
            axes.plot(values, style, drawstyle="steps-mid", linewidth=1)
            axes.set(ylabel=label)
            for start in range(0, len(results), ticks):
                axes.axvline(start - 0.5, color="#d1d5db", linewidth=0.6)
        for axes in panels[::2]:
            axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        panels[-1].set(xlabel="ticks")

    columns = (range(len(results)), active.tolist(), excitation.tolist(), recalled.tolist())
    rows = [("tick", "active", "Y", "recalled"), *zip(*columns, strict=True)]
    caption = (
        f"Attention during cues for the last {len(cues)} patterns, in the fixed model. It picks a "
        "determinant at once, and charges it until it fires and lights its atoms."
    )
    return plate("attention", caption, rows, draw, 4.0)


def _load(spec: EnsembleNetSpec, design: EnsembleDesign) -> Plate:
    if spec.task.patterns:
        count = min(max(spec.task.patterns, _OVERLOAD * design.neurons), MAX_PATTERNS)
        spec = spec.changed({"task.patterns": count})
    model = EnsembleModel(design, fixed=True)
    curve = list(tasks.life(spec, model, patterns_of(spec), _STAGES, spec.score.seed))
    shown, shares = np.array(curve).T

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        ideal = np.minimum(design.neurons / shown, 1)
        axes.plot(shown, shares, "o-", label="the net")
        axes.plot(shown, ideal, "--", color="#6b7280", label="one pattern for each neuron")
        axes.set(xlabel="patterns shown", ylabel="recalled exactly", ylim=(0, 1.05), xlim=(0, None))
        axes.legend(loc="lower left")

    caption = (
        f"Recall against load, in the fixed model: the share of all the patterns so far that "
        f"{spec.task.cue:.0%} of their inputs bring back."
    )
    return plate("load", caption, [("patterns", "recalled"), *curve], draw)
