"""A map in the report: its drawing, its centrality, its scenarios and its residuals over time."""

import itertools
import logging
import textwrap
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.figure import Figure

from cognimat.cognitive_map.findings import ending, findings
from cognimat.cognitive_map.resolve import resolved
from cognimat.cognitive_map.structure import centrality, map_of
from cognimat.cognitive_map.study import Study
from cognimat.errors import InputError
from cognimat.golden.cognitive_map import MapModel
from cognimat.report.graphs import draw_graph
from cognimat.report.plates import Plate, plate
from cognimat.report.tables import printable, table_of
from cognimat.spec.cognitive_map.design import MapDesign
from cognimat.spec.cognitive_map.drawing import Map
from cognimat.spec.cognitive_map.schema import MapNumbers, MapSpec
from cognimat.tasks import measurements

log = logging.getLogger(__name__)

#: A picture of more than this would show nothing.
CONCEPTS, SCENARIOS, RESIDUALS = 14, 6, 4
_POINTS = 1000
_WARM, _COLD, _GREY = "#c2410c", "#1d4ed8", "#6b7280"


def map_figures(spec: MapSpec) -> list[Plate]:
    drawn, ideal = map_of(spec), Study(spec)
    ranked, roster = centrality(drawn), ideal.roster
    fixed = Study(spec, "fixed")
    try:
        found = findings(ideal, fixed, itertools.islice(ideal.scenarios(), SCENARIOS))
    except InputError as error:  # the rest of the run is sound, and took long
        log.warning("The report shows no scenario: %s.", error)
        found = findings(ideal, fixed, [])
    measured = {roster.names[j] for j in roster.measured}
    plates = [_drawing(drawn, [row["name"] for row in ranked], measured), _centrality(ranked)]
    plates += [_changes(n, each, roster.ranges) for n, each in enumerate(found["scenarios"], 1)]
    if not found["scenarios"]:
        plates.append(_baseline(found["baseline"], roster.ranges))
    return plates + (
        [_residuals(spec, ideal.design)] if spec.task.source and roster.watched else []
    )


def _label(name: str, width: int = 22) -> str:
    return "\n".join(textwrap.wrap(printable(name), width, max_lines=2, placeholder="…"))


def _some(count: int, which: str) -> str:
    return f" Only the {CONCEPTS} {which} of {count:,} concepts are shown." * (count > CONCEPTS)


