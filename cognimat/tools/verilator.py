"""Finding Verilator: on PATH, else from conda-forge into the cache, else not at all."""

import logging
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cognimat.errors import ToolError
from cognimat.files import cache_folder
from cognimat.tools import process
from cognimat.tools.cache import lock

log = logging.getLogger(__name__)

NEEDED = "5.036"  # by cocotb 2
INSTALLED = "5.052"
ADVICE = (
    f"Install Verilator {NEEDED} or later (https://verilator.org/guide/latest/install.html), "
    "or put micromamba, mamba or conda on PATH and cognimat will fetch it."
)


@dataclass(frozen=True)
class Verilator:
    program: Path
    version: str

    def environment(self) -> dict[str, str]:
        """For building. A conda prefix has its compiler and make beside Verilator."""
        path = os.pathsep.join([str(self.program.parent), os.environ.get("PATH", "")])
        # Verilator's helper scripts may run on another Python, which must not see our modules.
        changes = {"PATH": path, "MAKEFLAGS": rf"-j{os.cpu_count()} PYTHON3=python3\ -I"}
        if shutil.which("ccache", path=path):  # most of a build is Verilator's own runtime
            changes |= {"OBJCACHE": "ccache", "CCACHE_DIR": str(cache_folder() / "ccache")}
        return {**os.environ, **changes}


def _probe(program: Path) -> Verilator:
    path = os.pathsep.join([str(program.parent), os.environ.get("PATH", "")])
    answer = process.run(
        str(program), [program, "--version"], env={**os.environ, "PATH": path}, timeout=30
    )
    found = re.search(r"Verilator (\d+\.\d+)", answer)
    if not found or float(found[1]) < float(NEEDED):
        version = found[1] if found else "of no known version"
        raise ToolError(f"{program} is Verilator {version}, and {NEEDED} is needed.")
    return Verilator(program, found[1])


def _from_conda(*, install: bool) -> Verilator:
    prefix = cache_folder() / f"verilator-{INSTALLED}"
    complete, program = prefix / "installed-by-cognimat", prefix / "bin" / "verilator"
    with lock("verilator"):
        if complete.exists():
            with suppress(ToolError):  # else it is damaged, and is fetched again
                return _probe(program)
        conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if not conda:
            raise ToolError("There is no conda tool to fetch it with.")
        if os.environ.get("COGNIMAT_NO_INSTALL"):
            raise ToolError("COGNIMAT_NO_INSTALL forbids fetching it.")
        if not install:
            raise ToolError(f"{Path(conda).name} will fetch it when it is first needed.")
        log.warning(
            "Installing Verilator %s from conda-forge into %s (once, 1.3 GB). "
            "COGNIMAT_NO_INSTALL=1 forbids this.",
            INSTALLED,
            prefix,
        )
        complete.unlink(missing_ok=True)
        shutil.rmtree(prefix, ignore_errors=True)
        source = ["--override-channels", "-c", "conda-forge"]
        packages = [f"verilator={INSTALLED}", "ccache"]
        process.run(Path(conda).name, [conda, "create", "-y", "-p", prefix, *source, *packages])
        complete.touch()
    return _probe(program)


@cache
def find(*, install: bool = True) -> Verilator | str:
    """Verilator, or else why there is none."""
    reason = "Verilator is not on PATH."
    try:
        if on_path := shutil.which("verilator"):
            return _probe(Path(on_path))
    except ToolError as error:
        reason = str(error)
    try:
        return _from_conda(install=install)
    except ToolError as error:
        return f"{reason} {error}"


def require() -> Verilator:
    found = find()
    if isinstance(found, str):
        raise ToolError(f"{found} {ADVICE}")
    return found
