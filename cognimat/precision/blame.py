"""Which quantity is to blame, found by experiment: cure every suspect, then put each back alone."""

from typing import Any

from cognimat.precision.numbers import formats_of, tried, with_defaults
from cognimat.precision.trials import Arm, Bench
from cognimat.precision.verdict import Comparison
from cognimat.spec.formats import Format
from cognimat.spec.schema import Spec

SEEDS = 8


def blame(bench: Bench, spec: Spec, diagnosis: list[dict[str, Any]]) -> dict[str, Any]:
    """`blame` lists those that lose more than the margin by themselves, the worst first."""
    suspects = _suspects(spec, diagnosis)

    def cured(*kept: str) -> Spec | None:
        cures = (row["cure"] for key, row in suspects.items() if key not in kept)
        return tried(spec, {key: value for cure in cures for key, value in cure.items()})

    specs = {key: cured(key) for key in suspects} | {"cured": cured()}
    arms = {name: Arm(each, fixed=True) for name, each in specs.items() if each}
    trials = bench.run(
        arms | {"float": Arm(spec, fixed=False)}, range(spec.seed, spec.seed + SEEDS)
    )
    ideal = trials.pop("float")
    losses = {name: Comparison(each, ideal, bench.baseline).loss for name, each in trials.items()}
    rest = losses.pop("cured", float("inf"))
    guilty = [key for key in losses if losses[key] > 1 and losses[key] > rest + 0.5]
    # Faults can also add up to what none of them does alone.
    guilty = guilty or [key for key in losses if rest <= 1 and suspects[key]["faults"]]
    rows = [
        suspects[key] | {"loss": losses[key]} for key in sorted(guilty, key=lambda k: -losses[k])
    ]
    return {"blame": rows, "cured": rest <= 1}


def _suspects(spec: Spec, diagnosis: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Those with a fault, and any other format that is narrower than its default."""
    named = ("key", "faults", "findings", "cure")
    suspects = {row["key"]: {name: row[name] for name in named} for row in diagnosis if row["cure"]}
    usual = formats_of(with_defaults(spec))
    for key, form in formats_of(spec).items():
        other = usual.get(key, form)
        wide = Format(
            max(form.integer, other.integer), max(form.fraction, other.fraction), form.signed
        )
        if wide != form and key not in suspects and tried(spec, {key: wide}):
            finding = f"it is narrower than its default, {other}"
            suspects[key] = {
                "key": key,
                "faults": [],
                "findings": [finding],
                "cure": {key: str(wide)},
            }
    return suspects
