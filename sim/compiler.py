"""From a cog's Verilog to a library with the native harness in it."""

from collections.abc import Sequence
from functools import cache
from importlib import resources
from pathlib import Path

from cognimat.hdl.netlist import TOP
from cognimat.tools import process, verilator
from cognimat.tools.cache import cached

#: Generated Verilog relies on implicit widths and on incomplete cases, which Verilator lints.
VERILATOR_OPTIONS = ["-Wno-fatal", "-Wno-lint", "-Wno-style", "--x-initial", "0", "--x-assign", "0"]
#: Bytes of Verilog up to which one compiler is done sooner than several that each read the headers.
_SMALL = 1_500_000
_HEADER, _OBJECTS = "runtime.h", ("verilated.o", "verilated_threads.o")


_ARGUMENTS = [
    *("--cc", "--exe", "--build", "-O3", "--top-module", TOP, "-Mdir", "obj", "-o", "cog.so"),
    *("--no-timing", "--timescale", "1ns/1ns", *VERILATOR_OPTIONS),
    *("-CFLAGS", "-fPIC -fvisibility-inlines-hidden"),
    # conda's compiler has a newer C++ library than the one that Python has already loaded.
    *("-LDFLAGS", "-shared -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL,-Bsymbolic"),
]


def _verilate(folder: Path, verilog: str, *arguments: str, **variables: str) -> None:
    """`variables` are the values with which those of Verilator's makefile begin."""
    tool = verilator.require()
    (folder / "cog.v").write_text(verilog)
    (folder / _HEADER).write_text('#include "verilated.h"\n')
    command: list[str | Path] = [tool.program, *_ARGUMENTS, "cog.v", *arguments]
    process.run("Verilator", command, cwd=folder, env=tool.environment() | variables)


@cache
def _runtime(optimisation: str) -> Path:
    """Verilator's objects and its precompiled header, which cost more than a small cog does."""
    tool = verilator.require()

    def build(folder: Path) -> list[Path]:
        # The header is too large to keep in ccache as well.
        for make in (" ".join(_OBJECTS), f"OPT_FAST={optimisation} OBJCACHE= {_HEADER}.fast.gch"):
            _verilate(folder, f"module {TOP}; endmodule", "-MAKEFLAGS", make)
        (folder / "obj" / f"{_HEADER}.fast.gch").rename(folder / "obj" / f"{_HEADER}.gch")
        return [folder / "obj" / name for name in (*_OBJECTS, f"{_HEADER}.gch")]

    return cached("runtimes", [str(tool.program), tool.version, optimisation, *_ARGUMENTS], build)


def library_of(verilog: str, optimisation: str, options: Sequence[str] = ()) -> Path:
    """`optimisation` is for the C++ compiler, and `options` are for Verilator."""
    harness = resources.files("cognimat.sim").joinpath("harness.cpp").read_text()

    def build(folder: Path) -> list[Path]:
        (folder / "harness.cpp").write_text(harness)
        if options or len(verilog) > _SMALL:
            make = f"OPT_FAST={optimisation}"
            _verilate(folder, verilog, *options, "-MAKEFLAGS", make, "harness.cpp")
        else:
            # The harness joins the model's one file. A compiler that cannot use the precompiled
            # header reads the plain one beside it.
            for file in _runtime(optimisation).iterdir():
                (folder / file.name).symlink_to(file)
            make = f"'OPT_FAST={optimisation} -include ../{_HEADER}' OBJCACHE="
            make += " VM_PARALLEL_BUILDS=0 VM_GLOBAL_FAST="
            objects = " ".join(["Vcog__ALL.o", *(f"../{name}" for name in _OBJECTS)])
            as_one = ("-MAKEFLAGS", make, "-LDFLAGS", objects)
            _verilate(folder, verilog, *as_one, VM_SUPPORT_FAST="harness")
        return [folder / "obj" / "cog.so"]

    inputs = [verilog, harness, verilator.require().version, optimisation, *_ARGUMENTS, *options]
    return cached("native", inputs, build) / "cog.so"
