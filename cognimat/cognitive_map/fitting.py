"""Reconstruction: a map's weights from a log, with the signs and zeros that its experts fixed."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize
from threadpoolctl import threadpool_limits

from cognimat.cognitive_map.resolve import bias_reach, resolved
from cognimat.errors import InputError, blame
from cognimat.golden.cognitive_map import MapModel
from cognimat.golden.jit import Numbers
from cognimat.spec.cognitive_map.design import MapDesign
from cognimat.spec.cognitive_map.schema import Fitted, MapSpec
from cognimat.spec.schema import Spec
from cognimat.tasks import measurements
from cognimat.tasks.log import FEWEST_ROWS
from cognimat.tasks.reconstruction import Misfit

log = logging.getLogger(__name__)

#: Rows times concepts. The course of every concept is kept for the way back.
MAX_COURSE = 1 << 26
#: The spring is this much stiffer around a concept that is not measured. The log cannot tell its
#: scale, so it would otherwise shrink or swell for a trifling gain, and lose its meaning.
UNSEEN = 100


def obstacle(spec: MapSpec, design: MapDesign) -> InputError | None:
    """Why the map cannot be fitted, if it cannot."""
    if not spec.task.source:
        return InputError("names no log to fit the map to; give it `csv`", key="task")
    if not design.roster.watched:
        return InputError("measures only drivers; log a concept that has a cause", key="task")
    if design.rule.transfer in ("step", "sign"):
        return InputError("has no slope to follow; fit with another", key="map.activation")
    if not spec.fit.iterations:
        return InputError("is 0, so the map is taken as it is; raise it", key="fit.iterations")
    return None


def fit(
    spec: Spec, advance: Callable[[int], None] = lambda _: None
) -> tuple[MapSpec, dict[str, Any]]:
    """The fitted spec, and what `cognimat fit --json` prints of it."""
    before = resolved(spec)
    with blame(before.file):
        design = MapDesign(before)
        if problem := obstacle(before, design):
            raise problem
        rows = measurements.whole_log(before, design.roster)
        start, alarm = _start(before, design, rows)
        rows = rows[start:]
        split = measurements.held_out(len(rows))
        weights, offsets, iterations, converged = _search(before, design, rows[:split], advance)

        graph, source = before.graph, before.task.csv or before.task.plant or ""
        drawn = graph.fitted.drawn if graph.fitted else graph.weights
        found = {"weights": weights, "offsets": offsets}
        found_graph = graph.model_copy(
            update=found | {"fitted": Fitted(log=source, row=start, drawn=drawn)}
        )
        after = before.model_copy(update={"graph": found_graph})
        was, now = _judge(design, rows), _judge(MapDesign(after), rows)
    if now["score"] < was["score"]:
        log.warning("On the held-out rows, the fitted map is worse than the map that it came from.")
    names, watched = graph.names, measurements.watched_columns(design.roster, rows)
    unchanged = measurements.explained(
        np.diff(_held(watched), axis=0)[split - 1 :], watched[split:]
    )
    return after, {
        "score": now["score"],
        "score_before": was["score"],
        "score_of_last_value": float(np.nanmean(unchanged)),
        "first_alarm": alarm,
        "first_row": start,
        "rows": split,
        "held_out_rows": len(rows) - split,
        "alarms": now["alarms"],
        "alarms_before": was["alarms"],
        "iterations": iterations,
        "converged": converged,
        "concepts": [
            {"name": names[j], "tolerance": design.roster.tolerance(j)}
            | now["concepts"][k]
            | {f"{key}_before": value for key, value in was["concepts"][k].items()}
            for k, j in enumerate(design.roster.watched)
        ],
        "edges": [
            {"source": names[a], "target": names[b], "before": old, "weight": new}
            for a, b, old, new in zip(
                graph.sources, graph.targets, graph.weights, weights, strict=True
            )
        ],
    }


def _held(columns: Numbers) -> Numbers:
    """With each gap filled by the last value before it."""
    latest = np.maximum.accumulate(np.arange(len(columns))[:, None] * ~np.isnan(columns))
    return np.asarray(np.nan_to_num(np.take_along_axis(columns, latest, 0)))


def _start(spec: MapSpec, design: MapDesign, rows: Numbers) -> tuple[int, int | None]:
    """The first row to fit to, and that of the first alarm."""
    first = measurements.first_row(spec, len(rows))
    alarms = np.flatnonzero(
        measurements.run_on(MapModel(design, fixed=True), rows[first:])["alarm"]
    )
    alarm = first + int(alarms[0]) if len(alarms) else None
    if spec.fit.since == "start":
        return 0, alarm
    if alarm is not None and len(rows) - alarm < FEWEST_ROWS:
        raise InputError(
            f"the log has only {len(rows) - alarm} rows from the alarm on; log at least "
            f'{FEWEST_ROWS}, or fit since the "start"',
            key="fit.since",
        )
    return first if alarm is None else alarm, alarm


def _limits(spec: MapSpec, design: MapDesign) -> tuple[Numbers, Numbers]:
    """Of each weight, and then of each bias's offset."""
    graph, settings, finder = spec.graph, spec.fit, design.roster.finder
    weights, offsets, signs = (
        np.array(graph.weights),
        np.array(graph.offsets),
        np.array([*graph.signs]),
    )
    reach = np.maximum(np.abs(weights), settings.max_weight)
    low, high = -reach * np.isin(signs, ["-", "?"]), reach * np.isin(signs, ["+", "?"])
    edges = {edge: k for k, edge in enumerate(zip(graph.sources, graph.targets, strict=True))}
    for n, (source, target) in enumerate(settings.keep):
        key = f"fit.keep[{n}]"
        if (k := edges.get((finder.index(source, key), finder.index(target, key)))) is None:
            raise InputError("is no edge of the map; give its source and then its target", key=key)
        low[k] = high[k] = weights[k]
    lowest, highest = (-bias_reach(spec), bias_reach(spec)) if settings.biases else (offsets,) * 2
    return np.append(low, lowest), np.append(high, highest)


