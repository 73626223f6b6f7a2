"""`cognimat fetch`: save what a running board has learnt, and let it go on."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from cognimat import progress
from cognimat.backends import Blueprint
from cognimat.checkpoint import Checkpoint
from cognimat.kinds import find_kind
from cognimat.sim.serial_engine import connect
from cognimat.sim.wired import Wired
from cognimat.spec.loop import PREFIX, loop_design
from cognimat.spec.schema import Spec
from cognimat.spec.state import state_sha256
from cognimat.standalone import ChipLoop


def fetch(spec: Spec, out: Path, *, port: str) -> dict[str, Any]:
    """The checkpoint is named after its state, so it replaces no other."""
    blueprint, kind = Blueprint.of(spec), find_kind(spec.kind)
    design = loop_design(spec, blueprint.layout)
    with progress.bar("Reading the board"):
        with (
            closing(connect(port, spec, blueprint.layout, blueprint.cog)) as engine,
            engine.paused(),
        ):
            board = Wired(blueprint.layout, engine)
            state, plant = board.read(), ChipLoop(board, design).save() if design else {}
    steps, digest = int(plant.get(f"{PREFIX}steps", 0)), state_sha256(state)
    path = out / f"board-{digest[:12]}.safetensors"
    Checkpoint(spec, state, True, steps, plant).save(path)
    with progress.bar("Scoring"):
        score = kind.score(spec, state, fixed=True) if kind.has_task(spec) else None
    return {
        "read_from": engine.description,
        "steps": steps if design else None,
        "score": score,
        "state_sha256": digest,
        "checkpoint": str(path),
    }


def lines(r: dict[str, Any]) -> Iterator[str]:
    score = "" if r["score"] is None else f": score {r['score']:.5g}"
    steps = "" if r["steps"] is None else f" after {r['steps']:,} steps"
    yield f"{r['read_from']}{score}{steps}"
    yield f"{r['checkpoint']} (state {r['state_sha256'][:16]})"
