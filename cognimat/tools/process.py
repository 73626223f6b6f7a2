"""Running one outside program. No shell is involved, so arguments stay text."""

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from cognimat.errors import ToolError


class ProgramFailed(ToolError):
    def __init__(self, name: str, output: str) -> None:
        lines = output.strip().splitlines()
        errors = [line for line in lines if "error" in line.lower()][:8] or lines[-8:]
        super().__init__(f"{name} failed:\n" + "\n".join(f"  {line:.300}" for line in errors))
        self.output = output


def run(
    name: str,
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> str:
    """Returns all that the program printed."""
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env=env,
            timeout=timeout,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    except subprocess.TimeoutExpired:
        raise ProgramFailed(name, f"it was stopped after {timeout:g} s without finishing") from None
    except OSError as error:
        raise ProgramFailed(name, str(error)) from None
    if done.returncode:
        raise ProgramFailed(name, done.stdout)
    return done.stdout
