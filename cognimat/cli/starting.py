"""The commands for getting started, which take no spec."""

import json
import re
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cognimat.cli.shared import Json, Seed, failures, finish
from cognimat.errors import InputError

_KINDS = "actor-critic, dynamic-net, cognitive-map, situational or ensemble-net."


def new(
    kind: Annotated[str, Argument(help=_KINDS)],
    out: Annotated[
        Path | None,
        Option("--out", metavar="PATH", help="A folder or a .toml file. Default: print it."),
    ] = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Print a commented starter spec."""
    from cognimat.files import write_atomically
    from cognimat.kinds import find_kind

    with failures(as_json):
        text = find_kind(kind.lower()).starter
        text = text if seed is None else re.sub(r"(?m)^seed = \d+", f"seed = {seed}", text)
        file = out and (out if out.suffix == ".toml" else out / f"{kind.lower()}.toml")
        if file:
            if file.exists():
                raise InputError("exists already; choose another --out", file=file)
            write_atomically(file, text.encode())
    result = {"spec": file and str(file), "text": text}
    typer.echo(json.dumps(result) if as_json else file or text.rstrip())


def doctor(as_json: Json = False) -> None:
    """Show which tools were found, and how to get the rest."""
    from cognimat.flows.doctor import doctor

    with failures(as_json):
        finish("doctor", doctor(), as_json)


COMMANDS = (new, doctor)
