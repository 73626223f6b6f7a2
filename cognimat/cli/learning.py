"""The commands that learn."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cognimat.cli.shared import (
    Board,
    Json,
    Margin,
    Out,
    Scheduler,
    Seed,
    Seeds,
    Set,
    SpecFile,
    Workers,
    flow_of,
)


def run(
    spec: SpecFile,
    board: Board = None,
    seeds: Seeds = None,
    margin: Margin = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    out: Out = None,
    seed: Seed = None,
    settings: Set = None,
    as_json: Json = False,
) -> None:
    """The main job: learn, verify, compare, build and report."""
    flow = flow_of("run", spec, out, seed, settings, as_json, board, reports=("seeds", "margin"))
    flow(seeds=seeds, margin=margin, workers=workers, scheduler=scheduler)


def train(
    spec: SpecFile,
    backend: Annotated[
        str, Option(metavar="NAME", help="float, fixed, rtl, netlist or board.")
    ] = "fixed",
    steps: Annotated[
        int | None,
        Option(metavar="N", min=1, max=1 << 60, help="Default: what is left of task.steps."),
    ] = None,
    resume: Annotated[Path | None, Option(metavar="FILE", help="A checkpoint.")] = None,
    port: Annotated[str | None, Option(metavar="DEVICE", help="A board's serial port.")] = None,
    out: Out = None,
    seed: Seed = None,
    settings: Set = None,
    as_json: Json = False,
) -> None:
    """Learn the task, save a checkpoint and score it."""
    flow = flow_of("train", spec, out, seed, settings, as_json)
    flow(backend=backend.lower(), steps=steps, resume=resume, port=port)


COMMANDS = (run, train)
