"""The command line. Each command imports its flow when it runs, so that `--help` is quick."""

import json
import pkgutil
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from cognimat.errors import CognimatError, InputError, blame

app = typer.Typer(
    help="Learning on open FPGAs: from a short spec to a verified bitstream.",
    epilog="Exit status: 0 success, 1 a check failed, 2 bad input.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

SpecFile = Annotated[Path, Argument(metavar="SPEC", help="The spec, a TOML file.")]
Out = Annotated[
    Path | None, Option("--out", metavar="DIR", help="For results. Default: build/<spec name>.")
]
Seed = Annotated[int | None, Option("--seed", metavar="N", help="Replaces the spec's seed.")]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Replaces a key. Repeatable.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Board = Annotated[str | None, Option(metavar="NAME", help="icebreaker or ulx3s-85f.")]
Seeds = Annotated[int, Option(metavar="N", min=2, max=10_000, help="Paired seeds to compare.")]


@app.command()
def run(
    spec: SpecFile,
    board: Board = None,
    seeds: Seeds = 10,
    out: Out = None,
    seed: Seed = None,
    settings: Set = None,
    as_json: Json = False,
) -> None:
    """The main job: train, verify, compare, build and report."""
    _flow("run", spec, out, seed, settings, as_json, board)(seeds=seeds)


@app.command()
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
    flow = _flow("train", spec, out, seed, settings, as_json)
    flow(backend=backend.lower(), steps=steps, resume=resume, port=port)


@app.command()
def verify(
    spec: SpecFile,
    level: Annotated[str, Option(metavar="NAME", help="rtl, cocotb or netlist.")] = "rtl",
    steps: Annotated[int | None, Option(metavar="N", min=1, help="Samples to check.")] = None,
    waves: Annotated[
        bool, Option("--waves", help="Save a waveform around the first mismatch.")
    ] = False,
    board: Board = None,
    out: Out = None,
    seed: Seed = None,
    settings: Set = None,
    as_json: Json = False,
) -> None:
    """Run the hardware in lockstep with the fixed model."""
    flow = _flow("verify", spec, out, seed, settings, as_json, board)
    flow(level=level.lower(), steps=steps, waves=waves)


@app.command()
def compare(
    spec: SpecFile,
    seeds: Seeds = 10,
    out: Out = None,
    seed: Seed = None,
    settings: Set = None,
    as_json: Json = False,
) -> None:
    """Tell whether fixed point learns as well as float."""
    _flow("compare", spec, out, seed, settings, as_json)(seeds=seeds)


@app.command()
def build(
    spec: SpecFile,
    board: Board = None,
    out: Out = None,
    seed: Seed = None,
    settings: Set = None,
    as_json: Json = False,
) -> None:
    """Make a bitstream with Yosys and nextpnr."""
    _flow("build", spec, out, seed, settings, as_json, board)()


@app.command()
def new(
    kind: Annotated[str, Argument(help="actor-critic")],
    out: Annotated[
        Path | None,
        Option("--out", metavar="PATH", help="A folder or a .toml file. Default: print it."),
    ] = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Print a commented starter spec."""
    from cognimat.kinds import find_kind

    with _failures(as_json):
        text = find_kind(kind.lower()).starter
        text = text if seed is None else re.sub(r"(?m)^seed = \d+", f"seed = {seed}", text)
        file = out and (out if out.suffix == ".toml" else out / f"{kind.lower()}.toml")
        if file:
            if file.exists():
                raise InputError("exists already; choose another --out", file=file)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, "utf-8")
    result = {"spec": file and str(file), "text": text}
    typer.echo(json.dumps(result) if as_json else file or text.rstrip())


@app.command()
def doctor(as_json: Json = False) -> None:
    """Show which tools were found, and how to get the rest."""
    from cognimat.flows.doctor import doctor

    with _failures(as_json):
        _finish("doctor", doctor(), as_json)


def _flow(
    name: str,
    file: Path,
    out: Path | None,
    seed: int | None,
    settings: list[str] | None,
    as_json: bool,
    board: str | None = None,
) -> Callable[..., None]:
    """A function that runs one flow on the resolved spec, with that flow's own options."""

    def start(**options: Any) -> None:
        from cognimat import api, progress
        from cognimat.spec.reader import parse_settings

        with _failures(as_json), blame(file):
            flags = {"seed": seed, "hardware.board": board}
            changes = parse_settings(settings or ())
            changes |= {key: value for key, value in flags.items() if value is not None}
            with progress.shown():
                spec = api.resolve(api.load(file, changes))
                flow = pkgutil.resolve_name(f"cognimat.flows.{name}:{name}")
                result = flow(spec, out or Path("build", file.stem), **options)
            _finish(name, result, as_json)

    return start


def _finish(name: str, result: dict[str, Any], as_json: bool) -> None:
    from cognimat.report.text import summary

    typer.echo(json.dumps(result) if as_json else summary(name, result))
    if "error" in result:
        typer.echo(f"failed: {result['error']}", err=True)
        raise typer.Exit(1)


@contextmanager
def _failures(as_json: bool) -> Iterator[None]:
    """Whatever a user can act on ends in one message and an exit status."""
    try:
        try:
            yield
        except OSError as error:
            problem = f"{error.strerror or error}; check the path, your access to it and the disk"
            raise InputError(problem, file=error.filename) from None
    except CognimatError as error:
        if as_json:
            typer.echo(json.dumps({"error": str(error)}))
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(error.exit_status) from None


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Amaranth says this of every block when a command stops early.
    warnings.filterwarnings("ignore", ".* created but never used")
    app(prog_name="cognimat")
