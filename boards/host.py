"""The host's end of the serial protocol."""

import binascii
from typing import Any

import serial

from cognimat.boards import protocol
from cognimat.errors import ToolError

TRIES = 5
TIMEOUT_SECONDS = 0.3


def open_port(device: str) -> serial.Serial:
    try:
        return serial.Serial(device, protocol.BAUD, timeout=TIMEOUT_SECONDS, exclusive=True)
    except (OSError, ValueError) as error:
        raise ToolError(
            f"{error}; check the cable, the device's name and your access to it"
        ) from None


def _checksum(data: bytes) -> bytes:
    return binascii.crc_hqx(data, 0xFFFF).to_bytes(2)


class Host:
    def __init__(self, port: Any, frames: protocol.Frames) -> None:
        self._port, self._frames, self._sequence = port, frames, 0
        if self.request(protocol.HELLO) != frames.fingerprint:
            raise ToolError(
                f"the board on {port.name} holds another design; load the bitstream that "
                "`cognimat build` makes from this spec"
            )

    def request(self, operation: int, payload: int = 0) -> int:
        self._sequence = (self._sequence + 1) % protocol.SEQUENCES
        header = self._sequence << 2 | operation
        frame = bytes([header]) + payload.to_bytes(self._frames.request_bytes, "little")
        size = self._frames.reply_bytes + 3
        for _ in range(TRIES):
            try:
                self._port.reset_input_buffer()
                self._port.write(frame + _checksum(frame))
                reply = self._port.read(size)
            except OSError as error:
                raise ToolError(f"{self._port.name}: {error}; check the cable") from None
            if len(reply) != size or reply[-2:] != _checksum(reply[:-2]):
                continue
            if reply[0] == header:
                raise ToolError("the board was reset, and lost its state; resume from a checkpoint")
            if reply[0] == header | protocol.GREETED:
                return int.from_bytes(reply[1:-2], "little")
        raise ToolError(
            f"no answer from {self._port.name}. Check that the bitstream for this spec is loaded, "
            "and that this is the board's serial port (the iCEBreaker's is the second of its two)"
        )
