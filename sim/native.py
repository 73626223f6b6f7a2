"""The native harness: a cog compiled by Verilator into a library, for long runs."""

import ctypes
import os
import re
from ctypes import c_bool, c_char_p, c_int64, c_uint64, c_void_p
from pathlib import Path

import numpy as np

from cognimat.golden.jit import Numbers
from cognimat.hdl.cog import Cog
from cognimat.hdl.netlist import rtlil_of
from cognimat.sim.compiler import library_of
from cognimat.sim.wired import Engine, Silent, patience_for, word_counts
from cognimat.tools import verilator, yowasp

_SIGNATURES = {
    "cog_open": (c_void_p, c_int64, c_int64, c_int64),
    "cog_close": (None, c_void_p),
    "cog_run": (c_int64, c_void_p, c_void_p, c_void_p, c_int64, c_uint64),
    "cog_access": (c_int64, c_void_p, c_void_p, c_void_p, c_int64, c_bool),
    "cog_reset": (None, c_void_p, c_void_p, c_int64),
    "cog_trace": (None, c_void_p, c_char_p),
    "cog_cover": (None, c_void_p, c_char_p),
}


def simulation_verilog(cog: Cog) -> str:
    """The cog's Verilog, less the line per word that sets a memory to the 0 it starts at anyway."""

    def without_zeros(block: re.Match[str]) -> str:
        return re.sub(r"(?m)^ +\S+ ?\[\d+\] = \d+'h0+;\n", "", block[0])

    # Outside an `initial` block, the same line clears one bit of a register.
    verilog = yowasp.verilog_from(rtlil_of(cog))
    return re.sub(r"(?ms)^  initial begin$.*?^  end$", without_zeros, verilog)


class Native(Engine):
    def __init__(
        self,
        cog: Cog,
        *,
        verilog: str | None = None,
        waves: bool = False,
        optimise: bool = True,
        coverage: Path | None = None,
    ) -> None:
        """`verilog` stands in for the cog's own. To `optimise` a netlist takes too long to pay.

        `close` writes Verilator's counts of branches and toggles to `coverage`.
        """
        super().__init__(*word_counts(cog))
        self.description = f"Verilator {verilator.require().version}"
        verilog = verilog or simulation_verilog(cog)
        options = ["--trace"] * waves + ["--coverage-line", "--coverage-toggle"] * bool(coverage)
        library = library_of(verilog, "-O2" if optimise else "-O0", options)
        self._coverage = coverage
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
        if self._coverage:
            self._library.cog_cover(self._handle, os.fsencode(self._coverage))
        self._library.cog_close(self._handle)
