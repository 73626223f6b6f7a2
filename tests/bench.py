"""The cocotb testbench of one block: with stalls, then again after a reset in mid-flight."""

from functools import partial

import numpy as np
from amaranth.lib import data

import cognimat.golden.compiler  # noqa: F401 - so that a test can give numba a golden block
from cognimat.hdl.cog import Cog
from cognimat.sim.cocotb_runner import run_under_cocotb
from cognimat.sim.wired import as_integer, as_words


def _job(payloads, arrays, engine):
    words, passes = as_words(payloads, engine.sample_words), []
    for stalls in (1, 0):
        results = [as_integer(row) for row in engine.run(words, stalls)]
        state = {array.name: np.zeros(array.size, np.uint64) for array in arrays}
        for array in arrays:
            engine.access(array.addresses(), state[array.name], write=False)
        passes.append((results, state))
        engine.reset(words[0], 7)
    return passes, engine.cycles


def _plain(value):
    return list(value) if isinstance(value, data.Const) else value


def check(block, inputs, expected, state=None):
    """`inputs` and `expected` have a dictionary of fields for each step; `state` is the last."""
    cog, state = Cog(block), state or {}
    payloads = [cog.i.payload.shape().const(fields).as_bits() for fields in inputs]
    arrays = [block.table[name] for name in state]
    passes, cycles = run_under_cocotb(cog, partial(_job, payloads, arrays))
    for results, read in passes:
        for step, (result, wanted) in enumerate(zip(results, expected, strict=True)):
            fields = cog.o.payload.shape().from_bits(result)
            assert {name: _plain(fields[name]) for name in wanted} == wanted, (step, inputs[step])
        for array in arrays:
            mask = np.uint64(2**array.format.width - 1)
            assert (read[array.name] == state[array.name].astype(np.uint64).ravel() & mask).all()
    assert cycles == block.interval * (len(inputs) - 1)
