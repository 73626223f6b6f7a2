"""`cognimat compare`: does fixed point learn as well as float?"""

import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from scipy.special import stdtrit

from cognimat import progress
from cognimat.errors import CheckFailed
from cognimat.flows.learning import SPECIALISE_FROM, Run, check_finite
from cognimat.flows.train import require_task
from cognimat.kinds import find_kind
from cognimat.spec.schema import Spec

SEEDS = 10
CONFIDENCE = 0.95
#: A difference counts once it exceeds this share of what float gains over not learning.
MARGIN = 0.05


def compare(spec: Spec, out: Path, *, seeds: int = SEEDS) -> dict[str, Any]:
    """Each seed runs every arm, with the same draws and the same starts of episodes."""
    require_task(spec)
    kind = find_kind(spec.kind)
    # Workers outlive a call, so they may not be in this process's working folder.
    spec = spec.parse(spec.given(), (spec.file or Path("spec")).absolute())
    arms = {"fixed": (spec, True), "float": (spec, False)}
    if textbook := kind.textbook(spec):
        arms["textbook"] = (textbook, False)
    numbers = list(range(spec.seed, spec.seed + seeds))
    jobs = [(arm, seed) for seed in numbers for arm in arms]
    scores: dict[str, list[float]] = {arm: [] for arm in arms}
    curves: dict[str, list[Any]] = {arm: [] for arm in arms}
    with progress.bar(f"Comparing fixed point with float over {seeds} seeds", len(jobs)) as advance:
        runs = joblib.Parallel(n_jobs=-1, return_as="generator")(
            joblib.delayed(_learn)(*arms[arm], seed) for arm, seed in jobs
        )
        baseline = kind.baseline(spec)
        for (arm, _), (score, curve) in zip(jobs, runs, strict=True):
            scores[arm].append(baseline if score is None else score)
            curves[arm].append(curve)
            advance(1)

    interval = paired_interval(scores["fixed"], scores["float"])
    gain = paired_interval(scores["float"], [baseline] * seeds)
    margin = MARGIN * max(0.0, statistics.mean(scores["float"]) - baseline)
    result: dict[str, Any] = {
        **{f"{arm}_score": statistics.median(values) for arm, values in scores.items()},
        "baseline_score": baseline,
        "interval": interval,
        "margin": margin,
        "verdict": judge(interval, margin, float_learns=gain[0] > 0),
        "steps": kind.steps(spec),
        "seeds": numbers,
        "scores": scores,
        "curves": curves,
    }
    if textbook:
        result["shortcut_interval"] = paired_interval(scores["float"], scores["textbook"])
    if result["verdict"] == "worse":
        result["error"] = (
            f"fixed point scores {-interval[1]:.4g} to {-interval[0]:.4g} less than float; widen "
            "the formats in [numbers], or leave them out"
        )
    return result


def _learn(spec: Spec, fixed: bool, seed: int) -> tuple[float | None, list[Any]]:
    """The score, or None if the run diverged, and the learning curve."""
    spec, kind, run = spec.changed({"seed": seed}), find_kind(spec.kind), Run()
    model = kind.model(spec, fixed=fixed)
    if kind.steps(spec) >= 4 * SPECIALISE_FROM:
        model.specialise()
    with kind.session(spec, model) as session:
        for _ in run.advance(session, kind.steps(spec)):
            pass
    try:
        score = kind.score(spec, check_finite(model.read()), fixed=fixed)
    except CheckFailed:
        return None, run.curve
    return score, run.curve


def paired_interval(these: Sequence[float], those: Sequence[float]) -> tuple[float, float]:
    """Student's confidence interval for the mean of `these` − `those`."""
    differences = np.subtract(these, those)
    error = differences.std(ddof=1) / np.sqrt(len(differences))
    reach = float(stdtrit(len(differences) - 1, (1 + CONFIDENCE) / 2) * error)
    return float(differences.mean()) - reach, float(differences.mean()) + reach


def judge(interval: tuple[float, float], margin: float, *, float_learns: bool) -> str:
    """A verdict needs the whole interval on one side of the margin."""
    low, high = interval
    if low > margin:
        return "better"
    if float_learns and high < -margin:
        return "worse"
    return "equivalent" if float_learns and -margin <= low <= high <= margin else "inconclusive"


def lines(r: dict[str, Any]) -> Iterator[str]:
    yield f"{r['verdict']}: fixed {r['fixed_score']:.5g}, float {r['float_score']:.5g} (medians)"
    low, high = r["interval"]
    yield (
        f"fixed − float is {low:+.3g} to {high:+.3g} (95 %, {len(r['seeds'])} paired seeds); "
        f"the margin is ±{r['margin']:.3g}"
    )
    if r["verdict"] == "inconclusive":
        yield "more seeds narrow the interval (--seeds), provided that float learns at all"
