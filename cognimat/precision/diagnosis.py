"""What fixed point does to each quantity, and the change of spec that would cure it."""

import math
from collections.abc import Iterator
from typing import Any

from cognimat.precision.numbers import formats_of, resized, rounding_key, tried
from cognimat.precision.replay import watch
from cognimat.search.executor import Executor
from cognimat.spec.formats import Format
from cognimat.spec.schema import Spec

#: From these shares on, each is called a fault.
SATURATED, LOST, BIAS, NOISE, STUCK = 0.001, 0.05, 0.02, 0.1, 0.05
#: A cure leaves a typical value at least this many steps.
_TYPICAL_STEPS = 16


def diagnose(executor: Executor, spec: Spec, found: Spec | None = None) -> dict[str, Any]:
    """`diagnosis` has a row for each quantity that is rounded, and `replay` one for each array.

    `found` is the spec after its first stage, if that has run already.
    """
    ideal, fixed = executor.map([(watch, found or spec, False), (watch, found or spec, True)])
    formats, rows = formats_of(spec), []
    for key, tally in (ideal["tallies"] | fixed["tallies"]).items():
        form, wanted = formats[key], ideal["tallies"].get(key, tally)
        row = {"key": key, "format": str(form), "rounding": tally["rounding"]}
        if key not in fixed["tallies"]:  # fixed point left it at 0 throughout
            tally = tally | {"peak": 0.0, "saturated": 0.0}
        row |= _measures(form, tally, wanted)
        faults = list(_faults(row, form, tally["role"], wanted))
        cure: dict[str, str] = {}
        for _, _, change in faults:
            cure = _joined(spec, key, cure, change)
        row |= {"faults": [name for name, _, _ in faults], "cure": cure}
        rows.append(row | {"findings": [text for _, text, _ in faults]})
    return {"diagnosis": rows, "replay": ideal["replay"]}


def ranges_needed(executor: Executor, spec: Spec) -> dict[str, float]:
    """The largest size that float gives each quantity, up to half of its format's limit."""
    (ideal,), formats = executor.map([(watch, spec, False)]), formats_of(spec)
    return {
        key: min(tally["peak"], (formats[key].max_code + 1) / 2) * formats[key].step
        for key, tally in ideal["tallies"].items()
    }


def _measures(form: Format, tally: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
    def share(part: str, whole: str) -> float:
        return float(tally[part] / tally[whole]) if tally[whole] else 0.0

    return {
        "role": tally["role"],
        "limit": (form.max_code + 1) * form.step,
        "range_used": min(tally["peak"], form.max_code + 1) * form.step,
        "range_needed": wanted["peak"] * form.step,
        "typical": wanted["size"] / (wanted["rounded"] or 1) * form.step,
        "saturations": int(tally["saturated"]),
        "saturated": share("saturated", "held"),
        "lost_updates": share("lost", "rounded"),
        "lost": share("lost_size", "size"),
        "bias": share("error", "size"),
        "noise": share("error_size", "size"),
        "stuck": share("stuck", "decayed"),
    }


def _faults(
    row: dict[str, Any], form: Format, role: str, wanted: dict[str, Any]
) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each fault's name, what was seen, and what to change: `integer`, `fraction` or `rounding`."""
    overshoot = wanted["saturated"] / (wanted["held"] or 1)
    if role != "address" and max(row["saturated"], overshoot) > SATURATED:
        needed = math.frexp(1.25 * row["range_needed"])[1] + form.signed
        yield (
            "saturation",
            f"{row['saturated']:.1%} of results saturate at {row['limit']:g}, and float reaches "
            f"{row['range_needed']:.3g}",
            {"integer": max(form.integer + 1, min(needed, 24))},
        )
    biased = row["rounding"] == "floor" and abs(row["bias"]) > BIAS
    if biased:
        text = f"rounding down shifts each result by {row['bias']:+.0%} of its typical size"
        yield "bias", text, {"rounding": "toward-zero" if role == "decay" else "nearest-even"}
    if row["stuck"] > STUCK:
        text = f"{row['stuck']:.0%} of the decays leave it where it was, short of 0"
        yield "stuck", text, {"rounding": "toward-zero"}

    steps = row["typical"] / form.step
    more = {"fraction": form.fraction + math.ceil(math.log2(_TYPICAL_STEPS / max(steps, 2**-16)))}
    if steps >= _TYPICAL_STEPS / 4 or (role == "decay" and row["stuck"] > STUCK):
        return
    if role == "increment" and row["rounding"] != "stochastic" and row["lost"] > LOST:
        text = f"{row['lost_updates']:.0%} of its updates, {row['lost']:.0%} by size, round to 0"
        yield "lost updates", text, more
    elif row["noise"] > NOISE and not biased:
        yield "coarse", f"rounding errs by {row['noise']:.0%} of its typical size", more


def _joined(spec: Spec, key: str, cure: dict[str, str], change: dict[str, Any]) -> dict[str, str]:
    """`cure` with one more change, as far as the spec allows it."""
    if "rounding" in change:
        modes = (rounding_key(key), f"{key.rpartition('.')[0]}.rounding")
        options = [cure | {mode: change["rounding"]} for mode in modes]
    else:
        form = Format.parse(cure.get(key, str(formats_of(spec)[key])))
        ((part, bits),) = change.items()
        options = [
            cure | {key: str(resized(form, part, some))}
            for some in range(bits, getattr(form, part), -1)
        ]
    return next((option for option in options if tried(spec, option)), cure)
