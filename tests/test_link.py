"""The host's protocol against the whole shell, simulated at its two serial pins."""

import itertools
import os
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import faults
import numpy as np
import pytest
from support import KIND, declared, resolved, write

import cognimat
from cognimat import InputError, ToolError
from cognimat.backends import cog_of
from cognimat.boards import protocol
from cognimat.boards.host import Host
from cognimat.boards.shell import shell_of
from cognimat.boards.uart import Uart
from cognimat.checkpoint import Checkpoint
from cognimat.flows import train
from cognimat.sim.board import SimulatedBoard
from cognimat.sim.pysim import Stepper
from cognimat.sim.serial_engine import SerialEngine
from cognimat.sim.wired import Wired

DIVISOR = 4
SPEC = declared({"traces.length": 1, "traces.delay": 0}, {"discrete": 2})
ON_BOARD = ("--backend", "board", "--port", "sim", "--json")
SAVED = Path("build/tiny/checkpoint.safetensors")


def levels(data):
    return [bit for byte in data for bit in (0, *(byte >> n & 1 for n in range(8)), 1)]


class Wire:
    """A serial port with the shell at its far end. It shares no code with the shell's UART."""

    name = "a simulated wire"

    def __init__(self):
        shell = shell_of(SPEC, cog_of(SPEC), DIVISOR * protocol.BAUD)
        self.link, self.stepper, self.reply = shell.link, Stepper(shell), b""

    async def exchange(self, data):
        context, heard = self.stepper.context, []
        for bit in levels(data):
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
        self.reply += self.stepper.wait(self.exchange(data))

    @property
    def in_waiting(self):
        return len(self.reply)

    def read(self, size):
        data, self.reply = self.reply[:size], self.reply[size:]
        return data

    def close(self):
        pass


class Lossy(Wire):
    """Of every five frames, it spoils a request and then a reply."""

    turns = itertools.count()

    def write(self, data):
        turn = next(self.turns) % 5
        super().write(data[:-1] + bytes([data[-1] ^ 4 * (turn == 1)]))
        if turn == 3:
            self.reply = self.reply[:-1] + bytes([self.reply[-1] ^ 4])


class Echoing(Wire):
    """Every reply comes twice, as when a retry crosses a late answer."""

    def write(self, data):
        super().write(data)
        super().write(data)


@pytest.mark.parametrize("wire", [Lossy, Echoing])
def test_each_step_is_taken_once(wire):
    layout, model = KIND.layout(SPEC), KIND.model(SPEC, fixed=True)
    board, samples = (
        Wired(layout, SerialEngine(wire(), layout)),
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


@pytest.mark.parametrize("divisor", [4, 4.5, 12, 13.5, 16.125])
@pytest.mark.parametrize("error", [-0.02, 0.02])
def test_the_uart_keeps_time_on_any_clock(divisor, error):
    """It hears a host whose rate is off, ignores a glitch, and sends bits at the true rate."""
    uart, data = Uart(divisor), b"\x00\xff\x55\xaa\x80\x01"
    stepper, period = Stepper(uart), divisor * (1 + error)
    line = [0, *[1] * 20]  # the glitch
    line += [[*levels(data), 1][int(cycle / period)] for cycle in range(int(61 * period))]

    async def listen():
        heard = []
        for level in line + [1] * 4:
            stepper.context.set(uart.rx, level)
            *_, valid, byte = await stepper.context.tick().sample(
                uart.received.valid, uart.received.payload
            )
            heard += [byte] * valid
        return bytes(heard)

    async def edges():
        stepper.context.set(uart.to_send.payload, 0x55)
        stepper.context.set(uart.to_send.valid, 1)
        tx = [(await stepper.context.tick().sample(uart.tx))[-1] for _ in range(int(10 * divisor))]
        return np.flatnonzero(np.diff(tx))

    assert stepper.wait(listen()) == data
    assert np.abs(stepper.wait(edges()) - divisor * np.arange(10)).max() <= 0.5


def test_a_clock_too_slow_for_the_link_is_refused():
    with pytest.raises(InputError, match=r"hardware\.clock_mhz: is too slow"):
        shell_of(SPEC, cog_of(SPEC), 3e6)


def test_a_silent_port_times_out_with_advice(cli):
    ends = os.openpty()
    answer = cli("train", write(), "--backend", "board", "--port", os.ttyname(ends[1]))
    for end in ends:
        os.close(end)
    assert answer.status == 1
    assert "Check that the bitstream for this spec is loaded" in answer.err
    assert not SAVED.exists()


def test_a_missing_device_is_named(cli):
    answer = cli("train", write(), "--backend", "board", "--port", "no such port")
    assert answer.status == 1
    assert "no such port" in answer.err


@pytest.mark.verilator
def test_a_noisy_board_ends_in_the_state_of_the_fixed_model(cli, monkeypatch):
    boards = faults.use(monkeypatch, faults.Noisy)
    answer = cli("train", write(), "--steps", 450, *ON_BOARD)
    assert answer.status == 0, answer.err
    assert len(boards[0].faults) == 6  # of three kinds, both ways
    fixed = cli("train", "tiny.toml", "--steps", 450, "--json")
    assert answer.json["state_sha256"] == fixed.json["state_sha256"]
    assert not [thread for thread in threading.enumerate() if "_serve" in thread.name]


@pytest.mark.verilator
@pytest.mark.parametrize(("how", "said"), [("resets", "was reset"), ("dies", "stopped answering")])
def test_a_board_that_fails_midway_leaves_the_last_checkpoint_whole(cli, monkeypatch, how, said):
    faults.use(monkeypatch, faults.failing_after(6000, how))
    monkeypatch.setattr(train, "SAVE_SECONDS", 0)
    answer = cli("train", write(), *ON_BOARD)
    assert answer.status == 1
    assert said in answer.err
    assert 0 < Checkpoint.load(SAVED).steps < 2000
    resumed = cli("train", "tiny.toml", "--resume", SAVED, "--json").json
    assert resumed["state_sha256"] == cli("train", "tiny.toml", "--json").json["state_sha256"]


@pytest.mark.verilator
@pytest.mark.parametrize("more", [-1, 9])
def test_a_design_with_frames_of_another_size_is_recognised(cli, more):
    spec = resolved(Path(write()))
    frames = protocol.Frames.of(KIND.layout(spec))
    frames = replace(frames, request_bytes=frames.request_bytes + more)
    board = SimulatedBoard(shell_of(spec, cog_of(spec), 12e6), 12e6)
    with closing(SerialEngine.simulating(board, KIND.layout(spec))) as engine:
        with pytest.raises(ToolError, match="holds another design"):
            Host(engine.port, frames, clock=lambda: board.seconds, tries=1)


@pytest.mark.verilator
def test_an_agent_runs_on_the_simulated_board(cli):
    observations = np.random.default_rng(1).uniform(-0.07, 0.07, (20, 2))
    samples = {"observation": observations, "reward": -np.ones(20)}
    with cognimat.open(write(), "board", port="sim") as board, cognimat.open("tiny.toml") as model:
        assert (board.run(samples)["value"] == model.run(samples)["value"]).all()
        assert board.state_sha256() == model.state_sha256()
