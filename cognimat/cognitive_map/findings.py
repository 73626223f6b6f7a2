"""What a scenario did to each concept, as plain data for the command and the report."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from cognimat.cognitive_map.study import Outcome, Study
from cognimat.errors import InputError
from cognimat.spec.cognitive_map.ratings import RatingTable
from cognimat.spec.cognitive_map.schema import Scenario

#: Bounds are called loose where sampled scenarios fill less of them than this.
_LOOSE = 0.8


def findings(
    ideal: Study, fixed: Study, scenarios: Iterable[Scenario], backend: str = "float"
) -> dict[str, Any]:
    """The baseline and each scenario in one arithmetic, with how the other fared."""
    studies, found = {"float": ideal, "fixed": fixed}, []
    tables = [ideal.roster.table(j) for j in range(len(ideal.names))]
    for scenario in scenarios:
        try:
            found.append(_finding(studies, backend, scenario, tables))
        except InputError as error:
            error.key = f"scenario {scenario.name!r:.60}, {error.key}"
            raise
    baseline = _finding(studies, backend, None, tables)
    return {"backend": backend, "baseline": baseline, "scenarios": found}


def _finding(
    studies: dict[str, Study], backend: str, scenario: Scenario | None, tables: list[RatingTable]
) -> dict[str, Any]:
    actions = (scenario.clamp, scenario.impulse) if scenario else ()
    both = {n: each.run(*actions) if scenario else each.baseline for n, each in studies.items()}
    study, outcome = studies[backend], both[backend]
    origin, unit = study.roster.origin, study.roster.unit
    limited = np.abs((outcome.expected - origin) / unit) >= study.spec.map.limit * (1 - 1e-9)
    limited &= not study.design.rule.classical  # whose limit is the end of the scale
    gaps = (both["fixed"].expected - both["float"].expected) / unit

    width, filled = (outcome.most - outcome.least) / unit, 1.0
    if scenario and (wide := width > 1e-3).any():
        least, most = study.reached(*actions)
        filled = float(np.min(((most - least) / unit)[wide] / width[wide]))
    return {
        "name": scenario.name if scenario else "baseline",
        "status": outcome.status,
        "steps": outcome.steps,
        "period": outcome.period,
        "drift": study.drift(*actions),
        "filled": filled,
        "statuses": {name: each.status for name, each in both.items()},
        "gap_to_float": float(np.abs(gaps).max()),
        "at_limit": [study.names[j] for j in np.flatnonzero(limited)],
        "concepts": list(_concepts(outcome, tables)),
    }


def _concepts(outcome: Outcome, tables: list[RatingTable]) -> Iterator[dict[str, Any]]:
    keys = ("baseline", "least", "expected", "most", "change")
    numbers = np.array([getattr(outcome, key) for key in keys]).T.tolist()
    for name, values, table in zip(outcome.names, numbers, tables, strict=True):
        row = {"name": name, **dict(zip(keys, values, strict=True))}
        row["word"] = table.word(row["expected"])
        row["change_word"] = table.word_for_change(row["change"])
        row["change_share"] = row["change"] / (table.high - table.low)
        if table.better:
            ends = (row["least"], row["most"])[:: 1 if table.better == "more" else -1]
            row["pessimistic"], row["optimistic"] = ends
        yield row


def ending(finding: dict[str, Any]) -> str:
    """How a run ended, in a few words."""
    words = {
        "settled": f"settled after {finding['steps']:,} steps",
        "cycling": f"cycling, with a period of {finding['period']:,} steps",
        "out of steps": f"out of steps after {finding['steps']:,}",
    }
    text = words[finding["status"]]
    if finding["status"] == "settled" and finding["drift"] > 1e-4:
        text += f", {finding['drift']:.2g} short of where it would go"
    if finding["at_limit"]:
        text += f", with {len(finding['at_limit']):,} concept(s) at map.limit"
    if finding["filled"] < _LOOSE:
        text += f"; sampled scenarios fill only {finding['filled']:.0%} of the loosest bounds"
    ideal, fixed = finding["statuses"]["float"], finding["statuses"]["fixed"]
    text += f"; fixed point is within {finding['gap_to_float']:.2g} of float"
    return text if fixed == ideal else f"{text} (fixed: {fixed}, float: {ideal})"
