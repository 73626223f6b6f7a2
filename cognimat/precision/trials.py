"""One seed of one spec in one arithmetic, from the start of learning to its score."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cognimat.errors import CheckFailed
from cognimat.flows.learning import CURVE_POINTS, SPECIALISE_FROM, Run, check_finite
from cognimat.golden.jit import Numbers
from cognimat.kinds import RETURN, SCORE, find_kind
from cognimat.search.evolution import Evolution, evolves
from cognimat.search.executor import Executor
from cognimat.spec.schema import Spec
from cognimat.spec.task import SCORE_SEED

_SCORED_POINTS = 16


@dataclass(frozen=True)
class Arm:
    """If `quick`, a twin may stand in for the task when it is scored."""

    spec: Spec
    fixed: bool
    quick: bool = True


@dataclass(frozen=True)
class Baseline:
    score: float  #: Of a random policy, or of a constant prediction.
    untrained: float  #: The better of that and the cog as it starts.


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
                np.nan_to_num(np.array(curves, float), nan=baseline.score),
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


def trial(spec: Spec, fixed: bool, quick: bool, seed: int) -> Any:
    """The score, or None if the run diverged, and the two axes of the learning curve."""
    spec, kind = spec.changed({"seed": seed}), find_kind(spec.kind)
    if evolves(spec):
        search = Evolution(spec, fixed).run()
        at = np.linspace(0, spec.keys()["evolve.evaluations"], CURVE_POINTS + 1)[1:]
        evaluations, fitness = np.array(search.curve).T
        levels = fitness[np.maximum(0, np.searchsorted(evaluations, at, "right") - 1)]
        return search.score(quick=quick), at.tolist(), levels.tolist()
    spec = kind.fitted(spec)
    # Where nothing is left to learn, only other episodes can make this a new trial.
    if kind.found and hasattr(spec, "score"):
        spec = spec.changed({"score.seed": SCORE_SEED + seed * spec.keys()["score.episodes"]})
    model = kind.model(spec, fixed=fixed)
    if kind.steps(spec) >= 4 * SPECIALISE_FROM:
        model.specialise()
    run, scored, snapshots = Run(), curve_of(spec) == SCORE, []

    def score() -> float:
        return kind.score(spec, check_finite(model.read()), fixed=fixed, quick=quick)

    try:
        with kind.session(spec, model) as session:
            points = _SCORED_POINTS if scored else CURVE_POINTS
            for _ in run.advance(session, kind.steps(spec), points):
                if scored and run.steps in run.ends:
                    snapshots.append(score())
        return score(), run.ends, snapshots or _levels(run, curve_of(spec) == RETURN)
    except CheckFailed:
        return None, run.ends, [None] * len(run.ends)


def _levels(run: Run, episodic: bool) -> Any:
    at, _, returns, rewards = np.array(run.curve, float).T
    ended = np.isfinite(returns)
    if episodic and ended.any():
        return np.interp(at, at[ended], returns[ended]).tolist()
    # Of an episode that never ended, the return so far is all that is known.
    return (np.cumsum(rewards * np.diff(at, prepend=0)) if episodic else rewards).tolist()


def _baseline(spec: Spec) -> tuple[float, float]:
    kind = find_kind(spec.kind)
    score = kind.baseline(spec)
    if kind.found:  # the spec may hold what was learnt
        return score, score
    return score, max(score, kind.score(spec, {}, fixed=False, quick=True))
