"""The score of a map that has nothing to predict: how near it stays to the float model."""

import numpy as np

from cognimat.golden.cog import Backend
from cognimat.golden.jit import Numbers
from cognimat.spec.cognitive_map.roster import Roster
from cognimat.tasks.measurements import run_on

#: A map may rest where it starts, so it also takes a few ticks from some random states.
STARTS, TICKS = 8, 10


def agreement(model: Backend, ideal: Backend, roster: Roster, rows: Numbers) -> float:
    """1 less the largest gap between their values, on the map's scale."""

    def gap(rows: Numbers) -> float:
        these, those = (run_on(cog, roster, rows)["value"] for cog in (model, ideal))
        return float(np.abs((these - those) / roster.unit[roster.outputs]).max())

    gaps, initial = [gap(rows)], model.layout.state["concept.initial"]
    low, high = roster.ranges.T
    for start in np.random.default_rng(0).uniform(low, high, (STARTS, initial.size)):
        for cog in (model, ideal):
            cog.write({initial.name: initial.from_reals(start, fixed=cog.fixed)})
        gaps.append(gap(rows[: TICKS + 1]))
    return 1 - max(gaps)
