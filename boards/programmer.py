"""Loading a bitstream with openFPGALoader, and finding the board's serial port afterwards."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from serial.tools import list_ports

from cognimat.boards.catalogue import Board
from cognimat.errors import InputError, ToolError
from cognimat.tools import process

PROGRAM = "openFPGALoader"
_PATIENCE_SECONDS = 900


@dataclass(frozen=True)
class Cable:
    name: str  #: openFPGALoader's name for the board.
    usb: tuple[int, int] | None = None  #: The vendor and the product of its adapter.
    reaches_sram: bool = True


_FT2232H, _FT231X = (0x0403, 0x6010), (0x0403, 0x6015)
CABLES = {
    "icebreaker": Cable("ice40_generic", _FT2232H, reaches_sram=False),
    "ulx3s-85f": Cable("ulx3s", _FT231X),
    "tang-nano-9k": Cable("tangnano9k", _FT2232H),
}


class Programmer:
    """It refuses what it cannot do when it is made, so that no build is wasted.

    `name` stands in for the board's name in openFPGALoader. Only `persistent` writes the flash.
    """

    def __init__(self, board: Board, name: str | None = None, *, persistent: bool = False) -> None:
        cable = Cable(name) if name else CABLES.get(board.name)
        if cable is None:
            raise InputError(
                f"is needed for {board.name}; give its name in `{PROGRAM} --list-boards`",
                key="--loader-board",
            )
        if not (persistent or cable.reaches_sram):
            raise InputError(
                f"is needed for {board.name}, whose adapter reaches only its flash; give it if "
                "what the flash holds now may be replaced",
                key="--persistent",
            )
        program = shutil.which(PROGRAM)
        if not program:
            raise ToolError(
                f"{PROGRAM} is not on PATH; install it (Debian and Ubuntu: `apt install "
                "openfpgaloader`; others: https://trabucayre.github.io/openFPGALoader/)"
            )
        self._cable = CABLES.get(board.name, cable)
        memory = "--write-flash" if persistent else "--write-sram"
        self._command = [program, f"--board={cable.name}", memory]

    def load(self, bitstream: Path) -> None:
        """It can fail with exit status 0, so only a test of the board shows that this worked."""
        process.run(PROGRAM, [*self._command, bitstream.absolute()], timeout=_PATIENCE_SECONDS)

    def serial_port(self) -> str | None:
        """The last channel of the one adapter of the board's type. It does not guess among two."""
        found = [p for p in list_ports.comports() if (p.vid, p.pid) == self._cable.usb]
        adapters = {(p.serial_number, (p.location or "").partition(":")[0]) for p in found}
        if len(adapters) != 1:
            return None
        return str(max(found, key=lambda port: (port.location or "", port.device)).device)
