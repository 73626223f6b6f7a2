"""`cognimat fetch`: save what a running board has learnt, and let it go on."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from cognimat import progress
from cognimat.backends import Blueprint
from cognimat.checkpoint import Checkpoint
from cognimat.flows.train import learner_lines
from cognimat.kinds import find_kind
from cognimat.pins.design import design_of
from cognimat.pins.operator import Operator
from cognimat.sim.serial_engine import connect
from cognimat.sim.wired import Wired
from cognimat.spec.loop import STEPS, loop_design
from cognimat.spec.schema import Spec
from cognimat.spec.state import State, state_sha256
from cognimat.standalone import ChipLoop


def fetch(spec: Spec, out: Path, *, port: str) -> dict[str, Any]:
    blueprint, kind = Blueprint.of(spec), find_kind(spec.kind)
    design, cog = loop_design(spec, blueprint.layout), blueprint.cog()
    with progress.bar("Reading the board"):
        with (
            closing(connect(port, spec, cog)) as engine,
            engine.paused(),
        ):
            board = Wired(blueprint.layout, engine)
            state = Operator(engine, design_of(spec, cog)).snapshot() if spec.io else board.read()
            plant = ChipLoop(board, design).save() if design else {}
    saved = save_fetched(spec, out, state, plant)
    with progress.bar("Scoring"):
        scores = kind.scores(spec, state, fixed=True) if kind.has_task(spec) else {"score": None}
    steps = int(plant[STEPS]) if design else None
    return {"read_from": engine.description, "steps": steps, **scores, **saved}


def save_fetched(spec: Spec, out: Path, state: State, plant: State | None = None) -> dict[str, str]:
    """The checkpoint is named after its state, so it replaces no other."""
    digest, plant = state_sha256(state), plant or {}
    path = out / f"board-{digest[:12]}.safetensors"
    Checkpoint(spec, state, True, int(plant.get(STEPS, 0)), plant).save(path)
    return {"state_sha256": digest, "checkpoint": str(path)}


def lines(r: dict[str, Any]) -> Iterator[str]:
    score = "" if r["score"] is None else f": score {r['score']:.5g}"
    steps = "" if r["steps"] is None else f" after {r['steps']:,} steps"
    yield f"{r['read_from']}{score}{steps}"
    yield from learner_lines(r)
    yield f"{r['checkpoint']} (state {r['state_sha256'][:16]})"
