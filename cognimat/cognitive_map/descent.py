"""The search behind `fit`: L-BFGS-B within the signs and the zeros that the experts fixed."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize
from threadpoolctl import threadpool_limits

from cognimat.cognitive_map.resolve import bias_reach
from cognimat.errors import InputError
from cognimat.golden.jit import Numbers
from cognimat.spec.cognitive_map.design import MapDesign
from cognimat.spec.cognitive_map.schema import MapSpec
from cognimat.tasks.measurements import held_out
from cognimat.tasks.reconstruction import Misfit

#: Ticks times concepts. The course of every concept is kept for the way back.
MAX_COURSE = 1 << 26
STIFFNESSES = (1.0, 1e-1, 1e-2, 1e-3, 1e-4)
#: The spring is this much stiffer around a concept that is not measured. The log cannot tell its
#: scale, so it would otherwise shrink or swell for a trifling gain, and lose its meaning.
UNSEEN = 100


class Found(NamedTuple):
    weights: list[float]
    offsets: list[float]
    stiffness: float
    iterations: int
    converged: bool


class Descent:
    """A point has each edge's weight and then each bias's offset. A spring ties it to the start."""

    def __init__(self, spec: MapSpec, design: MapDesign, advance: Callable[[int], None]) -> None:
        self._spec, self._design, self._advance = spec, design, advance
        graph, roster = spec.graph, design.roster
        self._edges, self._start = len(graph.weights), np.append(graph.weights, graph.offsets)
        self._biases = roster.biases - graph.offsets
        unseen = ~np.isin(np.arange(len(roster.names)), roster.measured)
        unseen = np.append(unseen[graph.sources] | unseen[graph.targets], unseen)
        self._springs = np.where(unseen, UNSEEN, 1) / len(roster.watched)
        self._low, self._high = self._limits()

    def run(self, rows: Numbers) -> Found:
        design, low, high = self._design, self._low, self._high
        if len(rows) > (most := MAX_COURSE // design.topology.neurons // design.roster.ticks):
            raise InputError(f"has too many rows for a map of this size; keep {most:,}", key="task")
        stiffness, x = self._spec.fit.stiffness, self._start
        with threadpool_limits(1):  # the vectors are too short to share
            if stiffness is None:
                stiffness, x = self._validated(rows)
            found = self._minimise(Misfit(design, rows), stiffness, x)
        x = np.where(low < high, found.x.round(5).clip(low, high), self._start) + 0.0
        weights, offsets = np.split(x, [self._edges])
        weights[np.abs(weights) * design.folding.gain <= design.rule.weight.step / 2] = 0
        iterations = int(found.get("nit", 0))
        return Found(weights.tolist(), offsets.tolist(), stiffness, iterations, bool(found.success))

    def _validated(self, rows: Numbers) -> tuple[float, Numbers]:
        """The stiffness whose fit to the first three quarters of `rows` does best on the rest."""
        early, late = (Misfit(self._design, part) for part in np.split(rows, [held_out(len(rows))]))
        x, tried = self._start, []
        for stiffness in STIFFNESSES:
            x = self._minimise(early, stiffness, x).x
            tried.append((self._misfit(late, x)[0], stiffness, x))
        return min(tried, key=lambda each: each[:2])[1:]

    def _misfit(self, misfit: Misfit, x: Numbers) -> tuple[float, Numbers]:
        loss, *slopes = misfit(x[: self._edges], self._biases + x[self._edges :])
        return loss, np.concatenate(slopes)

    def _minimise(self, misfit: Misfit, stiffness: float, x: Numbers) -> Any:
        def objective(x: Numbers) -> tuple[float, Numbers]:
            (loss, slopes), moved = self._misfit(misfit, x), x - self._start
            pull = stiffness * self._springs * moved
            return loss + pull @ moved, slopes + 2 * pull

        iterations = self._spec.fit.iterations
        return minimize(
            objective,
            x,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(self._low, self._high),
            options={"maxiter": iterations, "maxfun": 10 * iterations + 20, "ftol": 1e-8},
            callback=lambda _: self._advance(1),
        )

    def _limits(self) -> tuple[Numbers, Numbers]:
        graph, settings, finder = self._spec.graph, self._spec.fit, self._design.roster.finder
        (weights, offsets), signs = np.split(self._start, [self._edges]), np.array([*graph.signs])
        reach = np.maximum(np.abs(weights), settings.max_weight)
        low, high = -reach * np.isin(signs, ["-", "?"]), reach * np.isin(signs, ["+", "?"])
        edges = {edge: k for k, edge in enumerate(zip(graph.sources, graph.targets, strict=True))}
        for n, (source, target) in enumerate(settings.keep):
            key = f"fit.keep[{n}]"
            if (k := edges.get((finder.index(source, key), finder.index(target, key)))) is None:
                raise InputError("is no edge of the map; give its source and its target", key=key)
            low[k] = high[k] = weights[k]
        reach = bias_reach(self._spec)
        lowest, highest = (-reach, reach) if settings.biases else (offsets, offsets)
        return np.append(low, lowest), np.append(high, highest)
