"""The cocotb testbench of any cog. It runs inside the simulator; `cocotb_runner` starts it."""

import os
import pickle
from collections.abc import Awaitable, Sequence
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.task import bridge, resume
from cocotb.triggers import FallingEdge, ReadOnly

from cognimat.errors import CognimatError
from cognimat.sim.driver import Driven, Driver
from cognimat.sim.wired import PATIENCE

JOB_VARIABLE = "COGNIMAT_JOB"
_INPUTS = "rst i_valid i_payload o_ready bus_hold bus_request bus_write bus_address bus_write_data"


class CocotbDriver(Driver):
    """Starts the clock of a cog's Verilog, and drives it.

    Inputs change on the falling edge and outputs are read once they have settled. So nothing
    depends on where a simulator resumes after a rising edge, which differs between them.
    """

    def __init__(self, dut: Any, patience: int = PATIENCE) -> None:
        super().__init__(patience)
        self._dut, self._falling = dut, FallingEdge(dut.clk)
        self._inputs = {name: getattr(dut, name) for name in _INPUTS.split() if hasattr(dut, name)}
        for signal in self._inputs.values():
            signal.value = 0
        Clock(dut.clk, 10, "ns", impl="gpi").start()

    async def cycle(self, inputs: dict[str, int], outputs: Sequence[str]) -> Sequence[int]:
        await self._falling
        for name in inputs.keys() & self._inputs.keys():
            self._inputs[name].value = int(inputs[name])
        await ReadOnly()
        return [int(getattr(self._dut, name).value) for name in outputs]


@cocotb.test()
async def run_job(dut: Any) -> None:
    """Hand an engine to the job, which is ordinary blocking code, and save what it returns."""
    file = Path(os.environ[JOB_VARIABLE])
    job, words, patience = pickle.loads(file.read_bytes())

    async def finish(coroutine: Awaitable[Any]) -> Any:
        return await coroutine

    engine = Driven(CocotbDriver(dut, patience), resume(finish), words)
    engine.description = (
        f"cocotb {cocotb.__version__} on {cocotb.SIM_NAME} {cocotb.SIM_VERSION.split()[0]}"
    )
    try:
        outcome = await bridge(lambda: job(engine))()
    except CognimatError as error:
        outcome = error
    file.with_suffix(".outcome").write_bytes(pickle.dumps(outcome))
