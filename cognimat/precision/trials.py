"""One seed of one spec in one arithmetic, from the start of learning to its score."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cognimat.errors import CheckFailed
from cognimat.flows.learning import CURVE_POINTS, SPECIALISE_FROM, Run, check_finite
from cognimat.golden.jit import Numbers
from cognimat.kinds import PER_STEP, RETURN, find_kind
from cognimat.search.evolution import Evolution, evolves
from cognimat.search.executor import Executor
from cognimat.spec.schema import Spec
from cognimat.spec.task import SCORE_SEED


@dataclass(frozen=True)
class Arm:
    """If `quick`, a twin may stand in for the task when it is scored."""

    spec: Spec
    fixed: bool
    quick: bool = False


@dataclass(frozen=True)
class Baseline:
    score: float  #: Of a random policy, or of a constant prediction.
    untrained: float  #: The better of that and the cog as it starts.
    level: float  #: Of the learning curve, with no learning.


@dataclass(frozen=True)
class Trials:
    """An entry or a row for each seed."""

    seeds: list[int]
    scores: Numbers
    curves: Numbers
    at: Numbers  #: The steps or the evaluations at each point of a curve.

    @property
    def areas(self) -> Numbers:
        """Under each curve, over its length: so the mean level while learning."""
        return np.asarray(self.curves.mean(axis=1))


class Bench:
    """Runs trials of one task. Each is run once, however often it is asked for."""

    baseline: Baseline  #: Known after the first `run`.

    def __init__(self, spec: Spec, executor: Executor) -> None:
        self.spec, self.executor = spec, executor

    def run(
        self,
        arms: Mapping[Any, Arm],
        seeds: Iterable[int],
        advance: Callable[[int], None] = lambda runs: None,
    ) -> dict[Any, Trials]:
        """A run that diverges counts as the baseline."""
        seeds = list(seeds)
        # Seed by seed, so that the workers start on different arms and compile each model once.
        jobs = [(trial, a.spec, a.fixed, a.quick, seed) for seed in seeds for a in arms.values()]
        floor, *outcomes = self.executor.map([(_baseline, self.spec), *jobs], advance)
        self.baseline = baseline = Baseline(*floor)
        found = {}
        for number, name in enumerate(arms):
            scores, ats, curves = zip(*outcomes[number :: len(arms)], strict=True)
            found[name] = Trials(
                seeds,
                np.nan_to_num(np.array(scores, float), nan=baseline.score),
                np.nan_to_num(np.array(curves, float), nan=baseline.level),
                np.array(ats[0]),
            )
        return found

    def anchor(self, arm: Arm, trials: Trials) -> None:
        """Score the worst and the median seeds again, in the task itself and not in its twin."""
        if arm.quick and find_kind(arm.spec.kind).has_twin(arm.spec):
            order = trials.scores.argsort(kind="stable")
            places = sorted({order[0], order[len(order) // 2], order[(len(order) - 1) // 2]})
            real = self.run({"": replace(arm, quick=False)}, (trials.seeds[n] for n in places))
            trials.scores[places] = real[""].scores


def curve_of(spec: Spec) -> str:
    return "best fitness" if evolves(spec) else find_kind(spec.kind).curve_of(spec)


def on_score_scale(spec: Spec) -> bool:
    return evolves(spec) or curve_of(spec) in (RETURN, PER_STEP)


def trial(spec: Spec, fixed: bool, quick: bool, seed: int) -> Any:
    """The score, or None if the run diverged, and the two axes of the learning curve."""
    spec, kind = spec.changed({"seed": seed}), find_kind(spec.kind)
    if evolves(spec):
        search = Evolution(spec, fixed).run()
        at = np.linspace(0, spec.keys()["evolve.evaluations"], CURVE_POINTS + 1)[1:]
        evaluations, fitness = np.array(search.curve).T
        levels = fitness[np.maximum(0, np.searchsorted(evaluations, at, "right") - 1)]
        return kind.score(search.best, {}, fixed=fixed, quick=quick), at.tolist(), levels.tolist()
    if kind.found:  # nothing is left to learn, so only other episodes can make this a new trial
        spec = spec.changed({"score.seed": SCORE_SEED + seed * spec.keys()["score.episodes"]})
    model = kind.model(spec, fixed=fixed)
    if kind.steps(spec) >= 4 * SPECIALISE_FROM:
        model.specialise()
    at, levels = _curve(spec, model, kind.steps(spec), CURVE_POINTS)
    try:
        return kind.score(spec, check_finite(model.read()), fixed=fixed, quick=quick), at, levels
    except CheckFailed:
        return None, at, [None] * len(at)


def _curve(spec: Spec, model: Any, steps: int, points: int) -> tuple[Any, list[float]]:
    run = Run()
    with find_kind(spec.kind).session(spec, model) as session:
        for _ in run.advance(session, steps, points):
            pass
    at, _, returns, rewards = np.array(run.curve, float).T
    if curve_of(spec) != RETURN:
        return at.tolist(), rewards.tolist()
    ended = np.isfinite(returns)
    if not ended.any():  # then the return so far is all that is known
        return at.tolist(), np.cumsum(rewards * np.diff(at, prepend=0)).tolist()
    return at.tolist(), np.interp(at, at[ended], returns[ended]).tolist()


def _baseline(spec: Spec) -> tuple[float, float, float]:
    kind = find_kind(spec.kind)
    score = untrained = level = kind.baseline(spec)
    if not kind.found:  # otherwise the spec may hold what was learnt
        untrained = max(score, kind.score(spec, {}, fixed=False, quick=True))
    if not on_score_scale(spec):
        model = kind.model(spec, fixed=False)
        if kind.found:
            model.write(model.layout.state.blank().initial(fixed=False))
        model.switch(learn=False)
        level = _curve(spec, model, kind.steps(spec), 1)[1][0]
    return score, untrained, level
