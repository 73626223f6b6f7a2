"""From paired trials to a verdict. `docs/precision.md` gives the rules and their error rates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, stdtrit

from cognimat.precision.trials import Baseline, Trials

CONFIDENCE = 0.95
#: The chance that equal arms are called "worse" or "better" is at most this.
ERROR_RATE = 0.05
#: A difference counts once it exceeds this share of what the reference gains by learning.
MARGIN = 0.05
#: The share of the seeds that is set aside at each end. Failed seeds are judged apart.
TRIM = 0.2


def trimmed_mean(values: ArrayLike) -> float:
    ordered = np.sort(values)
    cut = int(TRIM * len(ordered))
    return float(ordered[cut : len(ordered) - cut].mean())


def interval(values: ArrayLike, confidence: float = CONFIDENCE) -> tuple[float, float]:
    """Tukey and McLaughlin's confidence interval for the trimmed mean."""
    ordered = np.sort(values)
    count, cut = len(ordered), int(TRIM * len(ordered))
    kept, winsorised = count - 2 * cut, ordered.clip(ordered[cut], ordered[-1 - cut])
    error = np.sqrt(winsorised.var() * count / (kept * (kept - 1)))
    reach, middle = float(stdtrit(kept - 1, (1 + confidence) / 2) * error), trimmed_mean(ordered)
    return middle - reach, middle + reach


def judge(differences: ArrayLike, margin: float, risk: float = ERROR_RATE) -> str:
    """A verdict needs the whole interval on one side of the margin."""
    low, high = interval(differences, 1 - risk)
    if high < -margin or low > margin:
        return "worse" if high < 0 else "better"
    low, high = interval(differences)
    return "equivalent" if -margin <= low <= high <= margin else "inconclusive"


def judge_failures(these: Any, those: Any, risk: float = ERROR_RATE) -> str:
    """By McNemar's exact test, on whether each seed failed."""
    only_these, only_those = int((these & ~those).sum()), int((those & ~these).sum())
    if (
        only_these != only_those
        and 2 * bdtr(min(only_these, only_those), only_these + only_those, 0.5) <= risk
    ):
        return "worse" if only_these > only_those else "better"
    return "equivalent" if only_these - only_those <= len(these) / 10 else "inconclusive"


@dataclass(frozen=True)
class Comparison:
    """`these` against the reference, `those`. `looks` is how often the verdict may be asked for."""

    these: Trials
    those: Trials
    baseline: Baseline
    share: float = MARGIN
    looks: int = 1

    @property
    def gain(self) -> float:
        return max(0.0, trimmed_mean(self.those.scores) - self.baseline.score)

    @property
    def margin(self) -> float:
        return self.share * self.gain

    @property
    def differences(self) -> dict[str, Any]:
        these, those = self.these, self.those
        return {"score": these.scores - those.scores, "area": these.areas - those.areas}

    def learns(self, trials: Trials) -> bool:
        return interval(trials.scores - self.baseline.untrained)[0] > 0

    def failed(self, trials: Trials) -> Any:
        """Whether each seed got less than half of the reference's gain."""
        return trials.scores < self.baseline.score + self.gain / 2

    @property
    def verdicts(self) -> dict[str, str]:
        risk = ERROR_RATE / (3 * self.looks)
        found = {name: judge(d, self.margin, risk) for name, d in self.differences.items()}
        failures = judge_failures(self.failed(self.these), self.failed(self.those), risk)
        return found | {"failures": failures}

    @property
    def verdict(self) -> str:
        verdicts = self.verdicts
        if not self.learns(self.those):
            better = verdicts["score"] == "better" and self.learns(self.these)
            return "better" if better else "inconclusive"
        order = ("worse", "inconclusive", "better", "equivalent")
        return min(verdicts.values(), key=order.index)

    @property
    def loss(self) -> float:
        """How far `these` fall behind, in margins, by the criterion that they do worst on."""
        return -min(float(d.mean()) for d in self.differences.values()) / (self.margin or np.inf)
