"""Charts, as SVG that can stand inside a page."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

_COLOURS = {"fixed": "#c2410c", "float": "#1d4ed8", "textbook": "#6b7280"}


def learning_curves(arms: Mapping[str, Sequence[Any]], per_step: str) -> str:
    """Each arm's median over its seeds, in a band from the first to the third quartile."""
    figure = Figure(figsize=(7.2, 3.2), layout="constrained")
    axes = figure.subplots()
    tables = {arm: np.array(curves, float) for arm, curves in arms.items()}
    episodic = all(np.isfinite(table[..., 2]).any(axis=1).all() for table in tables.values())
    for arm, table in reversed(tables.items()):
        steps, seeds = table[0, :, 0], table[..., 2 if episodic else 3]
        filled = [
            np.interp(steps, steps[np.isfinite(s)], s[np.isfinite(s)])
            for s in seeds
            if np.isfinite(s).any()
        ]
        if not filled:
            continue
        low, median, high = np.quantile(filled, [0.25, 0.5, 0.75], axis=0)
        axes.fill_between(steps, low, high, color=_COLOURS[arm], alpha=0.15, linewidth=0)
        axes.plot(steps, median, color=_COLOURS[arm], label=arm)
    axes.set(xlabel="steps", ylabel="return while learning" if episodic else per_step)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0)
    axes.legend(frameon=False, reverse=True)
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "cognimat"}):
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return svg.getvalue()[svg.getvalue().index("<svg") :]
