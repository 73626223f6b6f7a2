"""`cognimat run`, the main job: train, verify, compare, build, report."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from cognimat import progress
from cognimat.errors import CheckFailed
from cognimat.flows.build import Build
from cognimat.flows.compare import SEEDS, compare
from cognimat.flows.train import require_task, train
from cognimat.flows.verify import verify
from cognimat.report.page import write_report
from cognimat.spec.schema import Spec


def run(spec: Spec, out: Path, *, seeds: int = SEEDS) -> dict[str, Any]:
    """A stage that fails its check does not stop the others, but wrong RTL gives no bitstream."""
    require_task(spec)
    report, build, stages = out / "report.html", Build(spec, out), {}
    report.unlink(missing_ok=True)
    with ThreadPoolExecutor() as background:
        building = background.submit(build.run_tools)
        stages["train"] = train(spec, out, "rtl")
        stages["verify"] = verify(spec, out)
        stages["compare"] = compare(spec, out, seeds=seeds)
        with progress.bar(f"Building for {spec.hardware.board}"):
            built = building.result()
    if stages["verify"]["mismatches"]:
        built = CheckFailed("no bitstream is offered, because the RTL differs from the model")
    stages["build"] = build.deliver(built)
    with progress.bar("Writing the report"):
        write_report(report, spec, stages)
    errors = [stage["error"] for stage in stages.values() if "error" in stage]
    return {**stages, "report": str(report)} | ({"error": "\n".join(errors)} if errors else {})
