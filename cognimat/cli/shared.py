"""What the commands share: their options, and how a flow starts and ends."""

import json
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from cognimat.errors import CognimatError, InputError, blame

SpecFile = Annotated[Path, Argument(metavar="SPEC", help="The spec, a TOML file.")]
Out = Annotated[
    Path | None, Option("--out", metavar="DIR", help="For results. Default: build/<spec name>.")
]
Seed = Annotated[int | None, Option("--seed", metavar="N", help="Replaces the spec's seed.")]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Replaces a key. Repeatable.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Board = Annotated[str | None, Option(metavar="NAME", help="Replaces the spec's board.")]
Seeds = Annotated[
    int | None,
    Option(
        metavar="N", min=2, max=10_000, help="Paired seeds. Default: 10, and up to 80 if needed."
    ),
]
Margin = Annotated[
    float | None,
    Option(
        metavar="SHARE", min=1e-4, max=1, help="Of float's gain, that may be lost. Default: 0.05."
    ),
]
Workers = Annotated[
    int | None, Option(metavar="N", min=1, max=1024, help="Default: one for each core.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Of a Dask cluster to run on.")]


def flow_of(
    name: str,
    file: Path,
    out: Path | None,
    seed: int | None,
    settings: list[str] | None,
    as_json: bool,
    board: str | None = None,
    *,
    resolved: bool = True,
    reports: tuple[str, ...] = (),
) -> Callable[..., None]:
    """A function that runs one flow on the resolved spec, with that flow's own options.

    A flow that writes a report gets its `command` too, with the options that `reports` names.
    """

    def start(**options: Any) -> None:
        from cognimat import api, progress
        from cognimat.spec.reader import parse_settings

        with failures(as_json), blame(file):
            flags = {"seed": seed, "hardware.board": board}
            changes = parse_settings(settings or ())
            changes |= {key: value for key, value in flags.items() if value is not None}
            if reports:
                shown = {"seed": seed, "board": board} | {key: options[key] for key in reports}
                words = [f"--{key}={value}" for key, value in shown.items() if value is not None]
                words += [word for setting in settings or () for word in ("--set", setting)]
                options["command"] = shlex.join(["cognimat", name, str(file), *words])
            with progress.shown():
                spec = api.load(file, changes)
                spec = api.resolve(spec) if resolved else spec
                flow = getattr(import_module(f"cognimat.flows.{name}"), name)
                result = flow(spec, out or Path("build", file.stem), **options)
            finish(name, result, as_json)

    return start


def finish(name: str, result: dict[str, Any], as_json: bool) -> None:
    from cognimat.flows import summary

    typer.echo(json.dumps(result, default=str) if as_json else summary(name, result))
    if "error" in result:
        typer.echo(f"failed: {result['error']}", err=True)
        raise typer.Exit(1)


@contextmanager
def failures(as_json: bool) -> Iterator[None]:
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
