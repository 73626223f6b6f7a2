"""The figures of a comparison of fixed point with float."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from cognimat.report.plates import Plate, plate
from cognimat.spec.formats import Format

_COLOURS = {"fixed": "#c2410c", "float": "#1d4ed8", "textbook": "#6b7280"}
_LEGEND: dict[str, Any] = {"loc": "outside upper center", "ncols": 3, "columnspacing": 1}


def comparison_plates(compare: dict[str, Any]) -> list[Plate]:
    plates = [_curves(compare), _seeds(compare)]
    ranged = [row for row in compare["diagnosis"] if row["range_needed"]]
    plates += [_ranges(ranged)] if ranged else []
    return plates + ([_widths(compare)] if compare.get("widths", {}).get("bits") else [])


def _curves(compare: dict[str, Any]) -> Plate:
    curves = compare["curves"]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for arm, (low, median, high) in reversed(curves["quartiles"].items()):
            axes.fill_between(curves["at"], low, high, color=_COLOURS[arm], alpha=0.15, linewidth=0)
            axes.plot(curves["at"], median, color=_COLOURS[arm], label=arm, linewidth=1.3)
        axes.set(xlabel=curves["over"], ylabel=curves["of"])
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.locator_params(nbins=5)
        axes.margins(x=0)
        figure.legend(reverse=True, **_LEGEND)

    rows = [[curves["over"], "arm", "first quartile", "median", "third quartile"]]
    for arm, quartiles in curves["quartiles"].items():
        rows += [[at, arm, *levels] for at, *levels in zip(curves["at"], *quartiles, strict=True)]
    caption = f"The median of {len(compare['seeds'])} seeds, with the middle half shaded."
    return plate("curves", caption, rows, draw)


def _seeds(compare: dict[str, Any]) -> Plate:
    def draw(figure: Figure) -> None:
        for axes, name in zip(figure.subplots(1, 2), ("scores", "areas"), strict=True):
            fixed, ideal = compare[name]["fixed"], compare[name]["float"]
            middle = float(np.median(ideal))
            axes.axline((middle, middle), slope=1, color="#9ca3af", linewidth=0.8)
            axes.scatter(ideal, fixed, s=16, color=_COLOURS["fixed"], alpha=0.6, linewidth=0)
            reach = compare["margin"] or 1
            ends = min(*fixed, *ideal) - reach, max(*fixed, *ideal) + reach
            axes.set(title=name[:-1], xlabel="float", ylabel="fixed", xlim=ends, ylim=ends)
            axes.locator_params(nbins=3)

    rows: list[list[Any]] = [["seed", "arm", "score", "area"]]
    for arm, scores in compare["scores"].items():
        runs = zip(compare["seeds"], scores, compare["areas"][arm], strict=True)
        rows += [[seed, arm, score, area] for seed, score, area in runs]
    return plate(
        "seeds", "One dot for each seed. Below the line, fixed point did worse.", rows, draw, 2.4
    )


def _ranges(quantities: list[dict[str, Any]]) -> Plate:
    def draw(figure: Figure) -> None:
        axes, places = figure.subplots(), np.arange(len(quantities))
        steps = np.log2([Format.parse(row["format"]).step for row in quantities])
        limits = np.log2([row["limit"] for row in quantities])
        colours = ["#fecaca" if row["faults"] else "#d1d5db" for row in quantities]
        axes.barh(places, limits - steps, 0.6, steps, color=colours)
        for key, label, style in (("typical", "typical", "o"), ("range_needed", "largest", "D")):
            sizes = np.log2([row[key] or np.nan for row in quantities])
            axes.plot(sizes, places, style, color=_COLOURS["float"], label=label, markersize=5,
                      fillstyle="none" if key == "typical" else "full")  # fmt: skip
        names = [row["key"].replace("numbers.", "") + "\n" + row["format"] for row in quantities]
        axes.set_yticks(places, names)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel="log₂ of the size")
        axes.use_sticky_edges = False
        axes.invert_yaxis()
        figure.legend(**_LEGEND)

    columns = [name for name, cell in quantities[0].items() if not isinstance(cell, list | dict)]
    rows = [columns, *([row[name] for name in columns] for row in quantities)]
    caption = (
        "Each bar runs from a format's step to its limit, and the marks are float's. For a weight "
        "or a state, the typical size is that of one update."
    )
    return plate("ranges", caption, rows, draw, 1 + 0.42 * len(quantities))


def _widths(compare: dict[str, Any]) -> Plate:
    widths = compare["widths"]
    bits, scores, ideal = widths["bits"], np.array(widths["fixed"]), np.median(widths["float"])

    def draw(figure: Figure) -> None:
        axes, colour = figure.subplots(), _COLOURS["fixed"]
        axes.fill_between(bits, scores.min(1), scores.max(1), color=colour, alpha=0.15, linewidth=0)
        axes.plot(bits, np.median(scores, 1), "o-", color=colour, label="fixed", markersize=4)
        axes.axhline(float(ideal), color=_COLOURS["float"], label="float", linewidth=1)
        axes.set(xlabel="bits of a weight", ylabel="score", xticks=bits)
        figure.legend(**_LEGEND)

    rows = [
        ["bits", "score"],
        *([b, s] for b, each in zip(bits, scores, strict=True) for s in each),
    ]
    caption = (
        f"The weights with fewer or more fraction bits: the median and the range of "
        f"{scores.shape[1]} seeds."
    )
    return plate("widths", caption, rows, draw, 2.4)
