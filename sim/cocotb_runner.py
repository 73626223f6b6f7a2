"""Runs a job against a cog under cocotb and Verilator."""

import os
import pickle
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import TypeVar, cast

from cocotb_tools import config
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from cognimat.errors import CognimatError, ToolError
from cognimat.hdl.cog import Cog
from cognimat.hdl.netlist import TOP
from cognimat.sim.compiler import VERILATOR_OPTIONS
from cognimat.sim.native import simulation_verilog
from cognimat.sim.wired import Engine, patience_for, word_counts
from cognimat.tools import verilator
from cognimat.tools.cache import cached
from cognimat.tools.process import ProgramFailed

T = TypeVar("T")


@contextmanager
def _runner_call(name: str, log: Path) -> Iterator[None]:
    """cocotb's runner takes its tools from this process's environment, and exits on a failure."""
    before = dict(os.environ)
    os.environ.update(verilator.require().environment())
    os.environ.pop("PYTEST_CURRENT_TEST", None)  # it checks results differently under pytest
    try:
        yield
    except (SystemExit, RuntimeError) as error:
        raise ProgramFailed(name, log.read_text() if log.exists() else str(error)) from None
    finally:
        os.environ.clear()
        os.environ.update(before)


def _compile(verilog: str) -> Path:
    def build(folder: Path) -> list[Path]:
        (folder / "cog.v").write_text(verilog)
        with _runner_call("Verilator", folder / "log"):
            get_runner("verilator").build(
                sources=[folder / "cog.v"],
                hdl_toplevel=TOP,
                build_dir=folder,
                build_args=list(VERILATOR_OPTIONS),
                timescale=("1ns", "1ps"),
                log_file=folder / "log",
            )
        return [folder / TOP]

    tools = [verilator.require().version, metadata.version("cocotb"), str(config.libs_dir)]
    return cached("cocotb", [verilog, *VERILATOR_OPTIONS, *tools], build) / TOP


def run_under_cocotb(
    cog: Cog,
    job: Callable[[Engine], T],
    *,
    verilog: str | None = None,
    testbench: str = "cognimat.sim.testbench",
) -> T:
    """Returns ``job(engine)``. The job runs in the simulator's process, so it must pickle.

    Anything short of a testbench that ran and passed is an error.
    """
    verilator.require()
    simulator = _compile(verilog or simulation_verilog(cog))
    with tempfile.TemporaryDirectory(prefix="cognimat-") as scratch:  # so no result can be stale
        folder = Path(scratch)
        shutil.copy(simulator, folder)
        job_file, log = folder / "job", folder / "log"
        job_file.write_bytes(pickle.dumps((job, word_counts(cog), patience_for(cog))))
        with _runner_call("The cocotb testbench", log):
            results = get_runner("verilator").test(
                test_module=testbench,
                hdl_toplevel=TOP,
                hdl_toplevel_lang="verilog",
                build_dir=folder,
                extra_env={"COGNIMAT_JOB": str(job_file)},
                log_file=log,
            )
            tests, failures = get_results(results)
        if failures or not tests:
            raise ProgramFailed("The cocotb testbench", log.read_text())
        if not job_file.with_suffix(".outcome").exists():
            raise ToolError("The cocotb testbench ended without running its job.")
        outcome = pickle.loads(job_file.with_suffix(".outcome").read_bytes())
    if isinstance(outcome, CognimatError):
        raise outcome
    return cast(T, outcome)
