"""The boards that cognimat builds for, and what each part holds."""

import importlib
import inspect
import pkgutil
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from cognimat.boards.families import FAMILIES
from cognimat.errors import InputError, suggest

_PACKAGE = "amaranth_boards"


class Part(NamedTuple):
    family: str
    ram_blocks: int
    dsp_blocks: int
    options: str = ""  #: Of the family's synthesis command.


PARTS = {
    **{f"iCE40{kind}1K": Part("ice40", 16, 0) for kind in ("LP", "HX")},
    **{f"iCE40{kind}4K": Part("ice40", 20, 0) for kind in ("LP", "HX")},
    **{f"iCE40{kind}8K": Part("ice40", 32, 0) for kind in ("LP", "HX")},
    "iCE40UP5K": Part("ice40", 30, 8, "-dsp"),
    "LFE5U-12F": Part("ecp5", 32, 28),
    **{f"LFE5{kind}-25F": Part("ecp5", 56, 28) for kind in ("U", "UM", "UM5G")},
    **{f"LFE5{kind}-45F": Part("ecp5", 108, 72) for kind in ("U", "UM", "UM5G")},
    **{f"LFE5{kind}-85F": Part("ecp5", 208, 156) for kind in ("U", "UM", "UM5G")},
    "GW1NR-9C": Part("gowin", 26, 20, "-family gw1n"),
    "GW2A-18C": Part("gowin", 46, 48, "-family gw2a"),
}


@dataclass(frozen=True)
class Board:
    name: str
    part: str
    platform: str  #: ``module:Class`` in amaranth-boards.
    clock_mhz: float  #: Of its oscillator.

    @property
    def family(self) -> str:
        return PARTS[self.part].family

    @property
    def ram_blocks(self) -> int:
        return PARTS[self.part].ram_blocks

    @property
    def dsp_blocks(self) -> int:
        return PARTS[self.part].dsp_blocks

    @property
    def lanes(self) -> int:
        """The default that the part's multipliers allow."""
        return 2 if self.dsp_blocks > 20 else 1

    @property
    def bitstream_name(self) -> str:
        return self.name.rpartition(":")[2] + FAMILIES[self.family].suffix

    def blocks_for(self, rows: int, bits: int, *, writable: bool = True) -> int:
        """The fewest block RAMs for a memory. A deep one may lie folded, side by side."""

        def blocks(depth: int, width: int, enable: int) -> int:
            padded = -(-bits // enable) * enable if writable else bits
            return -(-(-(-rows // depth) * padded) // width)

        return min(blocks(*shape) for shape in FAMILIES[self.family].ram_shapes)

    def new_platform(self) -> Any:
        """An Amaranth platform, which serves one build."""
        return pkgutil.resolve_name(self.platform)()


BOARDS = {
    name: Board(name, part, f"{_PACKAGE}.{platform}", clock_mhz)
    for name, part, platform, clock_mhz in (
        ("icebreaker", "iCE40UP5K", "icebreaker:ICEBreakerPlatform", 12),
        ("ulx3s-85f", "LFE5U-85F", "ulx3s:ULX3S_85F_Platform", 25),
        ("tang-nano-9k", "GW1NR-9C", "tang_nano_9k:TangNano9kPlatform", 27),
    )
}


@cache
def find_board(name: str) -> Board:
    """A board of the catalogue, or any platform of amaranth-boards as ``module:Class``."""
    if name in BOARDS:
        return BOARDS[name]
    if ":" not in name:
        raise _refusal(
            f"unknown board '{name}'; {suggest(name, BOARDS)} (a platform of amaranth-boards goes "
            "by module:Class)"
        )
    platform = _platform_class(name)
    part = next(
        (p for key in ("device", "family") if (p := getattr(platform, key, "")) in PARTS), None
    )
    if part is None:
        raise _refusal(
            f"{name} has a part that cognimat cannot build for; use a board with one of "
            f"{', '.join(PARTS)}, or `cognimat export` and the maker's tools"
        )
    path = f"{platform.__module__}:{platform.__name__}"
    return Board(name, part, path, platform().default_clk_frequency / 1e6)


def _platform_class(name: str) -> Any:
    """A spec is data, so nothing is imported but a board file that amaranth-boards itself has."""
    from amaranth.build import Platform

    module, _, wanted = name.removeprefix(f"{_PACKAGE}.").partition(":")
    files = pkgutil.iter_modules(importlib.import_module(_PACKAGE).__path__)
    modules = [file.name for file in files if not file.ispkg]
    if module not in modules:
        raise _refusal(f"'{module}' is no module of amaranth-boards; {suggest(module, modules)}")
    platforms = {
        key: value
        for key, value in vars(importlib.import_module(f"{_PACKAGE}.{module}")).items()
        if inspect.isclass(value) and issubclass(value, Platform) and not inspect.isabstract(value)
    }
    if wanted not in platforms:
        raise _refusal(f"{module} has no platform '{wanted}'; {suggest(wanted, platforms)}")
    return platforms[wanted]


def _refusal(message: str) -> InputError:
    return InputError(message, key="hardware.board")
