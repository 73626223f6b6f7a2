"""`cognimat shrink`: the cheapest formats that still learn as float does."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from cognimat import progress
from cognimat.flows import first_stage
from cognimat.flows.build import resources_of
from cognimat.flows.compare import verdict_lines
from cognimat.flows.train import require_task
from cognimat.kinds import find_kind
from cognimat.precision import numbers
from cognimat.precision.comparing import compared
from cognimat.precision.diagnosis import diagnose, ranges_needed
from cognimat.precision.shrinking import Shrinker, widths_curve
from cognimat.precision.trials import Arm, Bench
from cognimat.precision.verdict import MARGIN
from cognimat.report.page import write_report
from cognimat.search.executor import executor_for
from cognimat.spec.schema import Spec
from cognimat.spec.writer import is_numeric, write_spec

SEARCH_SEEDS = 24
LONG_RUN = 10
#: Each attempt to confirm has seeds of its own, this far from the last.
_SEED_STRIDE = 1_000_000
_HOLDS = ("equivalent", "better")


def shrink(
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
    margin, used = margin or MARGIN, range(spec.seed, spec.seed + (seeds or SEARCH_SEEDS))
    with executor_for("shrink", spec, out, workers, scheduler) as executor:
        spec, _ = first_stage(executor, spec, out)  # what ships is what must keep its score
        bench = Bench(spec, executor)
        with progress.bar("Measuring the ranges"):
            ranges = ranges_needed(executor, _lengthened(spec))
        search = Shrinker(bench, spec, used, margin, ranges)
        with progress.bar("Narrowing the formats", len(numbers.formats_of(spec))) as advance:
            search.run(advance)

        for attempt, best in enumerate(_retreats(spec, search.spec), 1):
            checks = _confirm(bench, best, spec.seed + attempt * _SEED_STRIDE, margin)
            if confirmed := all(check["verdict"] in _HOLDS for check in checks.values()):
                break
        result = _savings(spec, best) | {
            "candidates": search.candidates,
            "search_seeds": list(used),
        }
        result |= {"verdict": list(checks.values())[-1]["verdict"], **checks, "spec": None}
        if not confirmed:
            return result | {
                "error": f"the spec itself is {result['verdict']} beside float, so no narrower one "
                "can be confirmed; `cognimat compare` tells why",
            }
        heading = (
            f"The cheapest formats that `cognimat shrink` confirmed, at a margin of {margin:g}."
        )
        write_spec(out / "shrunk.toml", best, find_kind(spec.kind).found, heading)
        result["spec"] = str(out / "shrunk.toml")

        with (
            progress.bar(f"Synthesising both for {spec.hardware.board}"),
            ThreadPoolExecutor() as pool,
        ):
            result["resources_before"], result["resources_after"] = pool.map(
                resources_of, (spec, best)
            )
        with progress.bar("Writing the report"):
            fresh = checks["fresh"] | diagnose(executor, best)
            stages = {
                "compare": fresh | {"widths": widths_curve(bench, spec, used[:8])},
                "shrink": result,
            }
            return result | {
                "report": str(write_report(out / "shrink.html", best, stages, command))
            }


def _lengthened(spec: Spec) -> Spec:
    return spec.changed({"task.steps": LONG_RUN * find_kind(spec.kind).steps(spec)})


def _retreats(original: Spec, found: Spec) -> Iterator[Spec]:
    """The cheapest; then with more and more fraction bits given back; then the original."""
    start, cheapest = numbers.formats_of(original), numbers.formats_of(found)
    dearest = numbers.weight_keys(original)
    last = None
    for weights, others in ((0, 0), (0, 1), (1, 2), (2, 4)):
        changes = {}
        for key, form in cheapest.items():
            back = weights if key in dearest else others
            changes[key] = replace(form, fraction=min(start[key].fraction, form.fraction + back))
        spec = numbers.tried(found, changes)
        if spec and changes not in (last, start):
            yield spec
        last = changes
    yield original


def _confirm(bench: Bench, spec: Spec, first_seed: int, margin: float) -> dict[str, Any]:
    """On seeds that the search never saw, and then in a long run."""
    checks = {}
    for name, each in (("fresh", spec), ("long", _lengthened(spec))):
        ideal = bench.spec.changed({"task.steps": find_kind(spec.kind).steps(each)})
        arms = {"fixed": Arm(each, fixed=True), "float": Arm(ideal, fixed=False)}
        checks[name] = compared(bench, arms, first_seed, None, margin)
        checks[name] |= {"steps": find_kind(spec.kind).steps(each), "blame": []}
        if checks[name]["verdict"] not in _HOLDS:
            break
    return checks


def _savings(spec: Spec, best: Spec) -> dict[str, Any]:
    before, after = spec.keys(), best.keys()
    return {
        "bits_before": numbers.weight_bits(spec),
        "bits_after": numbers.weight_bits(best),
        "memory_bits_before": numbers.memory_bits(spec),
        "memory_bits_after": numbers.memory_bits(best),
        "changes": {
            k: [before.get(k), value]
            for k, value in after.items()
            if is_numeric(k) and before.get(k) != value
        },
    }


def lines(r: dict[str, Any]) -> Iterator[str]:
    if not r["spec"]:
        yield from verdict_lines(r.get("long", r["fresh"]))
        return
    yield (
        f"weights go from {r['bits_before']} to {r['bits_after']} bits, and the state from "
        f"{r['memory_bits_before']:,} to {r['memory_bits_after']:,}"
    )
    yield from (f"{key}: {was or 'default'} to {now}" for key, (was, now) in r["changes"].items())
    yield ", ".join(
        f"{name} {use['used']} to {r['resources_after'][name]['used']}"
        for name, use in r["resources_before"].items()
    )
    for check in (r["fresh"], r["long"]):
        runs = (
            "the task's only trial," if check["one_trial"] else f"{len(check['seeds'])} fresh seeds"
        )
        yield f"{check['verdict']} on {runs} of {check['steps']:,} steps"
    yield from (r["spec"], r["report"])
