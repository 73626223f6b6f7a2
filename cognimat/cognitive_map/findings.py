"""What a scenario did to each concept, as plain data for the command and the report."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cognimat.cognitive_map.study import Study
from cognimat.errors import InputError
from cognimat.spec.cognitive_map.schema import Scenario


def findings(
    ideal: Study, fixed: Study, scenarios: Iterable[Scenario], backend: str = "float"
) -> dict[str, Any]:
    """The baseline and each scenario in one arithmetic, with how the other fared."""
    shown = fixed if backend == "fixed" else ideal
    (low, high), limit = shown.roster.ranges.T, ideal.spec.map.limit
    tables = [shown.roster.table(j) for j in range(len(shown.names))]

    def finding(scenario: Scenario | None) -> dict[str, Any]:
        actions = (scenario.clamp, scenario.impulse) if scenario else ()
        both = {
            name: study.run(*actions) if scenario else study.baseline
            for name, study in (("float", ideal), ("fixed", fixed))
        }
        outcome, unit = both[backend], shown.roster.unit
        numbers = ("baseline", "least", "expected", "most", "change")
        concepts = []
        for j, values in enumerate(np.array([getattr(outcome, n) for n in numbers]).T.tolist()):
            row, table = (
                {"name": shown.names[j], **dict(zip(numbers, values, strict=True))},
                tables[j],
            )
            row["word"] = table.word(row["expected"])
            row["change_word"] = table.word_for_change(row["change"])
            row["change_share"] = row["change"] / float(high[j] - low[j])
            if table.better:
                ends = (row["least"], row["most"])[:: 1 if table.better == "more" else -1]
                row["pessimistic"], row["optimistic"] = ends
            concepts.append(row)
        reach = np.abs((outcome.expected - shown.roster.origin) / unit) >= limit * (1 - 1e-9)
        return {
            "name": scenario.name if scenario else "baseline",
            "status": outcome.status,
            "steps": outcome.steps,
            "period": outcome.period,
            "drift": shown.drift(*actions),
            "statuses": {name: each.status for name, each in both.items()},
            "gap_to_float": float(
                np.abs((both["fixed"].expected - both["float"].expected) / unit).max()
            ),
            "at_limit": [
                shown.names[j] for j in np.flatnonzero(reach & (not shown.design.rule.classical))
            ],
            "concepts": concepts,
        }

    found = []
    for scenario in scenarios:
        try:
            found.append(finding(scenario))
        except InputError as error:
            error.key = f"scenario {scenario.name!r:.60}, {error.key}"
            raise
    return {"backend": backend, "baseline": finding(None), "scenarios": found}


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
    ideal, fixed = finding["statuses"]["float"], finding["statuses"]["fixed"]
    text += f"; fixed point is within {finding['gap_to_float']:.2g} of float"
    return text if fixed == ideal else f"{text} (fixed: {fixed}, float: {ideal})"
