"""The host's protocol against the whole shell, simulated at its two serial pins."""

import os

import numpy as np
import pytest
from support import KIND, declared, write

from cognimat import ToolError
from cognimat.backends import cog_of
from cognimat.boards import protocol
from cognimat.boards.shell import Shell
from cognimat.sim.pysim import Stepper
from cognimat.sim.serial_engine import SerialEngine
from cognimat.sim.wired import Wired

DIVISOR = 4
SPEC = declared({"traces.length": 1, "traces.delay": 0}, {"discrete": 2})


class Wire:
    """A serial port with the shell at its far end. `spoil` may change what is sent and read."""

    name = "a simulated wire"

    def __init__(self, spoil=lambda data: data):
        shell = Shell(cog_of(SPEC), protocol.Frames.of(KIND.layout(SPEC)), DIVISOR * protocol.BAUD)
        self.link, self.stepper, self.spoil = shell.link, Stepper(shell), spoil

    async def exchange(self, data):
        context, heard = self.stepper.context, []
        for bit in [b for byte in data for b in (0, *(byte >> n & 1 for n in range(8)), 1)]:
            context.set(self.link.rx, bit)
            for _ in range(DIVISOR):
                await context.tick()
                heard.append(context.get(self.link.tx))
        while not all(heard[-40 * DIVISOR :]) or len(heard) < (len(data) + 4) * 10 * DIVISOR:
            await context.tick()
            heard.append(context.get(self.link.tx))
        reply = []
        while 0 in heard:
            heard = heard[heard.index(0) + DIVISOR // 2 :]
            reply.append(sum(heard[(n + 1) * DIVISOR] << n for n in range(8)))
            heard = heard[9 * DIVISOR :]
        return bytes(reply)

    def write(self, data):
        self.reply = self.stepper.wait(self.exchange(self.spoil(data)))

    def read(self, size):
        return self.spoil(self.reply)

    def reset_input_buffer(self):
        self.reply = b""


def test_a_noisy_link_takes_each_step_once():
    turns = iter(range(10_000))

    def spoil(data):
        return data[:-1] + bytes([data[-1] ^ 4]) if data and next(turns) % 5 == 3 else data

    layout, model = KIND.layout(SPEC), KIND.model(SPEC, fixed=True)
    board, samples = (
        Wired(layout, SerialEngine(Wire(spoil), layout)),
        next(KIND.stimulus(SPEC, 8)).samples,
    )
    for cog in (model, board):
        cog.write({"critic.weight": np.array([[-1000, 77]])})
    assert (board.run(samples) == model.run(samples)).all()
    for name in ("samples", "critic.weight"):
        array, words = layout.state[name], np.zeros(layout.state[name].size, np.uint64)
        board.engine.access(array.addresses(), words, write=False)
        assert words.tolist() == [
            int(code) % 2**array.format.width for code in model.read()[name].flat
        ]


def test_another_design_is_refused():
    other = KIND.layout(declared({"traces.length": 2, "traces.delay": 0}, {"discrete": 2}))
    with pytest.raises(ToolError, match="holds another design"):
        SerialEngine(Wire(), other)


def test_a_silent_port_times_out_with_advice(cli):
    ends = os.openpty()
    answer = cli("train", write(), "--backend", "board", "--port", os.ttyname(ends[1]))
    for end in ends:
        os.close(end)
    assert answer.status == 1
    assert "Check that the bitstream for this spec is loaded" in answer.err
