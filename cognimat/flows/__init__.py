"""The commands, as functions: each takes a resolved spec and returns what `--json` prints.

Beside each is `lines`, which puts that result in a few lines for people.
"""

from importlib import import_module
from typing import Any


def summary(command: str, result: dict[str, Any]) -> str:
    """The lines of a result under its command's name. `run` has one for each stage."""
    if command == "run":
        stages = [summary(name, stage) for name, stage in result.items() if isinstance(stage, dict)]
        return "\n".join([*stages, f"{'report':9}{result['report']}"])
    lines = import_module(f"cognimat.flows.{command}").lines(result)
    return f"{command:9}" + f"\n{'':9}".join(lines)
