"""Scenarios: impulses and clamps against the baseline, with true bounds, one or many at a time."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cognimat.cognitive_map.resolve import resolved
from cognimat.errors import InputError
from cognimat.golden.cognitive_map import MapModel
from cognimat.golden.jit import Numbers
from cognimat.spec.cognitive_map.design import MapDesign
from cognimat.spec.cognitive_map.ratings import RatingTable
from cognimat.spec.cognitive_map.roster import scale_of
from cognimat.spec.cognitive_map.schema import Scenario
from cognimat.spec.schema import Spec
from cognimat.tasks.settling import CLAMP, IMPULSE, STATUSES, UNTOUCHED, Ends, Settler

#: Uncertain inputs are cut into at most this many boxes, which are bounded one by one.
BOXES = 256
#: And into fewer, where they would take more synapses than this in each tick.
_WORK = 1 << 17
#: Bounds in float are wider by this much of the scale, for runs that stop just short of arriving.
SLACK = 1e-6
MAX_RESULTS = 1 << 27

Actions = Mapping[str, Any] | None
Plan = tuple[Numbers, Numbers, Numbers]
_NOTHING: Plan = np.zeros(0), np.zeros((1, 0)), np.zeros((1, 0))


@dataclass(frozen=True)
class Outcome:
    """Each array has an entry for each of `names`, in that concept's units.

    In that of a batch, all but `names` and `baseline` have a row for each scenario.
    """

    names: list[str]
    baseline: Numbers
    least: Numbers
    expected: Numbers
    most: Numbers
    status: Any  #: "settled", "cycling" or "out of steps".
    steps: Any  #: The ticks that it took to tell.
    period: Any  #: Of the cycle, or 0.

    @property
    def change(self) -> Numbers:
        return np.asarray(self.expected - self.baseline)


class Study:
    """A map's scenarios in the "float" or the "fixed" model."""

    def __init__(self, spec: Spec, backend: str = "float") -> None:
        if backend not in ("float", "fixed"):
            raise InputError("scenarios run on float or fixed; choose one", key="backend")
        self.spec = spec = resolved(spec)
        self.design = design = MapDesign(spec)
        self.roster, self._fixed, self._settle = design.roster, backend == "fixed", spec.settle
        self.names, self._value = self.roster.names, design.rule.value
        self._settler = Settler(MapModel(design, fixed=self._fixed).kernel)
        self._start = self._settler.initial()

        ends, cells = self._run(self._start, _NOTHING)
        start = self._settle.start or ("baseline" if design.rule.classical else "initial")
        # A baseline that is still moving can be compared only with a run of the same length.
        if start == "baseline" and STATUSES[ends.how[0, 0]] != "out of steps":
            self._start = cells
            if period := ends.how[0, 2]:  # so that a scenario ends in the baseline's phase
                self._start = self._settler.run(cells, _NOTHING, -self._settle.steps % period, 0)[1]
        self._baseline = self._in_units(ends.values[0])
        self.baseline = self._outcome(ends, 0)

    def table(self, name: str) -> RatingTable:
        """One concept's words."""
        return self.roster.table(self.roster.finder.index(name, "name"))

    def scenarios(self) -> Iterator[Scenario]:
        """Those of the spec, and then those that came with the map's file."""
        yield from self.spec.scenarios
        for scenario in self.spec.graph.scenarios:
            places = {self.roster.finder.index(n, "graph"): v for n, v in scenario.clamp.items()}
            origin, unit = self.roster.origin, self.roster.unit
            clamp = {self.names[j]: float(origin[j] + unit[j] * v) for j, v in places.items()}
            yield Scenario(name=scenario.name, clamp=clamp)

    def run(self, clamp: Actions = None, impulse: Actions = None) -> Outcome:
        """Each gives some concepts a number, a word, a per cent, or a list of three of those."""
        which, ways, (least, expected, most) = self._plan(clamp, impulse)
        ends, _ = self._run(self._start, (which, ways, expected[None]))
        if (least < most).any():
            low, high = self._bounds(which, ways, least, most)
            ends = ends._replace(
                least=np.minimum(ends.least, low), most=np.maximum(ends.most, high)
            )
        return self._outcome(ends, 0)

    def reached(self, clamp: Actions = None, impulse: Actions = None) -> tuple[Numbers, Numbers]:
        """The least and the most of some sampled scenarios, which `run`'s bounds enclose."""
        which, ways, (least, _, most) = self._plan(clamp, impulse)
        ends = self._sampled(which, ways, least, most, None)
        return self._in_units(ends.least.min(0)), self._in_units(ends.most.max(0))

    def drift(self, clamp: Actions = None, impulse: Actions = None) -> float:
        """How far it would still move if it were not stopped, on the map's scale."""
        which, ways, levels = self._plan(clamp, impulse)
        plan = which, ways, levels[1:2]
        stopped, arrived = (self._run(self._start, plan, t)[0].values for t in (None, 0.0))
        return float(np.abs(arrived - stopped).max() * self._value.step)

    def path(self, steps: int, clamp: Actions = None, impulse: Actions = None) -> Numbers:
        """The expected values at the start and after each of `steps` ticks, a row each."""
        self._check_size(steps + 1, "steps")
        which, ways, levels = self._plan(clamp, impulse)
        _, cells = self._settler.run(self._start, (which, ways, levels[1:2]), 0, 0)
        rows, clamps = [cells[0]], (which, ways * (ways == CLAMP), levels[1:2])
        for _ in range(steps):
            _, cells = self._settler.run(cells, clamps, 1, 0)
            rows.append(cells[0])
        return self._in_units(np.array(rows))

    def batch(
        self,
        clamp: Mapping[str, ArrayLike] | None = None,
        impulse: Mapping[str, ArrayLike] | None = None,
    ) -> Outcome:
        """Each concept has a number for each scenario, in native code. NaN leaves it alone."""
        actions = list(self._actions(clamp, impulse))
        try:
            columns = np.broadcast_arrays(*(np.array(a[2], float, ndmin=1) for a in actions))
            given = np.array(columns).reshape(len(actions), len(columns[0])).T
        except (TypeError, ValueError, IndexError):
            raise InputError(
                "give one concept or more, each with a number for each scenario", key="batch"
            ) from None
        self._check_size(len(given), "batch")
        ways, levels = np.zeros(given.shape, np.int8), np.zeros(given.shape)
        for k, (j, way, _) in enumerate(actions):
            used = ~np.isnan(given[:, k])
            ways[:, k] = np.where(used, way, UNTOUCHED)
            with self.roster.about(j, "clamp" if way == CLAMP else "impulse"):
                wanted = given[used, k] + self._now[j] * (way == IMPULSE)
                levels[used, k] = self._codes(j, wanted, wanted if way == CLAMP else [])
        ends, _ = self._run(self._start, (np.array([a[0] for a in actions]), ways, levels))
        return self._outcome(ends, slice(None))

    def _check_size(self, rows: int, key: str) -> None:
        if not 0 <= rows * len(self.names) <= MAX_RESULTS:
            most = MAX_RESULTS // len(self.names)
            raise InputError(f"ask for at most {most:,} rows of this map at a time", key=key)

    @cached_property
    def _now(self) -> Numbers:
        return self._in_units(self._start[0])

    def _actions(self, clamp: Actions, impulse: Actions) -> Iterator[tuple[int, int, Any]]:
        seen = set()
        for key, way, actions in (("clamp", CLAMP, clamp), ("impulse", IMPULSE, impulse)):
            if not (actions is None or hasattr(actions, "items")):
                raise InputError(f"expected a value by concept, got {actions!r:.60}", key=key)
            for name, given in () if actions is None else actions.items():
                if (j := self.roster.finder.index(name, key)) in seen:
                    raise InputError(f"acts on {name!r:.60} a second time; keep one", key=key)
                seen.add(j)
                yield j, way, given

    def _plan(self, clamp: Actions, impulse: Actions) -> Plan:
        """The concepts, a row of what is done to them, and their least, expected and most."""
        which, ways, levels = [], [], []
        for j, way, given in self._actions(clamp, impulse):
            with self.roster.about(j, "clamp" if way == CLAMP else "impulse"):
                table, now, relative = self.roster.table(j), self._now[j], way == IMPULSE
                three = table.level(given, now, relative=relative)
                named = [
                    table.level(each, now)[1]
                    for each in _each(given)
                    if (table.named(each) is not None if isinstance(each, str) else not relative)
                ]
                levels.append(self._codes(j, np.array(three), named))
            which.append(j)
            ways.append(way)
        return np.array(which, int), np.array([ways], int), np.reshape(levels, (-1, 3)).T

    def _codes(self, j: int, levels: Numbers, named: ArrayLike) -> Numbers:
        """Levels that the user `named` must be within the limit.

        A change stops there, and at the bottom of a scale that starts at 0.
        """
        roster, keys = self.roster, self.spec.map
        lowest = roster.scaled(j, named).min(initial=min(0, self._start[0, j] * self._value.step))
        floor = -keys.limit if scale_of(keys)[0] else lowest
        values = ((levels - roster.origin[j]) / roster.unit[j]).clip(floor, keys.limit)
        return self._value.quantise(values) if self._fixed else values / self._value.step

    def _run(
        self, cells: Numbers, plan: Plan, tolerance: float | None = None
    ) -> tuple[Ends, Numbers]:
        tolerance = self._settle.tolerance if tolerance is None else tolerance
        return self._settler.run(cells, plan, self._settle.steps, tolerance / self._value.step)

    @cached_property
    def _boxes(self) -> int:
        work = len(self.names) + len(self.design.topology.sources)
        return max(2, min(BOXES, _WORK // work))

    def _sampled(
        self, which: Numbers, ways: Numbers, least: Numbers, most: Numbers, tolerance: float | None
    ) -> Ends:
        """At every corner of the box of levels or, if there are too many, at some."""
        uncertain = least < most
        if 2 ** int(uncertain.sum()) <= self._boxes:
            corners = _grid(2, uncertain)
        else:
            corners = np.random.default_rng(self.spec.seed).integers(
                2, size=(self._boxes, len(most))
            )
        plan = which, np.tile(ways, (len(corners), 1)), np.where(corners, most, least)
        return self._run(self._start, plan, tolerance)[0]

    def _bounds(
        self, which: Numbers, ways: Numbers, least: Numbers, most: Numbers
    ) -> tuple[Numbers, Numbers]:
        """Of every scenario whose levels lie between these, by running the map of intervals."""
        count, uncertain = len(self.names), least < most
        pieces = int(self._boxes ** (1 / uncertain.sum()) + 1e-9)
        slack = 0 if self._fixed else SLACK / self._value.step
        if self.design.rule.form == "pulse" and not self._fixed and pieces > 1:
            # Short of its limit it is linear, and then its extremes are at the corners.
            before, ends = self._settler.limited, self._sampled(which, ways, least, most, SLACK**2)
            if self._settler.limited == before:
                return ends.least.min(0) - slack, ends.most.max(0) + slack
        cuts = np.linspace(least, most, pieces + 1)
        cuts = np.rint(cuts) if self._fixed else cuts
        corners = _grid(pieces, uncertain)
        levels = np.hstack([np.take_along_axis(cuts, corners + end, 0) for end in (0, 1)])
        plan = np.append(which, which + count), np.tile(ways, (len(levels), 2)), levels
        pair, start = self._settler.paired(), np.tile(self._start, 2)
        ends, _ = pair.run(start, plan, self._settle.steps, slack * SLACK)
        return ends.least[:, :count].min(0) - slack, ends.most[:, count:].max(0) + slack

    def _in_units(self, codes: Numbers) -> Numbers:
        return np.asarray(self.roster.origin + codes * (self.roster.unit * self._value.step))

    def _outcome(self, ends: Ends, rows: int | slice) -> Outcome:
        least, expected, most = (
            self._in_units(x[rows]) for x in (ends.least, ends.values, ends.most)
        )
        status, steps, period = ends.how[rows].T
        how = np.array(STATUSES)[status], steps, period
        told = (each.item() if isinstance(rows, int) else each for each in how)
        return Outcome(self.names, self._baseline, least, expected, most, *told)


def _grid(count: int, uncertain: Numbers) -> Numbers:
    """Every combination of the indices below `count`, with 0 where there is nothing to choose."""
    return np.array([*itertools.product(*(range(count if each else 1) for each in uncertain))], int)


def _each(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]
