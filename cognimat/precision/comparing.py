"""Fixed against float on paired seeds, with more seeds until the verdict is clear."""

from typing import Any

import numpy as np

from cognimat import progress
from cognimat.precision.trials import Arm, Bench, Trials, curve_of
from cognimat.precision.verdict import Comparison, interval
from cognimat.search.evolution import evolves
from cognimat.spec.schema import Spec

#: The counts of seeds at which the verdict is looked at, unless the user gives one.
LOOKS = (10, 20, 40, 80)


def compared(
    bench: Bench, arms: dict[str, Arm], first_seed: int, seeds: int | None, margin: float
) -> dict[str, Any]:
    """`arms` has "fixed" and "float", and perhaps "textbook". Each seed runs them all."""
    spec, looks = arms["fixed"].spec, (seeds,) if seeds else LOOKS
    for count in looks:
        title = f"Comparing fixed point with float over {count} seeds"
        with progress.bar(title, 1 + count * len(arms)) as advance:
            trials = bench.run(arms, range(first_seed, first_seed + count), advance)
        pair = trials["fixed"], trials["float"]
        found = Comparison(*pair, bench.baseline, margin, len(looks))
        hopeless = count > looks[0] and not found.learns(trials["float"])
        if found.verdict != "inconclusive" or hopeless:
            break
    for name, arm in arms.items():
        bench.anchor(arm, trials[name])
    return _result(spec, found, trials)


def _result(spec: Spec, found: Comparison, trials: dict[str, Trials]) -> dict[str, Any]:
    result: dict[str, Any] = {
        "verdict": found.verdict,
        "verdicts": found.verdicts,
        **{f"{arm}_score": float(np.median(each.scores)) for arm, each in trials.items()},
        "baseline_score": found.baseline.score,
        "one_trial": not any(np.ptp(t.scores) or np.ptp(t.areas) for t in trials.values()),
        "float_learns": found.learns(trials["float"]),
        "interval": interval(found.differences["score"]),
        "margin": found.margin,
        "area_interval": interval(found.differences["area"]),
        "margin_share": found.share,
        "seeds": found.these.seeds,
        "worst_seed": {
            arm: {"seed": each.seeds[each.scores.argmin()], "score": float(each.scores.min())}
            for arm, each in trials.items()
        },
        "failed_share": {arm: float(found.failed(each).mean()) for arm, each in trials.items()},
        "scores": {arm: each.scores.tolist() for arm, each in trials.items()},
        "areas": {arm: each.areas.tolist() for arm, each in trials.items()},
        "curves": {
            "of": curve_of(spec),
            "over": "evaluations" if evolves(spec) else "steps",
            "at": found.these.at.tolist(),
            "quartiles": {
                arm: np.quantile(each.curves, [0.25, 0.5, 0.75], axis=0).tolist()
                for arm, each in trials.items()
            },
        },
    }
    if "textbook" in trials:
        ideal, textbook = trials["float"], trials["textbook"]
        result["shortcut_interval"] = interval(ideal.scores - textbook.scores)
        result["shortcut_area_interval"] = interval(ideal.areas - textbook.areas)
    return result
