"""The statistics behind a verdict."""

import numpy as np
import pytest
from scipy import stats
from support import MOUNTAINCAR, resolved

from cognimat.precision.trials import Arm, Baseline, Bench, Trials
from cognimat.precision.verdict import ERROR_RATE, Comparison, interval
from cognimat.search.executor import Executor


def trials(scores, areas=None):
    areas = np.array(scores if areas is None else areas, float)
    return Trials(list(range(len(areas))), np.array(scores, float), areas[:, None], np.ones(1))


def compared(these, those, margin=0.05):
    return Comparison(these, those, Baseline(0, 0), margin)


def test_the_interval_is_scipys():
    values = np.random.default_rng(1).standard_t(3, 200)
    assert interval(values[:4]) == pytest.approx(
        stats.ttest_1samp(values[:4], 0).confidence_interval()
    )
    assert interval(values) == pytest.approx(tuple(stats.mstats.trimmed_mean_ci(values)), abs=1e-3)


NOISE = np.random.default_rng(1).normal(0, 1, 40)
FLOAT = np.full(40, 100.0)


@pytest.mark.parametrize(
    ("scores", "areas", "verdict"),
    [
        (FLOAT - 3 + NOISE, None, "equivalent"),
        (FLOAT - 8 + NOISE, None, "worse"),
        (FLOAT + 8 + NOISE, None, "better"),
        (FLOAT + 30 * NOISE, None, "inconclusive"),
        (FLOAT, FLOAT - 8 + NOISE, "worse"),  # it gets there, but slowly
        (FLOAT + 8, FLOAT - 8, "worse"),
        (FLOAT * (np.arange(40) >= 2), None, "equivalent"),
        (FLOAT * (np.arange(40) >= 5), None, "inconclusive"),
        (FLOAT * (np.arange(40) >= 8), None, "worse"),  # all that the trimming hides
    ],
)
def test_verdicts(scores, areas, verdict):
    assert compared(trials(scores, areas), trials(FLOAT)).verdict == verdict


def test_where_neither_learns_there_is_no_verdict():
    assert compared(trials(0 * FLOAT), trials(0 * FLOAT)).verdict == "inconclusive"
    assert compared(trials(NOISE - 50), trials(NOISE[::-1])).verdict == "inconclusive"
    assert compared(trials(FLOAT), trials(0 * FLOAT)).verdict == "better"


def test_float_against_float_keeps_to_the_error_rate():
    """With no margin at all, which is the hardest case."""
    spec = resolved(MOUNTAINCAR, {"task.steps": 40_000, "score.episodes": 10})
    bench, random, calls = Bench(spec, Executor()), np.random.default_rng(1), 0
    runs = bench.run({"": Arm(spec, fixed=False)}, range(120))[""]
    for _ in range(400):
        sides = random.permutation(120)[:20].reshape(2, -1)
        pair = [Trials([], runs.scores[side], runs.curves[side], runs.at) for side in sides]
        found = Comparison(*pair, bench.baseline, 0.0)
        calls += bool({"worse", "better"} & {*found.verdicts.values()})
    assert found.learns(runs)
    assert calls <= 400 * ERROR_RATE
