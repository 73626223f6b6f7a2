"""`cognimat run`, the main job: learn, verify, compare, build, report."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cognimat import progress
from cognimat.errors import CheckFailed
from cognimat.flows import first_stage
from cognimat.flows.build import Build
from cognimat.flows.compare import compare_on
from cognimat.flows.train import require_task, trained
from cognimat.flows.verify import verify, verify_shipped
from cognimat.kinds import find_kind
from cognimat.precision.shrinking import widths_curve
from cognimat.precision.trials import Bench
from cognimat.report.page import write_report
from cognimat.search.executor import executor_for
from cognimat.spec.schema import Spec

log = logging.getLogger(__name__)

_WIDTH_SEEDS = 3


@contextmanager
def _alone_in(out: Path) -> Iterator[None]:
    """So that a report and the bitstream beside it are of one run."""
    lock = FileLock(out / ".run.lock")
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        log.warning("Waiting for another run in %s. With another --out, both run at once.", out)
        held = lock.acquire()
    with held:
        yield


def _with_netlist(netlist: dict[str, Any]) -> dict[str, Any]:
    failed = {"mismatches": 1, "error": f"in the netlist, {netlist.get('error')}"}
    return {"netlist": netlist} | (failed if netlist.get("mismatches") else {})


def run(
    spec: Spec,
    out: Path,
    *,
    seeds: int | None = None,
    margin: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    command: str = "",
) -> dict[str, Any]:
    """A stage that fails its check does not stop the others, but wrong logic gives no bitstream."""
    require_task(spec)
    report = out / "report.html"
    with (
        _alone_in(out),
        executor_for("run", spec, out, workers, scheduler) as executor,
        ThreadPoolExecutor() as background,
    ):
        report.unlink(missing_ok=True)
        shipped, stages = first_stage(executor, spec, out)
        build, bench = Build(shipped, out), Bench(spec, executor)
        building = background.submit(build.run_tools)
        saved, stages["train"] = trained(shipped, out, "rtl")
        stages["verify"] = verify(shipped, out)
        stages["compare"] = compare_on(bench, seeds, margin, shipped)
        with progress.bar("Trying other widths"):
            few = range(spec.seed, spec.seed + _WIDTH_SEEDS)
            stages["compare"]["widths"] = widths_curve(bench, shipped, few)
        if not stages["verify"]["mismatches"]:
            stages["verify"] |= _with_netlist(verify_shipped(build))
        with progress.bar(f"Building for {spec.hardware.board}"):
            built = building.result()
        if stages["verify"]["mismatches"]:
            built = CheckFailed(
                "no bitstream is offered, because the hardware differs from the model"
            )
        stages["build"] = build.deliver(built)
        with progress.bar("Writing the report"):
            figures = find_kind(spec.kind).figures(shipped, saved.state)
            write_report(report, shipped, stages, command, figures)
    errors = [stage["error"] for stage in stages.values() if "error" in stage]
    return {**stages, "report": str(report)} | ({"error": "\n".join(errors)} if errors else {})
