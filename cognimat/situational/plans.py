"""Which situations to put to the teacher next. A plan reads the cog's state, and works in codes."""

import math
from collections.abc import Iterator

import numpy as np

from cognimat.golden.jit import Numbers
from cognimat.golden.situational import SituationalModel
from cognimat.situational import scoring
from cognimat.situational.tables import situations_in
from cognimat.spec.situational.design import ASK, CORRECT, SLACK, STORE, RulesDesign
from cognimat.spec.situational.schema import SituationalSpec
from cognimat.spec.state import State

#: What the teacher has said, by situation. NaN is no decision.
Answers = dict[tuple[int, ...], Numbers]
#: Situations in a round of random ones.
_ROUND = 64
#: The share of a split's worth that comes from where the closed loop goes, if there is a plant.
_VISITED = 0.9


def grid_sizes(levels: list[int], rules: int) -> list[int]:
    """The most even grid of at most `rules` points, with at most `levels` along each input."""
    sizes = [1] * len(levels)
    while room := [
        d
        for d, size in enumerate(sizes)
        if size < levels[d] and math.prod(sizes) // size * (size + 1) <= rules
    ]:
        sizes[min(room, key=sizes.__getitem__)] += 1
    return sizes


def _mesh(axes: list[Numbers]) -> Numbers:
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, len(axes))


def _keys(situations: Numbers) -> Iterator[tuple[int, ...]]:
    return map(tuple, situations.tolist())


def _lessons(situations: Numbers, teach: int) -> Numbers:
    return np.column_stack([situations, np.full(len(situations), teach)]).astype(np.int64)


