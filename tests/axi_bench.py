"""The exported ports under cocotbext-axi. It runs inside the simulator; `test_export` starts it."""

import json
import os
import random
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge, Timer
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiResp,
    AxiStreamBus,
    AxiStreamSink,
    AxiStreamSource,
)

JOB = json.loads(os.environ["AXI_JOB"])
LINES = [line.split() for line in Path(JOB["vectors"]).read_text().splitlines()[1:-1]]
VECTORS = [(letter, int(first, 16), int(second, 16)) for letter, first, second in LINES]
SAMPLE = next(sample for letter, sample, _ in VECTORS if letter == "S")
ID, HOLD = 0, 4
test = cocotb.test(timeout_time=500, timeout_unit="us")


def pauses(seed):
    chance = random.Random(seed)
    while True:
        yield from [chance.random() < 0.4] * chance.choice([1, 1, 2, 30])


class Ports:
    def __init__(self, dut, stalls):
        self.dut, how = dut, {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False}
        Clock(dut.aclk, 10, "ns").start()
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), **how)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), **how)
        self.registers = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), **how)
        write, read = self.registers.write_if, self.registers.read_if
        channels = (
            write.aw_channel,
            write.w_channel,
            write.b_channel,
            read.ar_channel,
            read.r_channel,
        )
        for seed, channel in enumerate([self.source, self.sink, *channels] * stalls):
            channel.set_pause_generator(pauses(seed))

    def send(self, sample):
        self.source.send_nowait(sample.to_bytes(len(self.dut.s_axis_tdata) // 8, "little"))

    async def receive(self):
        return int.from_bytes((await self.sink.recv()).tdata, "little")


async def ports_of(dut, stalls=True):
    """After a reset."""
    dut.aresetn.value = 0
    await Timer(1, "ns")  # Icarus loses the drivers' immediate writes if they come at time 0
    ports = Ports(dut, stalls)
    await ClockCycles(dut.aclk, 2)
    dut.aresetn.value = 1
    return ports


@test
async def the_vectors_pass_with_stalls_and_other_traffic(dut):
    ports, due = await ports_of(dut), []
    registers, setting = ports.registers, JOB["setting"]

    async def meddle():
        """Accesses that change nothing must not disturb the streams."""
        while due:
            identity = cocotb.start_soon(registers.read_dword(ID))
            await registers.write_qword(setting, await registers.read_qword(setting))
            assert await identity == JOB["id"]

    for letter, first, second in VECTORS:
        if letter == "S":
            ports.send(first)
            due.append(second)
            continue
        meddling = cocotb.start_soon(meddle())
        while due:
            assert await ports.receive() == due.pop(0)
        await meddling
        if letter == "W":
            await registers.write_qword(first, second)
        else:
            assert await registers.read_qword(first) == second
    assert ports.sink.empty()


@test
async def a_write_heeds_its_strobes(dut):
    registers, counter = (await ports_of(dut)).registers, JOB["counter"]
    await registers.write(counter, b"abcdefgh")
    await registers.write(counter + 3, b"XY")
    assert (await registers.read(counter, 8)).data == b"abcXYfgh"


@test
async def a_stray_access_is_an_error_and_changes_nothing(dut):
    registers = (await ports_of(dut)).registers
    for offset in JOB["strays"]:
        assert (await registers.write(offset, b"\xff" * 4)).resp == AxiResp.SLVERR
        assert (await registers.read(offset, 4)).resp == AxiResp.SLVERR
    assert (await registers.write(ID, bytes(4))).resp == AxiResp.SLVERR
    assert await registers.read_dword(ID) == JOB["id"]
    for offset, element in JOB["initial"]:  # which also shows that the reset restored them
        assert await registers.read_qword(offset) == element


@test
async def hold_keeps_samples_out(dut):
    ports = await ports_of(dut)
    await ports.registers.write_dword(HOLD, 1)
    ports.send(SAMPLE)
    await ClockCycles(dut.aclk, 300)
    assert await ports.registers.read_dwords(HOLD, 1) == [1]
    assert await ports.registers.read_qword(JOB["counter"]) == 0
    await ports.registers.write_dword(HOLD, 0)
    await ports.receive()
    assert await ports.registers.read_qword(JOB["counter"]) == 1


@test
async def the_timing_is_that_of_the_data_sheet(dut):
    ports = await ports_of(dut, stalls=False)
    await ports.registers.read_dword(JOB["counter"])  # which waits for the memories to be cleared
    for _ in range(3):
        ports.send(SAMPLE)
    offered, answered = [], []
    for cycle in range(JOB["latency"] + 3 * JOB["interval"]):
        await RisingEdge(dut.aclk)
        offered += [cycle] * int(dut.s_axis_tvalid.value)
        answered += [cycle] * int(dut.m_axis_tvalid.value)
    assert answered == [offered[0] + JOB["latency"] + n * JOB["interval"] for n in range(3)]
