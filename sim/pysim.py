"""Amaranth's own simulator. It is slow, but needs nothing that pip does not install."""

from collections.abc import Awaitable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from amaranth import ClockDomain, Module, Value
from amaranth.sim import Simulator

from cognimat.hdl.cog import Cog
from cognimat.sim.driver import Driven, Driver
from cognimat.sim.wired import patience_for, word_counts


class Stepper:
    """Lets ordinary code run testbench coroutines one after another, in one simulation."""

    context: Any

    def __init__(self, design: Any) -> None:
        top = Module()
        top.domains.sync = self.domain = ClockDomain()
        top.submodules.dut = design
        self.simulator = Simulator(top)
        self.simulator.add_clock(1e-8)
        self.simulator.add_testbench(self._serve)
        self._job: Awaitable[Any] | None = None
        self._answer: Any = None

    async def _serve(self, context: Any) -> None:
        self.context = context
        while True:
            if self._job is not None:
                self._answer, self._job = await self._job, None
            await context.tick()

    def wait(self, job: Awaitable[Any]) -> Any:
        self._job = job
        while self._job is not None:
            self.simulator.advance()
        return self._answer


class _AmaranthDriver(Driver):
    def __init__(self, cog: Cog, stepper: Stepper) -> None:
        super().__init__(patience_for(cog))
        self._stepper = stepper
        self._ports = {"_".join(path): Value.cast(v) for path, _, v in cog.signature.flatten(cog)}
        self._ports["rst"] = stepper.domain.rst

    async def cycle(self, inputs: dict[str, int], outputs: Sequence[str]) -> Sequence[int]:
        context = self._stepper.context
        for name, value in inputs.items():
            context.set(self._ports[name], value)
        seen = [context.get(self._ports[name]) for name in outputs]
        await context.tick()
        return seen


class Pysim(Driven):
    description = "Amaranth's simulator"

    def __init__(self, cog: Cog) -> None:
        self._stepper, self._waves = Stepper(cog), ExitStack()
        super().__init__(_AmaranthDriver(cog, self._stepper), self._stepper.wait, word_counts(cog))

    def trace(self, path: Path) -> None:
        self._waves.enter_context(self._stepper.simulator.write_vcd(str(path)))

    def close(self) -> None:
        self._waves.close()
