"""The protocol of a cog's streams and bus, for any simulator that Python steps cycle by cycle."""

import random
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from cognimat.golden.jit import Numbers
from cognimat.sim.wired import Engine, Silent, as_integer, as_words


class Driver(ABC):
    """Samples, results and bus words are plain unsigned integers here."""

    def __init__(self, patience: int) -> None:
        self._patience = patience
        self.cycles = 0  #: From the first sample of the last `run` to its last.

    @abstractmethod
    async def cycle(self, inputs: dict[str, int], outputs: Sequence[str]) -> Sequence[int]:
        """Set `inputs`, and return `outputs` as the next rising edge of the clock sees them."""

    async def run(self, samples: Sequence[int], stalls: int = 0) -> list[int]:
        """One result per sample. A non-zero `stalls` seeds random pauses on both streams."""
        chance = random.Random(stalls).random
        results: list[int] = []
        taken_at: list[int] = []
        sending = receiving = True
        offering = False
        now = answered_at = 0
        while min(len(results), len(taken_at)) < len(samples):
            if stalls:
                sending ^= chance() < 1 / 8
                receiving ^= chance() < 1 / 16
            inputs = {"o_ready": int(receiving)}
            if not offering and sending and len(taken_at) < len(samples):
                offering, inputs["i_payload"] = True, samples[len(taken_at)]
            inputs["i_valid"] = offering
            ready, valid, result = await self.cycle(inputs, ("i_ready", "o_valid", "o_payload"))
            now += 1
            if offering and ready:
                offering = False
                taken_at.append(now)
            if valid and receiving:
                results.append(result)
                answered_at = now
            if now - answered_at > self._patience:
                raise Silent
        self.cycles = taken_at[-1] - taken_at[0] if taken_at else 0
        await self.cycle({"i_valid": 0, "o_ready": 0}, ())
        return results

    async def access(self, addresses: Sequence[int], data: Sequence[int], write: bool) -> list[int]:
        """Write `data`, or read. Returns what the bus gave for each address."""
        answers = []
        for address, word in zip(addresses, data, strict=True):
            inputs = {"bus_hold": 1, "bus_request": 1, "bus_write": write}
            inputs |= {"bus_address": address, "bus_write_data": word}
            for _ in range(self._patience):
                ack, answer = await self.cycle(inputs, ("bus_ack", "bus_read_data"))
                if ack:
                    break
                inputs = {}
            else:
                raise Silent
            answers.append(answer)
        await self.cycle({"bus_hold": 0, "bus_request": 0}, ())
        return answers

    async def reset(self, sample: int = 0, cycles: int = 0) -> None:
        """Offer `sample` for `cycles`, then reset the cog with whatever is in flight."""
        for _ in range(cycles):
            await self.cycle({"i_valid": 1, "i_payload": sample}, ())
        await self.cycle({"i_valid": 0, "rst": 1}, ())
        await self.cycle({"rst": 0}, ())


class Driven(Engine):
    """An engine on a `Driver`. `wait` runs one of its coroutines to the end."""

    def __init__(
        self, driver: Driver, wait: Callable[[Awaitable[Any]], Any], words: tuple[int, int]
    ) -> None:
        super().__init__(*words)
        self._driver, self._wait = driver, wait

    def run(self, samples: Numbers, stalls: int = 0) -> Numbers:
        results = self._wait(self._driver.run([as_integer(row) for row in samples], stalls))
        self.cycles = self._driver.cycles
        return as_words(results, self.result_words)

    def access(self, addresses: Numbers, data: Numbers, *, write: bool) -> None:
        data[:] = self._wait(self._driver.access(addresses.tolist(), data.tolist(), write))

    def reset(self, sample: Numbers, cycles: int) -> None:
        self._wait(self._driver.reset(as_integer(sample), cycles))
