"""The host's end of the serial protocol."""

import binascii
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import serial

from cognimat.boards import protocol
from cognimat.errors import ToolError

#: Longer than the gap that makes a board forget a broken request, plus the 16 ms for which a USB
#: adapter may hold a reply back.
RETRY_SECONDS = 0.03
TRIES = 100
_POLL_SECONDS = 0.005
_LISTENING_BYTES = 256
#: The payload of the widest sample that a cog can have.
_LONGEST_BYTES = 8192


class PortError(ToolError):
    """The serial device is missing, or cannot be opened."""


def open_port(device: str) -> serial.Serial:
    try:
        port = serial.Serial(
            device, protocol.BAUD, timeout=_POLL_SECONDS, write_timeout=10, exclusive=True
        )
    except (OSError, ValueError) as error:
        raise PortError(
            f"{error}; check the cable, the device's name, your access to it, and that no other "
            "program has it open"
        ) from None
    # It cuts an FTDI adapter's 16 ms to 1 ms. Only Linux has it, and not for every device.
    with suppress(AttributeError, NotImplementedError, ValueError):
        port.set_low_latency_mode(True)
    return port


def _checksum(data: bytes) -> int:
    """It is 0 for a whole frame, and stays 0 when zeros follow."""
    return binascii.crc_hqx(data, 0xFFFF)


def _frame(body: bytes) -> bytes:
    return body + _checksum(body).to_bytes(2)


class Host:
    """Greets the board on `port`, and checks its design. `clock` gives the board's time."""

    def __init__(
        self,
        port: Any,
        frames: protocol.Frames,
        *,
        clock: Callable[[], float] = time.monotonic,
        tries: int = TRIES,
    ) -> None:
        self._port, self._frames, self._clock, self._tries = port, frames, clock, tries
        self._sequence = self.retries = 0
        self._heard = bytearray()
        #: Once this is a list, it gathers the payloads of telemetry that arrive among the replies.
        self.records: list[bytes] | None = None
        fingerprint = self._exchange(protocol.HELLO, 0)
        if fingerprint is None and not self._hears_any_design():
            raise ToolError(
                f"no answer from {port.name}. Check that the bitstream for this spec is loaded, "
                "and that this is the board's serial port (the iCEBreaker's is the second of its "
                "two)"
            )
        if fingerprint != frames.fingerprint:
            raise ToolError(
                f"the board on {port.name} holds another design; load this spec's with "
                "`cognimat flash`, or give the spec that the board was built from"
            )

    def request(self, operation: int, payload: int = 0) -> int:
        answer = self._exchange(operation, payload)
        if answer is None:
            raise ToolError(
                f"the board on {self._port.name} stopped answering; check its power and the cable, "
                "load the bitstream again, and resume from the last checkpoint"
            )
        return answer

    def _exchange(self, operation: int, payload: int) -> int | None:
        """A retry has the same header, so the board does not carry it out again."""
        self._sequence = (self._sequence + 1) % protocol.SEQUENCES
        header = self._sequence << 2 | operation
        frame = _frame(bytes([header]) + payload.to_bytes(self._frames.request_bytes, "little"))
        size = self._frames.reply_bytes + protocol.OVERHEAD_BYTES
        for _ in range(self._tries):
            deadline, late = self._send(frame, self._frames.seconds), False
            while not late:
                late = self._clock() > deadline  # first, so that a stalled host still reads
                self._heard += self._receive(max(1, size - len(self._heard)))
                if reply := self._sift(header):
                    return self._payload(reply)
            self.retries += 1
        return None

    def listen(self, seconds: float) -> None:
        """Gather records for so long."""
        deadline = self._clock() + seconds
        while self._clock() < deadline:
            self._heard += self._receive(_LISTENING_BYTES)
            self._sift(None)

    def _sift(self, header: int | None) -> bytes | None:
        """The reply with `header`, if it has come. It slides over noise and old replies."""
        heard, frames = self._heard, self._frames
        while heard:
            is_record = heard[0] == protocol.RECORD and frames.record_bytes
            size = protocol.OVERHEAD_BYTES + (
                frames.record_bytes if is_record else frames.reply_bytes
            )
            wanted = is_record or heard[0] & ~protocol.GREETED == header
            if wanted and len(heard) < size:
                break
            if not wanted or _checksum(frame := bytes(heard[:size])):
                del heard[0]
                continue
            del heard[:size]
            if not is_record:
                return frame
            if self.records is not None:
                self.records.append(frame[1:-2])
        return None

    def _payload(self, reply: bytes) -> int:
        if not reply[0] & protocol.GREETED:
            raise ToolError(
                f"the board on {self._port.name} was reset, and has lost its state; check its "
                "power, and resume from the last checkpoint"
            )
        return int.from_bytes(reply[1:-2], "little")

    def _hears_any_design(self) -> bool:
        """Another design may have frames of another size. Zeros make a HELLO fit them all."""
        hello = _frame(bytes([protocol.HELLO])) + bytes(_LONGEST_BYTES)
        deadline, heard = self._send(hello, 2 * len(hello) * protocol.BYTE_SECONDS), b""
        while self._clock() <= deadline:
            heard += self._receive(1)
        heard += self._receive(1)
        return heard[:1] == bytes([protocol.HELLO | protocol.GREETED]) and not _checksum(heard)

    def _send(self, frame: bytes, seconds: float) -> float:
        """Returns when an answer that takes `seconds` on the wire is overdue."""
        deadline = self._clock() + seconds + RETRY_SECONDS
        try:
            self._port.write(frame)
        except OSError as error:
            raise self._lost(error) from None
        return deadline

    def _receive(self, count: int) -> bytes:
        """Waits a moment for `count` bytes, and takes any more that there are."""
        try:
            return bytes(self._port.read(max(count, self._port.in_waiting)))
        except OSError as error:
            raise self._lost(error) from None

    def _lost(self, error: OSError) -> ToolError:
        return ToolError(f"{self._port.name}: {error}; check the cable")
