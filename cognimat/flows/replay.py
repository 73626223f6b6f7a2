"""`cognimat replay`: a recording through the golden model."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cognimat import progress
from cognimat.backends import Blueprint, open_backend
from cognimat.checkpoint import Checkpoint
from cognimat.errors import InputError
from cognimat.pins.design import design_of
from cognimat.pins.recording import read_recording, start_of
from cognimat.pins.replay import Replay
from cognimat.spec.state import state_sha256


def replay(recording: Path) -> dict[str, Any]:
    """The spec is the one that `watch` stored beside the recording."""
    recording.stat()
    if not (file := start_of(recording)).exists():
        raise InputError(
            f"has no {file.name} beside it, with the state that it starts from; give the first "
            "part of a recording that `watch` began before the guard was armed",
            file=recording,
        )
    start = Checkpoint.load(file)
    if not start.spec.io:
        raise InputError("is not from `watch`; put back the file that it wrote", file=file)
    cog = Blueprint.of(start.spec, file, frozen=bool(start.task.get("frozen"))).cog()
    design = design_of(start.spec, cog)
    run, mismatch = Replay(design, open_backend(start.spec, "fixed", start.state)), None
    with progress.bar("Replaying"):
        for records in read_recording(recording, design):
            if mismatch := run.take(records):
                break
    result: dict[str, Any] = {"samples": run.samples, "steps": run.steps, "mismatches": 0}
    if mismatch:
        return result | {"mismatches": 1, "mismatch": asdict(mismatch), "error": str(mismatch)}
    return result | {"state_sha256": state_sha256(run.model.read())}


def lines(r: dict[str, Any]) -> Iterator[str]:
    if r["mismatches"]:
        yield f"the board differs from the fixed model at sample {r['mismatch']['step']:,}"
    else:
        yield f"the board equals the fixed model in all {r['steps']:,} steps"
        yield f"state {r['state_sha256'][:16]}"