class Planner:
    """`round` gives rows of a situation and its `teach`."""

    def __init__(self, spec: SituationalSpec, *, fixed: bool) -> None:
        self._spec, self._design = spec, (design := RulesDesign(spec))
        self._model, inputs = SituationalModel(design, fixed=fixed), spec.task.inputs
        self._origin, self._lsb = np.asarray(design.situation.origin), design.situation.lsb
        ends = np.array([inputs.low, inputs.high])
        self._low, self._high = np.rint((ends - self._origin) / self._lsb).astype(np.int64)
        self._stride = np.where(inputs.discrete, 1 / self._lsb, 1).astype(np.int64)
        self._levels = ((self._high - self._low) // self._stride + 1).tolist()
        self._most = design.receptors if design.neural else design.capacity
        self._model.run(np.zeros((0, len(design.layout.sample.columns))))  # compiles it
        if spec.task.plant and spec.task.plan == "refine":
            self._visits = (scoring.visited(spec) - self._origin) / self._lsb
        self._tolerance = np.add(design.layout.state["tolerance"].initial, SLACK)
        self.answers: Answers = {}
        self.checks = np.zeros((0, design.inputs), np.int64)  #: The last random ones.

    def round(self, state: State, step: int) -> Numbers:
        self._model.write(state)
        self._state, self._random = state, np.random.default_rng([self._spec.seed, step])
        self._rules = np.rint(situations_in(state)).astype(np.int64)
        self._axes = [self._axis(d) for d in range(self._design.inputs)]
        if self._spec.task.plan == "random" or not self._lay_out_grid():
            return self._at_random()
        stored, room = set(_keys(self._rules)), self._design.capacity - len(self._rules)
        if unchecked := [key for key in _keys(self._rules) if key not in self.answers]:
            self.answers |= dict.fromkeys(unchecked, np.full(self._design.outputs, np.nan))
            return _lessons(np.array(unchecked), CORRECT)  # another teacher may have given them
        missing = [key for key in _keys(_mesh(self._nodes)) if key not in stored]
        if missing := [key for key in missing if not self._declined(key)][: max(0, room)]:
            return _lessons(np.array(missing), STORE)

        splits = self._splits() if self._spec.task.plan == "refine" else {}
        probes = [key for d, middles in splits.items() for key in _keys(self._slices(d, middles))]
        if unknown := [key for key in probes if key not in self.answers]:
            return _lessons(np.array(unknown), ASK)
        if split := self._best(splits) or self._overlooked(splits):
            return _lessons(self._slices(*split), STORE)
        return self._review(checking=bool(splits))

    def hear(self, situation: tuple[int, ...], teach: int, decision: Numbers) -> None:
        """Note what the teacher said. If it has changed its mind, forget what it said before."""
        before = self.answers.get(situation, decision)
        if teach == CORRECT and (np.abs(decision - before) > self._tolerance).any():
            self.answers.clear()
            self.checks = self.checks[:0]
        if teach != CORRECT or situation in self.answers:
            self.answers[situation] = decision

    def draws(self, random: np.random.Generator, count: int) -> Numbers:
        levels = random.integers(self._levels, size=(count, len(self._low)))
        return np.asarray(self._low + self._stride * levels)

    def _axis(self, d: int) -> Numbers:
        """The two ends of each receptor, in order. A bracket's are its rules' coordinates."""
        if not self._design.neural:
            return np.unique(self._rules[:, d])[:, None].repeat(2, 1)
        state, low = self._state, self._state["receptor.low"]
        ends = np.stack([low[:, d], state.get("receptor.high", low)[:, d]], 1)
        return np.unique(np.rint(ends[: state["receptor.count"][d]]).astype(np.int64), axis=0)

    @property
    def _nodes(self) -> list[Numbers]:
        return [axis[:, 0] for axis in self._axes]

    def _legal(self, d: int, codes: Numbers) -> Numbers:
        steps = np.rint((codes - self._low[d]) / self._stride[d]).astype(np.int64)
        return np.asarray(self._low[d] + self._stride[d] * steps)

    def _snapped(self, d: int, code: int) -> int | None:
        """Where the receptor is that a rule should stand on, unless the cog can add one."""
        axis = self._axes[d]
        near = axis[max(0, np.searchsorted(axis[:, 0], code) - 1) :][:2]
        gaps = np.maximum(near[:, 0] - code, code - near[:, 1])
        if len(axis) >= self._most or (gaps <= self._state["resolution"][d]).any():
            return int(near[gaps.argmin(), 0])
        return None

    def _declined(self, key: tuple[int, ...]) -> bool:
        return key in self.answers and bool(np.isnan(self.answers[key]).any())

    def _lay_out_grid(self) -> bool:
        """Add the points that a plan starts from, and tell whether the whole grid then fits."""
        most, before = self._most if self._spec.task.plan == "grid" else 3, list(self._axes)
        levels = [min(n, most, self._most) for n in self._levels]
        for d, size in enumerate(grid_sizes(levels, self._design.capacity)):
            fresh: list[tuple[int, int]] = []
            apart = self._state["resolution"][d]
            for code in self._legal(d, np.linspace(self._low[d], self._high[d], max(2, size))):
                if self._snapped(d, code) is None and not (fresh and code - fresh[-1][0] <= apart):
                    fresh.append((code, code))
            self._axes[d] = np.unique([*before[d], *fresh[: self._most - len(before[d])]], axis=0)
        if not (fits := math.prod(map(len, self._axes)) <= self._design.capacity):
            self._axes = before
        return fits

    def _at_random(self) -> Numbers:
        """The teacher is asked at the receptors that a rule would be wired to, so it is exact.

        A round ends where a receptor may be added. The first two put one at each end of a range.
        """
        situations = self.draws(self._random, _ROUND)
        if self._design.neural:
            if len(self._rules) < 2 and self._random.random() < 0.9:  # the teacher may decline
                situations[0] = (self._low, self._high)[len(self._rules)]
            for row, situation in enumerate(situations):
                places = [self._snapped(d, code) for d, code in enumerate(situation)]
                situation[:] = [
                    x if p is None else p for x, p in zip(situation, places, strict=True)
                ]
                if None in places and (self._design.replaces or not self._full):
                    return _lessons(situations[: row + 1], CORRECT)
        return _lessons(situations, CORRECT)

    @property
    def _full(self) -> bool:
        return len(self._rules) >= self._design.capacity

    def _room(self, d: int) -> int:
        """For how many more receptors of an input, each with its slice of rules."""
        size, count = math.prod(map(len, self._axes)), len(self._axes[d])
        free = self._design.capacity - max(size, len(self._rules))
        return min(self._most - count, free // (size // count))

    def _splits(self) -> dict[int, Numbers]:
        """By input, the middles between receptors at which one may be added."""
        splits = {}
        for d, axis in enumerate(self._axes):
            if self._room(d) > 0:
                middles = self._legal(d, (axis[:-1, 1] + axis[1:, 0]) / 2)
                gaps = np.minimum(middles - axis[:-1, 1], axis[1:, 0] - middles)
                splits[d] = middles[gaps > self._state["resolution"][d]]
        return {d: middles for d, middles in splits.items() if len(middles)}

    def _slices(self, d: int, middles: Numbers) -> Numbers:
        return _mesh([middles if n == d else nodes for n, nodes in enumerate(self._nodes)])

    def _errors(self, situations: Numbers) -> Numbers:
        """In codes, and 0 within the tolerance. A miss errs by the whole range."""
        model, design = self._model, self._design
        samples = np.zeros((len(situations), len(model.layout.sample.columns)))
        samples[:, : design.inputs] = situations
        results = model.layout.result.split(model.run(samples))
        taught = np.array([self.answers[key] for key in _keys(situations)])
        missed = results["miss"].reshape(len(samples), -1) > 0
        errors = np.abs(results["decision"] - taught)
        errors = np.where(missed, 2 / design.decision.format.step, errors) + 0 * taught
        return np.asarray(np.where(errors > self._tolerance, errors, 0).max(1))

    def _best(self, splits: dict[int, Numbers]) -> tuple[int, Numbers] | None:
        """The split that removes the most error for each new rule. A long axis takes several."""
        best, most = None, 0.0
        for d, middles in splits.items():
            weights = self._weights(d)
            weights = weights.take(np.searchsorted(self._nodes[d], middles) - 1, d)
            errors = self._errors(self._slices(d, middles)).reshape(weights.shape)
            gains = np.moveaxis(weights * errors**2, d, 0).reshape(len(middles), -1).mean(1)
            if gains.max() > most:
                count = min(1 + len(middles) // 16, self._room(d), np.count_nonzero(gains))
                best, most = (d, middles[np.argsort(-gains, kind="stable")[:count]]), gains.max()
        return best

    def _weights(self, d: int) -> Numbers:
        """For each probe between two receptors of input `d`, its share of the situations."""
        edges = [
            nodes
            if n == d
            else np.concatenate([nodes[:1], (nodes[:-1] + nodes[1:]) / 2, nodes[-1:]])
            for n, nodes in enumerate(self._nodes)
        ]
        volumes = np.ones(())
        for each in edges:
            volumes = np.multiply.outer(volumes, np.diff(each) / max(1, np.ptp(each)) + 1e-9)
        if not self._spec.task.plant:
            return volumes
        visits = np.histogramdd(self._visits, edges)[0] / len(self._visits)
        return np.asarray((1 - _VISITED) * volumes + _VISITED * visits)

    def _overlooked(self, splits: dict[int, Numbers]) -> tuple[int, Numbers] | None:
        """A function can be straight across every middle, and bent all the same."""
        if not (splits and len(self.checks)) or not (errors := self._errors(self.checks)).any():
            return None
        situation, options = self.checks[errors.argmax()], []
        for d, middles in splits.items():
            nodes = self._nodes[d]
            cell = np.searchsorted(nodes, situation[d]).clip(1, len(nodes) - 1)
            inside = middles[(nodes[cell - 1] < middles) & (middles < nodes[cell])]
            options += [(nodes[cell] - nodes[cell - 1], d, int(middle)) for middle in inside]
        self._forget_checks()
        return (max(options)[1], np.array(max(options)[2:])) if options else None

    def _forget_checks(self) -> None:
        for key in _keys(self.checks):
            self.answers.pop(key, None)
        self.checks = self.checks[:0]

    def _review(self, *, checking: bool) -> Numbers:
        """With the plan done, look for what it overlooked, and for a change in the teacher."""
        self._forget_checks()
        if checking or not len(self._rules):
            self.checks = self.draws(self._random, _ROUND)
        rules = self._random.permutation(self._rules)[: max(_ROUND, len(self._rules) // 4)]
        return np.concatenate([_lessons(self.checks, ASK), _lessons(rules, CORRECT)])
