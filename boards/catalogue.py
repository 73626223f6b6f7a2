"""The boards that cognimat builds for, and what each part holds."""

from dataclasses import dataclass

from cognimat.errors import InputError, suggest


@dataclass(frozen=True)
class Board:
    name: str
    part: str
    family: str
    platform: str  #: ``module:Class`` in amaranth-boards.
    place: str  #: nextpnr's arguments for the part.
    clock_mhz: float
    ram_blocks: int
    ram_shapes: tuple[tuple[int, int], ...]  #: The rows and bits that one block can have.
    lanes: int  #: The default that the part's multipliers allow.

    def blocks_for(self, rows: int, bits: int) -> int:
        return min(-(-rows // r) * -(-bits // b) for r, b in self.ram_shapes)


BOARDS = {
    board.name: board
    for board in (
        Board(
            "icebreaker",
            "iCE40UP5K",
            "ice40",
            "amaranth_boards.icebreaker:ICEBreakerPlatform",
            "--up5k --package sg48",
            clock_mhz=12,
            ram_blocks=30,
            ram_shapes=((256, 16), (512, 8), (1024, 4), (2048, 2)),
            lanes=1,
        ),
        Board(
            "ulx3s-85f",
            "LFE5U-85F",
            "ecp5",
            "amaranth_boards.ulx3s:ULX3S_85F_Platform",
            "--85k --package CABGA381 --speed 6",
            clock_mhz=25,
            ram_blocks=208,
            ram_shapes=((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1)),
            lanes=2,
        ),
    )
}


def find_board(name: str) -> Board:
    if name not in BOARDS:
        raise InputError(f"unknown board '{name}'; {suggest(name, BOARDS)}", key="hardware.board")
    return BOARDS[name]
