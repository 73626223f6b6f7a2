"""A board on a serial port, as an engine."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from cognimat.boards import protocol
from cognimat.boards.clock import clock_of
from cognimat.boards.host import Host, open_port
from cognimat.boards.shell import shell_of
from cognimat.errors import ToolError
from cognimat.golden.jit import Numbers
from cognimat.golden.ports import word_count
from cognimat.hdl.cog import Cog
from cognimat.hdl.io.loop import PinLoop
from cognimat.sim.bench import BenchBoard
from cognimat.sim.board import SimulatedBoard
from cognimat.sim.wired import Engine, as_integer, as_words
from cognimat.spec.io.design import ARMED, BORROWED
from cognimat.spec.loop import BUDGET
from cognimat.spec.schema import Spec
from cognimat.spec.state import Layout

#: The port that is no device, but the board's design in a simulator.
SIMULATED = "sim"
#: Simulated time has no hiccups, and passes slowly.
_SIMULATED_TRIES = 10


class Armed(ToolError):
    """The board controls a plant, and must not be disturbed."""


class SerialEngine(Engine):
    """It owns `port`, and the simulated `board` at its far end if there is one.

    `layout` is that of all that the shell holds, which is more than the cog if it has a plant.
    """

    def __init__(self, port: Any, layout: Layout, board: SimulatedBoard | None = None) -> None:
        super().__init__(word_count(layout.sample), word_count(layout.result))
        self.description = board.description if board else f"the board on {port.name}"
        self.port, self.layout, frames = port, layout, protocol.Frames.of(layout)
        with ExitStack() as opened:
            for owned in filter(None, (board, port)):
                opened.callback(owned.close)
            if board:
                self.host = Host(port, frames, clock=lambda: board.seconds, tries=_SIMULATED_TRIES)
            else:
                self.host = Host(port, frames)
            self._opened = opened.pop_all()

    @classmethod
    def simulating(cls, board: SimulatedBoard, layout: Layout) -> "SerialEngine":
        return cls(open_port(board.plug_in()), layout, board)

    def run(self, samples: Numbers, stalls: int = 0) -> Numbers:
        results = [self.host.request(protocol.SAMPLE, as_integer(row)) for row in samples]
        return as_words(results, self.result_words)

    def access(self, addresses: Numbers, data: Numbers, *, write: bool) -> None:
        operation = protocol.WRITE if write else protocol.READ
        for i, (address, word) in enumerate(zip(addresses.tolist(), data.tolist(), strict=True)):
            data[i] = self.host.request(operation, address << protocol.ADDRESS_SHIFT | word)

    def register(self, name: str, code: int | None = None) -> int:
        """Read one, or write `code` to it. Either way, returns what it held."""
        address = self.layout.state[name].base << protocol.ADDRESS_SHIFT
        if code is None:
            return self.host.request(protocol.READ, address)
        return self.host.request(protocol.WRITE, address | code % (1 << protocol.ADDRESS_SHIFT))

    def set_budget(self, steps: int) -> int:
        """Tell a plant on the chip how many steps to take. Returns how many it had left."""
        return self.register(BUDGET, steps) if BUDGET in self.layout.state else 0

    def take_over(self) -> None:
        """Make the cog the host's until `close`. A plant on the chip stops, but no real one."""
        self.set_budget(0)
        if ARMED in self.layout.state:
            self._opened.callback(self._give_back)
            self.register(BORROWED, 1)
            if self.register(ARMED):
                raise Armed(
                    f"{self.description} is armed and controls its plant; `fetch` what it has "
                    "learnt, and stop it first"
                )

    def _give_back(self) -> None:
        with suppress(ToolError):  # then the button stays dead, until a reset
            self.register(BORROWED, 0)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """A plant on the chip stands still meanwhile."""
        left = self.set_budget(0)
        try:
            yield
        finally:
            self.set_budget(left)

    def close(self) -> None:
        self._opened.close()


def connect(port: str, spec: Spec, cog: Cog) -> SerialEngine:
    """The board on `port`, which must hold `cog`. A plant on its chip or its pins runs on."""
    shell = shell_of(spec, cog, clock_of(spec).hz)
    if port != SIMULATED:
        return SerialEngine(open_port(port), shell.core.layout)
    if isinstance(shell.core, PinLoop):
        board: SimulatedBoard = BenchBoard(shell, shell.core.design)
    else:
        board = SimulatedBoard(shell, shell.clock_hz)
    return SerialEngine.simulating(board, shell.core.layout)
