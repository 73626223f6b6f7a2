"""The command line. Each command imports its flow when it runs, so that `--help` is quick."""

import sys
import warnings

import typer

from cognimat.cli import delivery, hardware, learning, mapping, searching, starting

app = typer.Typer(
    help="Learning on open FPGAs: from a short spec to a verified bitstream.",
    epilog="Exit status: 0 success, 1 a check failed, 2 bad input.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (learning, searching, mapping, hardware, delivery, starting):
    for command in group.COMMANDS:
        app.command()(command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Amaranth says this of every block when a command stops early.
    warnings.filterwarnings("ignore", ".* created but never used")
    app(prog_name="cognimat")
