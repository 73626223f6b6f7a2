"""The native harness: a cog compiled by Verilator into a library, for long runs."""

import ctypes
import os
import re
from ctypes import c_bool, c_char_p, c_int64, c_uint64, c_void_p
from importlib import resources
from pathlib import Path

import numpy as np

from cognimat.golden.jit import Numbers
from cognimat.hdl.cog import Cog
from cognimat.hdl.netlist import TOP, rtlil_of
from cognimat.sim.wired import Engine, Silent, patience_for, word_counts
from cognimat.tools import process, verilator, yowasp
from cognimat.tools.cache import cached

#: Generated Verilog relies on implicit widths and on incomplete cases, which Verilator lints.
VERILATOR_OPTIONS = ["-Wno-fatal", "-Wno-lint", "-Wno-style", "--x-initial", "0", "--x-assign", "0"]

_SIGNATURES = {
    "cog_open": (c_void_p, c_int64, c_int64, c_int64),
    "cog_close": (None, c_void_p),
    "cog_run": (c_int64, c_void_p, c_void_p, c_void_p, c_int64, c_uint64),
    "cog_access": (c_int64, c_void_p, c_void_p, c_void_p, c_int64, c_bool),
    "cog_reset": (None, c_void_p, c_void_p, c_int64),
    "cog_trace": (None, c_void_p, c_char_p),
}


def simulation_verilog(cog: Cog) -> str:
    """The cog's Verilog, less the line per word that sets a memory to the 0 it starts at anyway."""

    def without_zeros(block: re.Match[str]) -> str:
        return re.sub(r"(?m)^ +\S+ ?\[\d+\] = \d+'h0+;\n", "", block[0])

    # Outside an `initial` block, the same line clears one bit of a register.
    verilog = yowasp.verilog_from(rtlil_of(cog))
    return re.sub(r"(?ms)^  initial begin$.*?^  end$", without_zeros, verilog)


def _compile(verilog: str, options: list[str], optimisation: str) -> Path:
    tool = verilator.require()
    harness = resources.files("cognimat.sim").joinpath("harness.cpp").read_text()
    arguments = [
        *("--cc", "--exe", "--build", "-O3", "--top-module", TOP, "-Mdir", "obj"),
        *("--no-timing", "--timescale", "1ns/1ns", *VERILATOR_OPTIONS, *options),
        *("-CFLAGS", "-fPIC -fvisibility-inlines-hidden", "-MAKEFLAGS", f"OPT_FAST={optimisation}"),
        # conda's compiler has a newer C++ library than the one that Python has already loaded.
        *("-LDFLAGS", "-shared -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL,-Bsymbolic"),
        *("-o", "cog.so", "cog.v", "harness.cpp"),
    ]

    def build(folder: Path) -> list[Path]:
        (folder / "cog.v").write_text(verilog)
        (folder / "harness.cpp").write_text(harness)
        process.run("Verilator", [tool.program, *arguments], cwd=folder, env=tool.environment())
        return [folder / "obj" / "cog.so"]

    return cached("native", [verilog, harness, tool.version, *arguments], build) / "cog.so"


class Native(Engine):
    def __init__(
        self, cog: Cog, *, verilog: str | None = None, waves: bool = False, optimise: bool = True
    ) -> None:
        """`verilog` stands in for the cog's own. To `optimise` a netlist takes too long to pay."""
        super().__init__(*word_counts(cog))
        self.description = f"Verilator {verilator.require().version}"
        verilog = verilog or simulation_verilog(cog)
        library = _compile(verilog, ["--trace"] * waves, "-O2" if optimise else "-O0")
        self._library = ctypes.CDLL(str(library))
        for name, (result, *arguments) in _SIGNATURES.items():
            function = getattr(self._library, name)
            function.restype, function.argtypes = result, arguments
        patience = patience_for(cog)
        self._handle = self._library.cog_open(self.sample_words, self.result_words, patience)

    def native_step(self) -> tuple[int, int]:
        return ctypes.cast(self._library.cog_step, c_void_p).value or 0, self._handle

    def run(self, samples: Numbers, stalls: int = 0) -> Numbers:
        results = np.zeros((len(samples), self.result_words), np.uint32)
        pointers = samples.ctypes.data, results.ctypes.data
        self.cycles = self._library.cog_run(self._handle, *pointers, len(samples), stalls)
        if self.cycles < 0:
            raise Silent
        return results

    def access(self, addresses: Numbers, data: Numbers, *, write: bool) -> None:
        pointers = addresses.ctypes.data, data.ctypes.data
        if self._library.cog_access(self._handle, *pointers, len(data), write) < 0:
            raise Silent

    def reset(self, sample: Numbers, cycles: int) -> None:
        self._library.cog_reset(self._handle, sample.ctypes.data, cycles)

    def trace(self, path: Path) -> None:
        self._library.cog_trace(self._handle, os.fsencode(path))

    def close(self) -> None:
        self._library.cog_close(self._handle)
