"""The commands that check and build hardware."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cognimat.cli.shared import Board, Json, Out, Seed, Set, SpecFile, flow_of

Checkpoint = Annotated[
    Path | None, Option("--checkpoint", metavar="FILE", help="Power up in this trained state.")
]
Frozen = Annotated[bool, Option("--frozen", help="Leave the learning logic out.")]


def verify(
    spec: SpecFile,
    level: Annotated[
        str, Option(metavar="NAME", help="rtl, cocotb, netlist or bitstream.")
    ] = "rtl",
    steps: Annotated[int | None, Option(metavar="N", min=1, help="Samples to check.")] = None,
    waves: Annotated[
        bool, Option("--waves", help="Save a waveform around the first mismatch.")
    ] = False,
    checkpoint: Checkpoint = None,
    frozen: Frozen = False,
    board: Board = None,
    out: Out = None,
    seed: Seed = None,
    settings: Set = None,
    as_json: Json = False,
) -> None:
    """Run the hardware in lockstep with the fixed model."""
    flow = flow_of("verify", spec, out, seed, settings, as_json, board)
    flow(level=level.lower(), steps=steps, waves=waves, checkpoint=checkpoint, frozen=frozen)


def build(
    spec: SpecFile,
    checkpoint: Checkpoint = None,
    frozen: Frozen = False,
    board: Board = None,
    out: Out = None,
    seed: Seed = None,
    settings: Set = None,
    as_json: Json = False,
) -> None:
    """Make a bitstream with Yosys and nextpnr."""
    flow = flow_of("build", spec, out, seed, settings, as_json, board)
    flow(checkpoint=checkpoint, frozen=frozen)


COMMANDS = (verify, build)
