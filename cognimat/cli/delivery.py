"""The commands that hand a design to a board or to another project."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from cognimat.cli.hardware import Checkpoint, Frozen
from cognimat.cli.shared import Board, Json, Out, Seed, Set, SpecFile, failures, finish, flow_of


def flash(
    spec: SpecFile,
    port: Annotated[
        str | None, Option(metavar="DEVICE", help="For the self-test. Default: found by USB ID.")
    ] = None,
    persistent: Annotated[
        bool, Option("--persistent", help="Replace what the board's flash holds, not its SRAM.")
    ] = False,
    loader_board: Annotated[
        str | None, Option(metavar="NAME", help="openFPGALoader's name for another board.")
    ] = None,
    checkpoint: Checkpoint = None,
    frozen: Frozen = False,
    board: Board = None,
    out: Out = None,
    seed: Seed = None,
    settings: Set = None,
    as_json: Json = False,
) -> None:
    """Build, load the board with openFPGALoader, and test it."""
    flow_of("flash", spec, out, seed, settings, as_json, board)(
        port=port,
        persistent=persistent,
        loader_board=loader_board,
        checkpoint=checkpoint,
        frozen=frozen,
    )


def fetch(
    spec: SpecFile,
    port: Annotated[str, Option(metavar="DEVICE", help="The board's serial port.")],
    board: Board = None,
    out: Out = None,
    seed: Seed = None,
    settings: Set = None,
    as_json: Json = False,
) -> None:
    """Save what a running board has learnt, and score it."""
    flow_of("fetch", spec, out, seed, settings, as_json, board)(port=port)


def _aims(settings: list[str]) -> dict[str, float]:
    try:
        return {name.strip(): float(value) for name, value in (s.split("=") for s in settings)}
    except ValueError:
        raise BadParameter("give NAME=NUMBER, such as target=30", param_hint="--aim") from None


def watch(
    spec: SpecFile,
    port: Annotated[str, Option(metavar="DEVICE", help="The board's serial port.")],
    arm: Annotated[
        bool, Option("--arm", help="Start the plant, and stop it at the end. The motor will move.")
    ] = False,
    seconds: Annotated[
        float | None, Option(metavar="S", min=1e-6, help="Default: until Ctrl-C.")
    ] = None,
    aim: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Moves a set point. Repeatable.")
    ] = None,
    save_every: Annotated[
        float | None, Option(metavar="S", min=1e-6, help="More checkpoints than one at the end.")
    ] = None,
    checkpoint: Checkpoint = None,
    frozen: Frozen = False,
    board: Board = None,
    out: Out = None,
    seed: Seed = None,
    settings: Set = None,
    as_json: Json = False,
) -> None:
    """Show and record a board that controls a plant through its pins."""
    flow_of("watch", spec, out, seed, settings, as_json, board)(
        port=port,
        arm=arm,
        seconds=seconds,
        aims=_aims(aim or []),
        save_every=save_every,
        checkpoint=checkpoint,
        frozen=frozen,
    )


def replay(
    recording: Annotated[Path, Argument(metavar="RECORDING", help="A table that watch wrote.")],
    as_json: Json = False,
) -> None:
    """Hold a recording to the golden model, bit for bit."""
    from cognimat import progress
    from cognimat.flows import replay as flow

    with failures(as_json):
        with progress.shown():
            result = flow.replay(recording)
        finish("replay", result, as_json)


def export(
    spec: SpecFile,
    checkpoint: Checkpoint = None,
    frozen: Frozen = False,
    steps: Annotated[
        int | None,
        Option(metavar="N", min=1, max=1_000_000, help="Samples in the testbench. Default: 1,000."),
    ] = None,
    verify: Annotated[
        bool, Option("--verify", help="Run the testbench under Verilator first.")
    ] = False,
    board: Board = None,
    out: Out = None,
    seed: Seed = None,
    settings: Set = None,
    as_json: Json = False,
) -> None:
    """Write Verilog with AXI ports, a C header, a testbench and a data sheet."""
    flow = flow_of("export", spec, out, seed, settings, as_json, board)
    flow(checkpoint=checkpoint, frozen=frozen, steps=steps, verify=verify)


COMMANDS = (flash, fetch, watch, replay, export)
