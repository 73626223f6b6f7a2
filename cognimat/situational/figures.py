"""The rules in the report: the control surface, coverage, and error against their number."""

import math
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cognimat.golden.jit import Numbers
from cognimat.golden.situational import SituationalModel
from cognimat.report.plates import Plate, plate
from cognimat.situational import scoring
from cognimat.situational.session import run_codes, samples_of, session_for
from cognimat.situational.tables import rule_rows, situations_in
from cognimat.spec.situational.design import STORE, RulesDesign
from cognimat.spec.situational.schema import MAX_RECEPTORS, SituationalSpec
from cognimat.spec.state import State

_PIXELS, _POINTS, _EPISODES = 64, 12, 4
_COVERAGE = {"answered": "#dbeafe", "beyond the edge": "#fcd34d", "miss": "#b91c1c"}
_OURS, _THEIRS = "#c2410c", "#1d4ed8"


def figures(spec: SituationalSpec, state: State) -> list[Plate]:
    model = SituationalModel(RulesDesign(spec), fixed=True)
    model.write(state)
    view = _Slice(spec, model)
    plates = [view.surface(), view.coverage(rule_rows(spec, state)), _errors(spec, state)]
    return plates + ([_episodes(spec, model)] if spec.task.plant else [])


class _Slice:
    """The answers over the first two inputs, with the others in the middle of their ranges."""

    def __init__(self, spec: SituationalSpec, model: SituationalModel) -> None:
        self._spec, self._model, inputs = spec, model, spec.task.inputs
        low, high = np.array([inputs.low, inputs.high])
        self._names, self._ends = inputs.columns[:2], np.array([low, high]).T[:2].ravel()
        self._pixels = _PIXELS if len(low) > 1 else 16 * _PIXELS
        axes = np.linspace(low, high, self._pixels).T[:2]
        self._points = np.zeros((self._pixels ** len(axes), 1)) + (low + high) / 2
        self._points[:, :2] = np.stack(np.meshgrid(*axes), -1).reshape(-1, len(axes))
        self._points = np.where(inputs.discrete, np.rint(self._points), self._points)
        self._answers = scoring.answers(model, self._points)
        self._others = " The other inputs are in the middle of their ranges." * (len(low) > 2)

    def _image(self, axes: Any, values: Numbers, colours: Any, **limits: float) -> Any:
        extent = (*self._ends, 0, 1)[:4]
        axes.set(**dict(zip(("xlabel", "ylabel"), self._names, strict=False)))
        axes.yaxis.set_visible(len(self._names) > 1)
        pixels, options = values.reshape(-1, self._pixels), {"aspect": "auto", "origin": "lower"}
        return axes.imshow(
            pixels, colours, extent=extent, interpolation="none", **options, **limits
        )

    def surface(self) -> Plate:
        names, missed = self._spec.task.decisions.columns[:4], self._answers["miss"]
        decisions = np.where(missed.reshape(len(missed), -1), np.nan, self._answers["decision"])

        def draw(figure: Figure) -> None:
            panels = figure.subplots(len(names), squeeze=False).ravel()
            for axes, name, values in zip(panels, names, decisions.T, strict=False):
                if len(self._names) > 1:
                    figure.colorbar(self._image(axes, values, "viridis"), label=name)
                else:
                    axes.plot(self._points[:, 0], values, color=_OURS)
                    axes.set(xlabel=self._names[0], ylabel=name)

        headings = [*self._spec.task.inputs.columns, *self._spec.task.decisions.columns]
        rows = [headings, *np.hstack([self._points, decisions]).tolist()]
        caption = "The control surface of the fixed model. It is blank where no rule fires."
        return plate("surface", caption + self._others, rows, draw, 0.4 + 2.6 * len(names))

    def coverage(self, rows: list[list[Any]]) -> Plate:
        def classes(answers: dict[str, Numbers]) -> Numbers:
            missed = answers["miss"].reshape(len(answers["edge"]), -1).any(1)
            return np.where(missed, 2, answers["edge"]).astype(int)

        inputs, field = self._spec.task.inputs, RulesDesign(self._spec).situation
        places = np.asarray(field.origin) + field.lsb * situations_in(self._model.read())
        anywhere = classes(scoring.answers(self._model, scoring.drawn(self._spec)))

        def draw(figure: Figure) -> None:
            axes, colours = figure.subplots(), ListedColormap(list(_COVERAGE.values()))
            self._image(axes, classes(self._answers), colours, vmin=-0.5, vmax=2.5)
            up = places[:, 1] if len(inputs.columns) > 1 else np.full(len(places), 0.5)
            axes.scatter(places[:, 0], up, s=5, color="#1f2937", linewidth=0, clip_on=False)
            keys = [Patch(color=colour, label=name) for name, colour in _COVERAGE.items()]
            figure.legend(handles=keys, loc="outside upper center", ncols=3)

        caption = (
            f"Coverage, with a dot for each of the {len(places):,} rules; the CSV lists them. Of "
            f"{len(anywhere):,} random situations, {np.mean(anywhere == 2):.1%} miss and "
            f"{np.mean(anywhere == 1):.1%} more are beyond the edge."
        )
        return plate("rules", caption + self._others, rows, draw, 3.2)


