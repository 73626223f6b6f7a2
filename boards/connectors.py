"""The pins that ``[io]`` may use on a board, and their buffers."""

from typing import Any

from amaranth import Module
from amaranth.build import Attrs, Pins, Resource
from amaranth.lib import io as buffers

from cognimat.boards.catalogue import Board
from cognimat.errors import InputError, suggest
from cognimat.spec.io.schema import Io

#: Of any pin, and then of an input: it is pulled up, so an open wire reads as high.
_ATTRIBUTES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "ice40": ({"IO_STANDARD": "SB_LVCMOS"}, {"PULLUP": 1}),
    "ecp5": ({"IO_TYPE": "LVCMOS33"}, {"PULLMODE": "UP"}),
    "gowin": ({"IO_TYPE": "LVCMOS33"}, {"PULL_MODE": "UP"}),
}
#: amaranth-boards has no connector for this board. These are on its left header, at 3.3 V.
_HEADERS = {"tang-nano-9k": "25 26 27 28 29 30 33 34 35 40 41 42 51 53 54 55 56 57 68 69"}


def connector_pins(board: Board) -> dict[str, str]:
    """The package's pin for each name, such as ``pmod0.1``."""
    pins = {f"io.{pin}": pin for pin in _HEADERS.get(board.name, "").split()}
    for (name, number), connector in board.new_platform().connectors.items():
        pins |= {f"{name}{number}.{place}".lower(): pin for place, pin in connector.mapping.items()}
    return pins


def check_pins(io: Io, board: Board) -> None:
    pins, users = connector_pins(board), dict[str, str]()
    if not pins:
        raise InputError(
            f"{board.name} has no connector for [io]; use another", key="hardware.board"
        )
    for key, place, _ in io.pins():
        if place not in pins:
            free = [name for name in pins if name not in {place for _, place, _ in io.pins()}]
            connector = place.partition(".")[0]
            same = [name for name in free if name.partition(".")[0] == connector]
            remedy = f"its free pins are {', '.join(same)}" if same else suggest(place, free)
            raise InputError(f"{board.name} has no pin '{place}'; {remedy}", key=f"io.{key}")
        if pins[place] in users:
            raise InputError(
                f"{place} is taken by io.{users[pins[place]]}; give each signal a pin of its own",
                key=f"io.{key}",
            )
        users[pins[place]] = key


def join_pins(m: Module, platform: Any, board: Board, io: Io, sensed: Any, driven: Any) -> None:
    pins, (standard, pull_up) = connector_pins(board), _ATTRIBUTES[board.family]
    for number, (key, place, is_input) in enumerate(io.pins()):
        way, attributes = ("i", standard | pull_up) if is_input else ("o", standard)
        platform.add_resources(
            [Resource("io", number, Pins(pins[place], dir=way), Attrs(**attributes))]
        )
        buffer = buffers.Buffer(way, platform.request("io", number, dir="-"))
        m.submodules += buffer
        m.d.comb += sensed[key].eq(buffer.i) if is_input else buffer.o.eq(driven[key])
