"""A cog that is hardware, simulated or real, behind the same interface as a golden model."""

import ctypes
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cognimat.errors import CheckFailed
from cognimat.golden import ports
from cognimat.golden.cog import FAILED, Backend
from cognimat.golden.jit import Numbers, call
from cognimat.spec.formats import WORD
from cognimat.spec.state import Layout, State

#: Cycles to wait for an answer, beyond those that the cog is known to take.
PATIENCE = 10_000


class Silent(CheckFailed):
    def __str__(self) -> str:
        return "the design stopped answering: a handshake never completed"


class Engine(ABC):
    """Moves opaque words through a cog's streams and bus."""

    description: str
    #: Where the last `run` offered its samples back to back, the cycles from its first to its last.
    cycles = 0
    error: BaseException | None = None

    def __init__(self, sample_words: int, result_words: int) -> None:
        self.sample_words, self.result_words = sample_words, result_words

    @abstractmethod
    def run(self, samples: Numbers, stalls: int = 0) -> Numbers:
        """A row of uint32 words for each. A non-zero `stalls` seeds random pauses."""

    @abstractmethod
    def access(self, addresses: Numbers, data: Numbers, *, write: bool) -> None:
        """Write the uint64 `data` to the state bus, or read into it."""

    def reset(self, sample: Numbers, cycles: int) -> None:
        """Offer `sample` for `cycles`, then reset the cog with whatever is in flight."""
        raise NotImplementedError

    def trace(self, path: Path) -> None:
        """Record a VCD waveform from now until `close`."""
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027 - most engines hold nothing
        pass

    def native_step(self) -> tuple[int, int]:
        """The address of ``int64 step(handle, sample, result)``, and the handle."""
        return ctypes.cast(self._callback, ctypes.c_void_p).value or 0, 0

    @cached_property
    def _callback(self) -> Any:
        def step(_: int, sample: Any, result: Any) -> int:
            try:
                answer = self.run(np.ctypeslib.as_array(sample, (1, self.sample_words)))
            except BaseException as error:  # it cannot pass through native code; `fail` raises it
                self.error = error
                return -1
            np.ctypeslib.as_array(result, answer.shape)[:] = answer
            return 0

        words = ctypes.POINTER(ctypes.c_uint32)
        return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, words, words)(step)


class Wires(NamedTuple):
    function: int
    handle: Numbers  #: The engine's handle, and whether it is still open.
    sample_fields: Numbers
    result_fields: Numbers
    sample: Numbers
    result: Numbers

    def step(self, sample: Numbers, result: Numbers) -> bool:
        if not self.handle[1]:
            return False
        ports.pack(self.sample_fields, sample, self.sample)
        status = call(
            self.function, self.handle[0], self.sample.ctypes.data, self.result.ctypes.data
        )
        ports.unpack(self.result_fields, self.result, result)
        return bool(status >= 0)


class Wired(Backend):
    def __init__(self, layout: Layout, engine: Engine) -> None:
        self._engine = engine
        function, handle = engine.native_step()
        self._handle = np.array([handle, True], np.int64)
        fields = ports.bit_fields(layout.sample), ports.bit_fields(layout.result)
        buffers = (
            np.zeros(count, np.uint32) for count in (engine.sample_words, engine.result_words)
        )
        super().__init__(layout, Wires(function, self._handle, *fields, *buffers), fixed=True)
        self.description = engine.description

    @property
    def engine(self) -> Engine:
        if not self._handle[1]:
            raise ValueError("this agent is closed")
        return self._engine

    def specialise(self) -> None:
        pass  # the time goes to the simulator

    def run(self, samples: Numbers, stalls: int = 0) -> Numbers:
        words = self.engine.run(ports.to_words(self.layout.sample, samples), stalls)
        return ports.from_words(self.layout.result, words)

    def read(self) -> State:
        state = {}
        for array in self.layout.state:
            data = np.zeros(array.size, np.uint64)
            self.engine.access(array.addresses(), data, write=False)
            spare = 64 - array.format.width
            codes = data if array.format == WORD else data.view(np.int64)
            codes = codes << spare >> spare if array.format.signed else codes
            state[array.name] = codes.reshape(array.shape)
        return state

    def write(self, state: State, *, over_zeros: bool = False) -> None:
        """With `over_zeros`, the cog is known to hold only zeros, so those are not sent."""
        for name, codes in state.items():
            array = self.layout.state[name]
            data = np.broadcast_to(codes, array.shape).astype(np.uint64).ravel()
            sent = data != 0 if over_zeros else slice(None)
            self.engine.access(array.addresses()[sent], data[sent], write=True)

    def fail(self, status: int) -> BaseException:
        return self.engine.error or Silent() if status == FAILED else super().fail(status)

    def close(self) -> None:
        if self._handle[1]:
            self._handle[:] = 0
            self._engine.close()


def patience_for(cog: Any) -> int:
    """The bus may have to wait for a sample in flight, and then for work that it put off."""
    return int(PATIENCE + cog.clear_cycles + 2 * max(cog.latency, cog.interval))


def word_counts(cog: Any) -> tuple[int, int]:
    """How many 32-bit words the samples and the results of an Amaranth cog take."""
    sample, result = (len(stream.payload.as_value()) for stream in (cog.i, cog.o))
    return -(-sample // 32), -(-result // 32)


def as_integer(words: Numbers) -> int:
    return int.from_bytes(words.astype("<u4").tobytes(), "little")


def as_words(integers: list[int], count: int) -> Numbers:
    joined = b"".join(integer.to_bytes(4 * count, "little") for integer in integers)
    return np.frombuffer(joined, "<u4").reshape(len(integers), count).astype(np.uint32)
