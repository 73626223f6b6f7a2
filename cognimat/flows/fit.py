"""`cognimat fit`: reconstruct a spec's weights from its log, and score them on held-out rows."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cognimat import progress
from cognimat.checkpoint import Checkpoint
from cognimat.kinds import find_kind
from cognimat.report.tables import csv_of, printable
from cognimat.search.executor import Executor
from cognimat.spec.cognitive_map.reading import spare_inputs
from cognimat.spec.schema import Spec
from cognimat.spec.state import state_sha256
from cognimat.spec.writer import write_spec

_HEADING = """Fitted to {rows:,} rows of its log, with a score of {score:.6g} on the later rows.
[graph] holds the fitted weights, and stands in for the files and the edges of [map]."""
_SHOWN = 8


def fit(spec: Spec, out: Path) -> dict[str, Any]:
    return fit_on(Executor(), spec, out)[1]


def fit_on(executor: Executor, spec: Spec, out: Path) -> tuple[Spec, dict[str, Any]]:
    """The fitted spec, and the result. It is one search, so it leaves the workers idle."""
    spare_inputs(spec, out / "fitted.csv")
    kind, began = find_kind(spec.kind), time.perf_counter()
    with progress.bar("Fitting") as advance:
        fitted, result = kind.fit(spec, advance)
    seconds, file = time.perf_counter() - began, out / "fitted.safetensors"
    edges = (
        [edge["source"], edge["target"], edge["weight"], edge["before"]] for edge in result["edges"]
    )
    state = kind.layout(fitted).state.initial()
    beside = {
        out / "fitted.csv": csv_of([["source", "target", "weight", "before"], *edges]).encode(),
        file: Checkpoint(fitted, state, True, 0).to_bytes(),
    }
    write_spec(out / "fitted.toml", fitted, kind.found, _HEADING.format(**result), beside)
    return fitted, result | {
        "seconds": seconds,
        "state_sha256": state_sha256(state),
        "spec": str(out / "fitted.toml"),
        "table": str(out / "fitted.csv"),
        "checkpoint": str(file),
    }


def lines(r: dict[str, Any]) -> Iterator[str]:
    yield (
        f"score {r['score']:.4g} on {r['held_out_rows']:,} held-out rows; it was "
        f"{r['score_before']:.4g}, and the last value scores {r['score_of_last_value']:.4g}"
    )
    alarm = (
        "never fired" if r["first_alarm"] is None else f"first fired at row {r['first_alarm']:,}"
    )
    yield f"the alarm {alarm}; fitted to {r['rows']:,} rows from row {r['first_row']:,}"
    yield f"alarms in the held-out rows go from {r['alarms_before']:,} to {r['alarms']:,}"
    worst = sorted(r["concepts"], key=lambda each: -each["largest_residual"] / each["tolerance"])
    for each in worst[:_SHOWN]:
        yield (
            f"{printable(each['name'])}: the largest residual goes from "
            f"{each['largest_residual_before']:.3g} to {each['largest_residual']:.3g}; the alarm "
            f"is at {each['tolerance']:.3g}"
        )
    if not r["converged"]:
        yield f"the search stopped after {r['iterations']:,} iterations, short of a minimum"
    yield r["spec"]
