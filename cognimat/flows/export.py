"""`cognimat export`: the cog as files for a design of the user's own."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cognimat import progress
from cognimat.backends import Blueprint
from cognimat.errors import InputError
from cognimat.export.files import MARK, Export
from cognimat.export.verilog import run_testbench
from cognimat.files import replace_together
from cognimat.flows.learning import warn_if_unevolved
from cognimat.spec.schema import Spec
from cognimat.vectors import STEPS, golden_vectors


def export(
    spec: Spec,
    out: Path,
    *,
    checkpoint: Path | None = None,
    frozen: bool = False,
    steps: int | None = None,
    verify: bool = False,
) -> dict[str, Any]:
    """With `verify`, nothing is written unless the testbench passes."""
    blueprint = Blueprint.of(spec, checkpoint, frozen=frozen)
    warn_if_unevolved(blueprint.spec)
    with progress.bar("Exporting"):
        vectors = golden_vectors(blueprint, steps or STEPS)
        made, simulator = Export(blueprint, vectors), None
        texts = made.sources()
    if verify:
        with progress.bar("Running the testbench"):
            simulator = run_testbench(made.name, texts)
    texts |= made.data_sheet(simulator) | made.tables()
    files = {out / "export" / name: text.encode() for name, text in texts.items()}
    for path in files:
        _refuse_another(path)
    replace_together(files)
    return {
        "module": made.name,
        "files": [str(path) for path in files],
        "steps": vectors.steps,
        "verified_on": simulator,
    }


def _refuse_another(path: Path) -> None:
    if path.exists():
        with path.open("rb") as file:
            if MARK.encode() not in file.read(512):
                raise InputError(
                    "is not from an earlier export, and would be overwritten; move it, or give "
                    "another --out",
                    file=path,
                )


def lines(r: dict[str, Any]) -> Iterator[str]:
    outcome = f"passed under {r['verified_on']}" if r["verified_on"] else "was not run"
    yield f"module {r['module']}; its testbench of {r['steps']:,} steps {outcome}"
    yield from r["files"]
