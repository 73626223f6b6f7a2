"""Reconstruction: a map's weights from its log, judged on rows that the search never saw."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cognimat.cognitive_map.descent import Descent
from cognimat.cognitive_map.resolve import resolved
from cognimat.errors import InputError, blame
from cognimat.golden.cognitive_map import MapModel
from cognimat.golden.jit import Numbers
from cognimat.spec.cognitive_map.design import MapDesign
from cognimat.spec.cognitive_map.schema import Fitted, Graph, MapSpec
from cognimat.spec.schema import Spec
from cognimat.tasks.log import FEWEST_ROWS
from cognimat.tasks.measurements import (
    explained,
    first_row,
    held_out,
    held_out_score,
    run_on,
    watched_columns,
    whole_log,
)

#: A fit has failed if it lowers the score by more than this.
_CHANCE = 0.02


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
        design, graph = MapDesign(before), before.graph
        if problem := obstacle(before, design):
            raise problem
        rows = whole_log(before, design.roster)
        start, alarm = _start(before, design, rows)
        rows = rows[start:]
        was, split = _judge(design, rows), held_out(len(rows))
        found = Descent(before, design, advance).run(rows[:split])
        fitted = Fitted(
            log=before.task.csv or before.task.plant or "",
            row=start,
            drawn=graph.fitted.drawn if graph.fitted else graph.weights,
        )
        changes = {"weights": found.weights, "offsets": found.offsets, "fitted": fitted}
        after = before.model_copy(update={"graph": graph.model_copy(update=changes)})
        now = _judge(MapDesign(after), rows)

    result = {
        "score": now["score"],
        "score_before": was["score"],
        "score_of_last_value": _last_value_score(watched_columns(design.roster, rows)),
        "first_alarm": alarm,
        "first_row": start,
        "rows": split,
        "held_out_rows": len(rows) - split,
        "alarms": now["alarms"],
        "alarms_before": was["alarms"],
        "stiffness": found.stiffness,
        "iterations": found.iterations,
        "converged": found.converged,
        "concepts": [
            {"name": graph.names[j], "tolerance": design.roster.tolerance(j)}
            | now["concepts"][k]
            | {f"{key}_before": value for key, value in was["concepts"][k].items()}
            for k, j in enumerate(design.roster.watched)
        ],
        "edges": _edges(graph, found.weights),
    }
    if now["score"] < was["score"] - _CHANCE:
        result["error"] = (
            "on the held-out rows, the fitted map is worse than it was; keep the map as it is "
            "(fit.iterations = 0), or check that the log's end is like the rest"
        )
    return after, result


def _start(spec: MapSpec, design: MapDesign, rows: Numbers) -> tuple[int, int | None]:
    """The first row to fit to, and that of the first alarm."""
    first, model = first_row(spec, len(rows)), MapModel(design, fixed=True)
    alarms = np.flatnonzero(run_on(model, design.roster, rows[first:])["alarm"])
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


def _judge(design: MapDesign, rows: Numbers) -> dict[str, Any]:
    """On the held-out rows, in the fixed model."""
    roster, split = design.roster, held_out(len(rows))
    results = run_on(MapModel(design, fixed=True), roster, rows)
    residuals = results["residual"][split:]
    scores = explained(residuals, watched_columns(roster, rows)[split:]).tolist()
    return {
        "score": held_out_score(roster, results["residual"], rows),
        "alarms": int(results["alarm"][split:].sum()),
        "concepts": [
            {"score": None if np.isnan(score) else score, "largest_residual": largest}
            for score, largest in zip(scores, np.abs(residuals).max(axis=0).tolist(), strict=True)
        ],
    }


def _last_value_score(columns: Numbers) -> float:
    """Of taking each measurement's last value for its next, which needs no map."""
    latest = np.maximum.accumulate(np.arange(len(columns))[:, None] * ~np.isnan(columns))
    steps = np.diff(np.nan_to_num(np.take_along_axis(columns, latest, 0)), axis=0)
    split = held_out(len(columns))
    return float(np.nanmean(explained(steps[split - 1 :], columns[split:])))


def _edges(graph: Graph, weights: list[float]) -> list[dict[str, Any]]:
    edges = zip(graph.sources, graph.targets, graph.weights, weights, strict=True)
    return [
        {"source": graph.names[a], "target": graph.names[b], "before": old, "weight": new}
        for a, b, old, new in edges
    ]