def _drawing(drawn: Map, ranked: list[str], measured: set[str]) -> Plate:
    shown = ranked[:CONCEPTS]
    edges = {e: w for e, w in drawn.edges.items() if abs(w) > 0 and e[0] in shown and e[1] in shown}

    def draw(figure: Figure) -> None:
        places = {n: drawn.notes.get(n, {}).get("place") for n in drawn.names if n in shown}
        axes = figure.subplots()
        draw_graph(
            axes,
            nx.circular_layout(places) if None in places.values() else places,
            edges,
            labels={name: _label(name, 12) for name in places},
            node_size=min(2600, 16000 // len(places)),
            node_color=["#fde68a" if name in measured else "#f3f4f6" for name in places],
        )
        axes.margins(0.12)

    caption = (
        "The map. Red edges are positive and blue ones negative, and a concept's rim is its edge "
        "to itself. Yellow concepts are measured."
    )
    rows = [["source", "target", "weight"], *drawn.keys()["edges"]]
    return plate("map", caption + _some(len(ranked), "most central"), rows, draw, 4.4)


def _bars(figure: Figure, rows: list[dict[str, Any]], label: str) -> Any:
    axes = figure.subplots()
    axes.set_yticks(range(len(rows)), [_label(row["name"]) for row in rows])
    axes.set(xlabel=label, ylim=(len(rows) - 0.5, -0.5))
    axes.locator_params(axis="x", nbins=5)
    return axes


def _height(count: int) -> float:
    return 1 + 0.33 * min(count, CONCEPTS)


def _centrality(ranked: list[dict[str, Any]]) -> Plate:
    def draw(figure: Figure) -> None:
        rows = ranked[:CONCEPTS]
        axes, inward = (
            _bars(figure, rows, "sum of the weights' sizes"),
            [r["indegree"] for r in rows],
        )
        axes.barh(range(len(rows)), inward, 0.6, color=_COLD, label="in")
        axes.barh(
            range(len(rows)), [r["outdegree"] for r in rows], 0.6, inward, color=_WARM, label="out"
        )
        figure.legend(loc="outside upper center", ncols=2)

    caption = "Centrality." + _some(len(ranked), "most central")
    return plate("centrality", caption, table_of(ranked), draw, _height(len(ranked)))


def _spans(figure: Figure, rows: list[dict[str, Any]], shares: Any, label: str) -> None:
    least, expected, most = 100 * shares.T
    axes, errors = _bars(figure, rows, label), [expected - least, most - expected]
    colours = [_WARM if share > 0 else _COLD for share in expected]
    axes.barh(range(len(rows)), expected, 0.6, color=colours, xerr=errors, capsize=3)
    axes.axvline(0, color=_GREY, linewidth=0.8)


def _three(finding: dict[str, Any]) -> Any:
    return np.array(
        [[row[n] for n in ("least", "expected", "most")] for row in finding["concepts"]]
    )


def _changes(number: int, finding: dict[str, Any], ranges: Any) -> Plate:
    rows = finding["concepts"]
    baseline = np.array([[row["baseline"]] for row in rows])
    shares = (_three(finding) - baseline) / np.diff(ranges)
    order = np.argsort(-np.abs(shares).max(axis=1), kind="stable")[:CONCEPTS]

    def draw(figure: Figure) -> None:
        _spans(figure, [rows[j] for j in order], shares[order], "change, in % of the range")

    caption = (
        f"The scenario “{finding['name']}” against the baseline, with the least and the most: "
        f"{ending(finding)}.{_some(len(rows), 'most changed')}"
    )
    return plate(f"scenario-{number}", caption, table_of(rows), draw, _height(len(rows)))


def _baseline(finding: dict[str, Any], ranges: Any) -> Plate:
    rows, shares = finding["concepts"], (_three(finding) - ranges[:, :1]) / np.diff(ranges)

    def draw(figure: Figure) -> None:
        _spans(figure, rows[:CONCEPTS], shares[:CONCEPTS], "value, in % of the range")

    caption = f"The baseline: {ending(finding)}.{_some(len(rows), 'first')}"
    return plate("baseline", caption, table_of(rows), draw, _height(len(rows)))


def _residuals(spec: MapSpec, design: MapDesign) -> Plate:
    roster, fitted = design.roster, spec.graph.fitted
    rows, maps = measurements.whole_log(spec, roster), {"as drawn": (design, 0)}
    start = measurements.first_row(spec, len(rows))
    if fitted:
        unfitted = {"weights": fitted.drawn, "offsets": [0.0] * len(roster.names)}
        drawn = {"graph": spec.graph.model_copy(update=unfitted), "numbers": MapNumbers()}
        maps = {"as drawn": (MapDesign(resolved(spec.model_copy(update=drawn))), 0)}
        maps["fitted"] = design, start
    stride, curves = -(-len(rows) // _POINTS), {}
    for name, (each, first) in maps.items():
        sizes = np.abs(
            measurements.run_on(MapModel(each, fixed=True), roster, rows[first:])["residual"]
        )
        at = np.arange(0, len(sizes), stride)
        curves[name] = first + at, np.maximum.reduceat(sizes, at)
    tolerances = np.array([roster.tolerance(j) for j in roster.watched])
    worst = np.argsort(-curves["as drawn"][1].max(axis=0) / tolerances, kind="stable")[:RESIDUALS]

    def draw(figure: Figure) -> None:
        panels = figure.subplots(len(worst), sharex=True, squeeze=False)[:, 0]
        for axes, k in zip(panels, worst, strict=True):
            for (name, (at, sizes)), colour in zip(curves.items(), (_WARM, _COLD), strict=False):
                axes.plot(at, sizes[:, k], color=colour, linewidth=0.7, label=name)
            axes.axhline(tolerances[k], color="black", linestyle="--", linewidth=0.9, label="alarm")
            axes.axvspan(
                start + measurements.held_out(len(rows) - start), len(rows), color="#f3f4f6"
            )
            axes.set(ylabel=_label(roster.names[roster.watched[k]], 14), xlim=(0, len(rows)))
        panels[-1].set(xlabel="row of the log")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)

    table: list[list[Any]] = [["row", "map", *(roster.names[j] for j in roster.watched)]]
    for name, (at, sizes) in curves.items():
        table += [[row, name, *each] for row, each in zip(at.tolist(), sizes.tolist(), strict=True)]
    caption = "The size of each residual, in its concept's units. The shaded rows are held out."
    caption += f" Each point is the largest of {stride} rows." * (stride > 1)
    caption += f" Only the {RESIDUALS} largest are shown." * (len(tolerances) > RESIDUALS)
    return plate("residuals", caption, table, draw, 1 + 1.3 * len(worst))