def _search(
    spec: MapSpec, design: MapDesign, rows: Numbers, advance: Callable[[int], None]
) -> tuple[list[float], list[float], int, bool]:
    """L-BFGS-B within the limits. A weak spring holds what the log leaves open near its start."""
    if len(rows) * design.topology.neurons > MAX_COURSE:
        most = MAX_COURSE // design.topology.neurons
        raise InputError(f"has too many rows for a map of this size; keep {most:,}", key="task")
    misfit, edges = Misfit(design, rows), len(spec.graph.weights)
    start = np.append(spec.graph.weights, spec.graph.offsets)
    biases = design.roster.biases - spec.graph.offsets
    unseen = ~np.isin(np.arange(len(biases)), design.roster.measured)
    unseen = np.append(unseen[spec.graph.sources] | unseen[spec.graph.targets], unseen)
    spring = spec.fit.stiffness / len(design.roster.watched) * np.where(unseen, UNSEEN, 1)

    def objective(x: Numbers) -> tuple[float, Numbers]:
        loss, *slopes = misfit(x[:edges], biases + x[edges:])
        moved = x - start
        return loss + (spring * moved) @ moved, np.concatenate(slopes) + 2 * spring * moved

    low, high = _limits(spec, design)
    options = {
        "maxiter": spec.fit.iterations,
        "maxfun": 10 * spec.fit.iterations + 20,
        "maxcor": 20,
    }
    with threadpool_limits(1):  # its vectors are too short to share, and sums must not be regrouped
        found = minimize(
            objective,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(low, high),
            options=options,
            callback=lambda _: advance(1),
        )
    x = np.where(low < high, found.x.round(5).clip(low, high), start) + 0.0
    vanishing = np.abs(x[:edges] * design.folding.gain) <= design.rule.weight.step / 2
    x[:edges][vanishing & (low < high)[:edges]] = 0
    return x[:edges].tolist(), x[edges:].tolist(), int(found.get("nit", 0)), bool(found.success)


def _judge(design: MapDesign, rows: Numbers) -> dict[str, Any]:
    """On the held-out rows, in the fixed model."""
    results = measurements.run_on(MapModel(design, fixed=True), rows)
    split = measurements.held_out(len(rows))
    residuals, measured = (
        results["residual"][split:],
        measurements.watched_columns(design.roster, rows),
    )
    scores = measurements.explained(residuals, measured[split:]).tolist()
    return {
        "score": measurements.held_out_score(design.roster, results["residual"], rows),
        "alarms": int(results["alarm"][split:].sum()),
        "concepts": [
            {"score": None if np.isnan(score) else score, "largest_residual": largest}
            for score, largest in zip(scores, np.abs(residuals).max(axis=0).tolist(), strict=True)
        ],
    }
