"""The serial protocol, as both ends read it. `docs/link.md` describes it.

The host sends a request and waits for the reply. Each is a header byte, a payload of fixed size
(least significant byte first) and a CRC-16/CCITT-FALSE (most significant byte first).
"""

from dataclasses import dataclass

from cognimat.spec.state import Layout

BAUD = 1_000_000
#: A pause this long makes the board forget an unfinished request.
GAP_SECONDS = 0.01
#: A start bit, eight of data and a stop bit.
BYTE_SECONDS = 10 / BAUD

# The header: an operation in bits 0–1, and a sequence number in bits 2–6. In a reply, bit 7 says
# that the board has had a HELLO since its reset.
HELLO, SAMPLE, READ, WRITE = range(4)
SEQUENCES = 32
GREETED = 0x80
#: The header of a frame of telemetry. No reply has it, since one to HELLO has `GREETED`.
RECORD = 0x54
#: A bus request has its data first, and its address from this bit on.
ADDRESS_SHIFT = 64
#: The header and the checksum.
OVERHEAD_BYTES = 3


@dataclass(frozen=True)
class Frames:
    request_bytes: int
    reply_bytes: int
    fingerprint: int  #: The reply to HELLO.
    record_bytes: int = 0

    @classmethod
    def of(cls, layout: Layout) -> "Frames":
        request = max(layout.sample.width, ADDRESS_SHIFT + layout.state.address_bits)
        bits = request, max(layout.result.width, 64), layout.record.width if layout.record else 0
        asked, answered, told = (-(-count // 8) for count in bits)
        return cls(asked, answered, layout.fingerprint(), told)

    @property
    def seconds(self) -> float:
        """How long a request and its reply are on the wire."""
        return (self.request_bytes + self.reply_bytes + 2 * OVERHEAD_BYTES) * BYTE_SECONDS

    @property
    def record_seconds(self) -> float:
        """The shortest period that drops no record, even if each has to wait for a reply."""
        return (self.record_bytes + self.reply_bytes + 2 * OVERHEAD_BYTES + 1) * BYTE_SECONDS
