"""`cognimat compare`: does fixed point learn as well as float, and if not, why not?"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cognimat import progress
from cognimat.flows.train import require_task
from cognimat.kinds import find_kind
from cognimat.precision.blame import blame
from cognimat.precision.comparing import compared
from cognimat.precision.diagnosis import diagnose
from cognimat.precision.trials import Arm, Bench
from cognimat.precision.verdict import MARGIN
from cognimat.report.page import write_report
from cognimat.search.executor import executor_for
from cognimat.spec.schema import Spec


def compare(
    spec: Spec,
    out: Path,
    *,
    seeds: int | None = None,
    margin: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    command: str = "",
) -> dict[str, Any]:
    require_task(spec)
    with executor_for("compare", spec, out, workers, scheduler) as executor:
        result = compare_on(Bench(spec, executor), seeds, margin)
    with progress.bar("Writing the report"):
        report = write_report(out / "compare.html", spec, {"compare": result}, command)
    return result | {"report": str(report)}


def compare_on(
    bench: Bench, seeds: int | None, margin: float | None, found: Spec | None = None
) -> dict[str, Any]:
    """Each seed runs every arm, with the same draws and the same starts of episodes.

    `found` is the spec after its first stage, if that has run already.
    """
    spec = bench.spec
    arms = {"fixed": Arm(spec, fixed=True), "float": Arm(spec, fixed=False)}
    if textbook := find_kind(spec.kind).textbook(spec):
        arms["textbook"] = Arm(textbook, fixed=False)
    result = compared(bench, arms, spec.seed, seeds, margin or MARGIN)
    result["steps"] = find_kind(spec.kind).steps(spec)
    with progress.bar("Watching the arithmetic"):
        result |= diagnose(bench.executor, spec, found)
    if result["verdict"] != "worse":
        return result | {"blame": []}
    with progress.bar("Trying the cures"):
        result |= blame(bench, spec, result["diagnosis"])
    causes = "; ".join(map(cause, result["blame"]))
    unknown = "no one quantity is to blame, so leave out [numbers] or widen all of its formats"
    return result | {"error": f"fixed point learns worse than float: {causes or unknown}"}


def cause(row: dict[str, Any]) -> str:
    cure = " and ".join(f'{key} = "{value}"' for key, value in row["cure"].items())
    return f"in {row['key']}, {' and '.join(row['findings'])}" + f" (set {cure})" * bool(cure)


def verdict_lines(r: dict[str, Any]) -> Iterator[str]:
    yield f"{r['verdict']}: fixed {r['fixed_score']:.6g}, float {r['float_score']:.6g} (medians)"
    for name, prefix in (("score", ""), ("area", "area_")):
        (low, high), margin = r[f"{prefix}interval"], r["margin"]
        yield f"{name}: fixed − float is {low:+.3g} to {high:+.3g}; the margin is ±{margin:.3g}"
    if r["one_trial"]:
        yield "every seed gives the same run, so this is a single trial"
        return
    worst, failed = r["worst_seed"]["fixed"], r["failed_share"]
    yield (
        f"of {len(r['seeds'])} paired seeds, {failed['fixed']:.0%} failed in fixed and "
        f"{failed['float']:.0%} in float; the worst is seed {worst['seed']} ({worst['score']:.6g})"
    )


def lines(r: dict[str, Any]) -> Iterator[str]:
    yield from verdict_lines(r)
    if r["verdict"] == "inconclusive":
        yield (
            "more seeds narrow the intervals (--seeds)"
            if r["float_learns"]
            else "float does not learn"
        )
        yield from (cause(row) for row in r["diagnosis"] if row["faults"])
    if "report" in r:
        yield r["report"]