def _errors(spec: SituationalSpec, state: State) -> Plate:
    """The rules enter an empty cog in their order, so the teacher is asked only for the grids."""
    design, situations = RulesDesign(spec), situations_in(state)
    decisions = np.where(state.get("rule.serves", 1), state["rule.decision"], np.nan)
    lessons = samples_of(design, situations, decisions[: len(situations)], STORE)
    counts = set(np.geomspace(1, max(1, len(lessons)), _POINTS).round().astype(int).tolist())
    if spec.task.plan == "refine":  # while a slice of the grid is being taught, it has holes
        firsts = [np.sort(np.unique(column, return_index=True)[1]) for column in situations.T]
        sizes = (math.prod(int(f.searchsorted(n)) for f in firsts) for n in range(len(lessons)))
        whole = [n for n, size in enumerate(sizes) if n == size >= 2**design.inputs]
        counts = {*whole[:: 1 + len(whole) // 64], len(lessons)} if len(whole) > 3 else counts
    model, rows = SituationalModel(design, fixed=True), []
    for count in sorted(counts):
        run_codes(model, lessons[model.rules.used[0] : count])
        rows.append(["as taught", count, scoring.error(spec, model)])
    if not spec.task.csv and spec.task.plan != "grid":
        for shift in range(5):
            if (most := design.capacity >> shift) >= 2**design.inputs:
                model = uniform_grid(spec, most)
                rows.append(["uniform grid", int(model.rules.used[0]), scoring.error(spec, model)])

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for name, colour in (("as taught", _OURS), ("uniform grid", _THEIRS)):
            if points := [row[1:] for row in rows if row[0] == name]:
                axes.plot(*np.transpose(points), "o-", color=colour, label=name, markersize=3)
        axes.set(xlabel="rules", ylabel="error, as a share of the range", ylim=0)
        axes.legend()

    where = "on the table's own rows" if spec.task.csv else "over the whole range of the inputs"
    caption = f"The root-mean-square error against the teacher, {where}."
    return plate("errors", caption, [["plan", "rules", "error"], *rows], draw)


def uniform_grid(spec: SituationalSpec, rules: int) -> SituationalModel:
    """Multilinear interpolation on the most even grid of at most so many points."""
    neural = {
        "form": "neural",
        "capacity": rules,
        "receptors": min(rules, MAX_RECEPTORS),
        "threshold": 0.0,
    }
    kept = spec.rules.model_dump(include={"tolerance", "fallback"})
    keys = neural | kept | {"resolution": [0.0] * len(spec.task.inputs.columns)}
    spec = spec.changed({"task.plan": "grid", "rules": keys})
    model = SituationalModel(RulesDesign(spec), fixed=True)
    session_for(spec, model).advance(rules)
    return model


def _episodes(spec: SituationalSpec, model: SituationalModel) -> Plate:
    (costs, ours), (best, theirs, seconds) = (
        scoring.controlled(spec, model),
        scoring.optimised(spec),
    )
    names = [*spec.task.inputs.columns, *spec.task.decisions.columns]
    runs = {"optimiser": theirs[:, :_EPISODES], "rules": ours[:, :_EPISODES]}

    def draw(figure: Figure) -> None:
        for n, axes in enumerate(figure.subplots(len(names), sharex=True)):
            styles = (
                {"color": _THEIRS, "linewidth": 2.5, "alpha": 0.3},
                {"color": _OURS, "linewidth": 0.8},
            )
            lines = [
                axes.plot(points[..., n], **style)[0]
                for points, style in zip(runs.values(), styles, strict=True)
            ]
            axes.set(ylabel=names[n])
        axes.set(xlabel="steps")
        figure.legend(lines, runs, loc="outside upper center", ncols=2)

    rows: list[list[Any]] = [["controller", "step", "episode", *names]]
    for name, points in runs.items():
        rows += [[name, *at, *points[at].tolist()] for at in np.ndindex(points.shape[:2])]
    caption = (
        f"The closed loop. Over {len(costs)} starts that were not taught, the rules cost "
        f"{costs.mean():.5g} and the optimiser {best.mean():.5g} "
        f"({costs.mean() / best.mean() - 1:+.2%}), which takes {seconds * 1e6:.3g} µs to answer."
    )
    return plate("episodes", caption, rows, draw, 4.2)
