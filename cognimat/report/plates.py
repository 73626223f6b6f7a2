"""A figure of the report, with the data behind it."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure

#: In inches. So narrow a figure is still readable on a phone.
_WIDTH = 4.8
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # names from a spec stay text
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@dataclass(frozen=True)
class Plate:
    name: str  #: Of its two files.
    caption: str
    svg: str
    rows: Sequence[Sequence[Any]]  #: The first has the headings.


def plate(
    name: str,
    caption: str,
    rows: Sequence[Sequence[Any]],
    draw: Callable[[Figure], None],
    height: float = 2.8,
) -> Plate:
    with matplotlib.rc_context(_STYLE | {"svg.hashsalt": name}):
        figure, svg = Figure(figsize=(_WIDTH, height), layout="constrained"), io.StringIO()
        draw(figure)
        anonymous = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(svg, format="svg", metadata=anonymous)
    return Plate(name, caption, svg.getvalue()[svg.getvalue().index("<svg") :], rows)
