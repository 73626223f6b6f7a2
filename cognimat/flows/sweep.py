"""`cognimat sweep`: every combination of some keys' values, on the same seeds."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cognimat import progress
from cognimat.errors import InputError
from cognimat.files import replace_keeping
from cognimat.flows.train import require_task
from cognimat.kinds import resolve
from cognimat.precision.trials import trial
from cognimat.report.tables import csv_of
from cognimat.search.executor import executor_for
from cognimat.spec.schema import Spec

SEEDS = 5
MAX_POINTS, MAX_RUNS = 10_000, 200_000


def sweep(
    spec: Spec,
    out: Path,
    grid: Mapping[str, list[Any]],
    *,
    backend: str = "fixed",
    seeds: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> dict[str, Any]:
    """`spec` is not resolved, so that each point gets the defaults that follow from its values."""
    if backend not in ("fixed", "float"):
        raise InputError("a sweep runs on fixed or float; choose one", key="--backend")
    seeds, size = seeds or (1 if "seed" in grid else SEEDS), math.prod(map(len, grid.values()))
    if size > MAX_POINTS or size * seeds > MAX_RUNS:
        raise InputError(
            f"gives {size:,} points of {seeds} runs, and the limits are {MAX_POINTS:,} points and "
            f"{MAX_RUNS:,} runs; use fewer values",
            key="--over",
        )
    points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    changed = [spec.changed(point) for point in points]  # a bad value is refused before any run
    with executor_for(("sweep", grid, backend), spec, out, workers, scheduler) as executor:
        with progress.bar("Resolving", size) as advance:
            resolved = executor.map([(_resolved, each) for each in changed], advance)
        specs = [
            each if each.undrawn else spec.parse(keys, spec.file)
            for each, keys in zip(changed, resolved, strict=True)
        ]
        jobs = [(_outcome, s, backend == "fixed", s.seed + n) for s in specs for n in range(seeds)]
        with progress.bar(f"Sweeping {size:,} points", len(jobs)) as advance:
            outcomes = executor.map(jobs, advance)

        rows = []
        table: list[list[Any]] = [[*grid, "run's seed", "score", "area"]]
        for number, (point, each) in enumerate(zip(points, specs, strict=True)):
            scores, areas = zip(*outcomes[number * seeds :][:seeds], strict=True)
            rows.append({"keys": point, **_summary(scores, areas), "scores": scores})
            runs = zip(itertools.count(each.seed), scores, areas)
            table += [[*map(_cell, point.values()), *run] for run in runs]
        replace_keeping(out / "sweep.csv", csv_of(table).encode())
    best = min(rows, key=_rank)
    return {
        "score": best["score"],
        "best": best["keys"],
        "evaluations": len(jobs),
        "backend": backend,
        "points": rows,
        "table": str(out / "sweep.csv"),
    }


def _resolved(spec: Spec) -> dict[str, Any]:
    require_task(spec := resolve(spec))
    return spec.given()


def _outcome(spec: Spec, fixed: bool, seed: int) -> tuple[float | None, float | None]:
    if spec.undrawn:
        spec = resolve(spec.changed({"seed": seed}))
    score, _, levels = trial(spec, fixed, False, seed)
    return score, None if score is None else float(np.mean(levels))


def _summary(scores: Any, areas: Any) -> dict[str, Any]:
    """A run that diverged ranks below all others, and a figure that rests on one is None."""
    low_scores, low_areas = (
        [-np.inf if v is None else v for v in each] for each in (scores, areas)
    )
    figures = {
        "score": np.median(low_scores),
        "worst": min(low_scores),
        "area": np.median(low_areas),
    }
    return {name: float(value) if np.isfinite(value) else None for name, value in figures.items()}


def _rank(point: dict[str, Any]) -> tuple[bool, float, float]:
    """The best point has the lowest."""
    return point["score"] is None, -(point["score"] or 0), -(point["area"] or 0)


def _cell(value: Any) -> Any:
    return value if type(value) in (int, float, str) else json.dumps(value, default=str)


def lines(r: dict[str, Any]) -> Iterator[str]:
    ranked = sorted(r["points"], key=_rank)
    yield f"{r['evaluations']:,} runs at {len(ranked):,} points; the best first:"
    yield f"{'median':>10}{'worst':>10}{'area':>10}"
    for point in ranked[:20]:
        figures = (point[name] for name in ("score", "worst", "area"))
        shown = "".join(f"{'diverged' if f is None else format(f, '.5g'):>10}" for f in figures)
        yield f"{shown}  " + " ".join(f"{key}={_cell(v)}" for key, v in point["keys"].items())
    yield r["table"]
