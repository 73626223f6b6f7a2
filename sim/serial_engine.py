"""A board on a serial port, as an engine."""

from typing import Any

from cognimat.boards import protocol
from cognimat.boards.host import Host
from cognimat.golden.jit import Numbers
from cognimat.golden.ports import word_count
from cognimat.sim.wired import Engine, as_integer, as_words
from cognimat.spec.state import Layout


class SerialEngine(Engine):
    def __init__(self, port: Any, layout: Layout) -> None:
        super().__init__(word_count(layout.sample), word_count(layout.result))
        self.description = f"the board on {port.name}"
        self._port, self._host = port, Host(port, protocol.Frames.of(layout))

    def run(self, samples: Numbers, stalls: int = 0) -> Numbers:
        results = [self._host.request(protocol.SAMPLE, as_integer(row)) for row in samples]
        return as_words(results, self.result_words)

    def access(self, addresses: Numbers, data: Numbers, *, write: bool) -> None:
        operation = protocol.WRITE if write else protocol.READ
        for i, (address, word) in enumerate(zip(addresses.tolist(), data.tolist(), strict=True)):
            data[i] = self._host.request(operation, address << protocol.ADDRESS_SHIFT | word)

    def close(self) -> None:
        self._port.close()
