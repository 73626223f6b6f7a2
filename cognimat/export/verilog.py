"""The Verilog of an export, and a run of its testbench."""

import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from amaranth.back import rtlil

from cognimat.errors import CheckFailed
from cognimat.hdl.axi import AxiCog
from cognimat.hdl.cog import Cog
from cognimat.tools import process, verilator, yowasp
from cognimat.tools.cache import cached

_SCRIPT = (
    # Assignments, not `always @*`, which a SystemVerilog simulator does not run at time 0.
    "proc -norom; memory_collect; opt_clean -purge; "
    "delete s:0; "  # signals of no bits, which Verilog cannot express
    "setattr -mod -unset top -unset generator"  # `top` would take over the user's hierarchy
)


def verilog_of(cog: Cog, name: str) -> str:
    """The module `name`. Those under it are named after it, so two exports can share a design."""
    design = rtlil.convert(AxiCog(cog), name=name, emit_src=False)
    # What is kept apart is kept alive too, and the adders that only learning needs must go.
    release = "; setattr -unset keep a:keep" * cog.layout.state.frozen
    return yowasp.convert("write_verilog", design, _SCRIPT + release)


def compile_testbench(name: str, files: Mapping[str, str]) -> Path:
    """A program that runs the testbench under Verilator."""
    tool, sources = verilator.require(), [f"{name}_tb.v", f"{name}.v"]
    arguments = ["--binary", "--top-module", f"{name}_tb", "-Mdir", "obj", "-o", "bench", *sources]
    # conda's compiler has a newer C++ library than the system's.
    arguments += ["-LDFLAGS", "-static-libstdc++ -static-libgcc"] * (sys.platform == "linux")

    def build(folder: Path) -> list[Path]:
        for source in sources:
            (folder / source).write_text(files[source], "utf-8")
        process.run("Verilator", [tool.program, *arguments], cwd=folder, env=tool.environment())
        return [folder / "obj" / "bench"]

    inputs = [*(files[source] for source in sources), tool.version, *arguments]
    return cached("testbenches", inputs, build) / "bench"


def run_testbench(name: str, files: Mapping[str, str]) -> str:
    """Returns the simulator's name, if the testbench passes."""
    program = compile_testbench(name, files)
    with tempfile.TemporaryDirectory(prefix="cognimat-") as scratch:
        Path(scratch, f"{name}.vectors").write_text(files[f"{name}.vectors"], "utf-8")
        try:
            output = process.run("The testbench", [program], cwd=Path(scratch))
        except process.ProgramFailed as failure:
            output = failure.output
    if not output.startswith("PASS"):
        raise CheckFailed(f"the exported testbench fails: {output.strip().partition(chr(10))[0]}")
    return f"Verilator {verilator.require().version}"
