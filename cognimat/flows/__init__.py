"""The commands, as functions: each takes a resolved spec and returns what `--json` prints.

Beside each is `lines`, which puts that result in a few lines for people.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cognimat.search.executor import Executor
    from cognimat.spec.schema import Spec


def first_stage(executor: "Executor", spec: "Spec", out: Path) -> tuple["Spec", dict[str, Any]]:
    """Run whatever the kind learns by before its cog runs. That flow has a function ``NAME_on``.

    Returns the spec that ships, and the flow's result under its name.
    """
    from cognimat.kinds import find_kind

    if (name := find_kind(spec.kind).first_stage(spec)) is None:
        return spec, {}
    found, result = getattr(import_module(f"cognimat.flows.{name}"), f"{name}_on")(
        executor, spec, out
    )
    return found, {name: result}


def summary(command: str, result: dict[str, Any]) -> str:
    """The lines of a result under its command's name. `run` has one for each stage."""
    if command == "run":
        stages = [summary(name, stage) for name, stage in result.items() if isinstance(stage, dict)]
        return "\n".join([*stages, f"{'report':9}{result['report']}"])
    lines = import_module(f"cognimat.flows.{command}").lines(result)
    return f"{command:9}" + f"\n{'':9}".join(lines)
