"""Faults that are put into the hardware on purpose."""

import inspect
from types import ModuleType
from unittest import mock

from amaranth import Signal

from cognimat.hdl.block import delayed
from cognimat.hdl.ram import Ram


def planted(module, old, new):
    """A copy of `module`, with the one `old` in its source replaced."""
    source, copy = inspect.getsource(module), ModuleType(module.__name__)
    assert source.count(old) == 1
    exec(source.replace(old, new), vars(copy))
    return copy


def colliding_rams(nonsense):
    """Within it, a RAM gives ``nonsense(width)`` for a row that is read as it is written."""
    elaborate = Ram.elaborate

    def spoilt(ram, platform):
        m, collided = elaborate(ram, platform), Signal(reset_less=True)
        with m.If(ram.read):
            m.d.sync += collided.eq(ram.write.any() & (ram.read_row == ram.write_row))
        with m.If(delayed(m, collided, ram.latency - 1)):
            m.d.comb += ram.read_data.eq(nonsense(len(ram.read_data)))
        return m

    return mock.patch.object(Ram, "elaborate", spoilt)
