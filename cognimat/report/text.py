"""Each command's result in a few lines."""

from collections.abc import Callable, Iterator
from typing import Any

Result = dict[str, Any]


def _train(r: Result) -> Iterator[str]:
    yield f"score {r['score']:.5g} after {r['steps']:,} steps"
    yield f"{r['ran_on']}, at {r['steps_per_second']:,.0f} steps/s"
    if "gaps" in r:
        yield f"the log has {r['rows']:,} rows and {r['gaps']:,} gaps"
    yield f"{r['checkpoint']} (state {r['state_sha256'][:16]})"


def _verify(r: Result) -> Iterator[str]:
    outcome = "differs from" if r["mismatches"] else "equals"
    yield f"the hardware {outcome} the fixed model after {r['steps']:,} steps"
    yield f"level {r['level']}, on {r['simulator']}; state compared {r['holds']} times"
    if "waves" in r:
        yield r["waves"]


def _compare(r: Result) -> Iterator[str]:
    yield f"{r['verdict']}: fixed {r['fixed_score']:.5g}, float {r['float_score']:.5g} (medians)"
    low, high = r["interval"]
    yield (
        f"fixed − float is {low:+.3g} to {high:+.3g} (95 %, {len(r['seeds'])} paired seeds); "
        f"the margin is ±{r['margin']:.3g}"
    )
    if r["verdict"] == "inconclusive":
        yield "more seeds narrow the interval (--seeds), provided that float learns at all"


def _build(r: Result) -> Iterator[str]:
    yield r["bitstream"] or f"no bitstream for {r['board']}"
    if r["bitstream"]:
        untimed = "" if r["fmax_includes_multipliers"] else " (multipliers not timed)"
        yield (
            f"{r['cycles_per_step']:g} cycles a step at {r['clock_mhz']:g} MHz; "
            f"Fmax {r['fmax_mhz']:.1f} MHz{untimed}"
        )
        yield ", ".join(f"{n} {u['used']}/{u['available']}" for n, u in r["resources"].items())


_STAGES: dict[str, Callable[[Result], Iterator[str]]] = {
    "train": _train,
    "verify": _verify,
    "compare": _compare,
    "build": _build,
}


def summary(command: str, result: Result) -> str:
    if command == "doctor":
        tools = [f"{name:22}{version or 'not found'}" for name, version in result["tools"].items()]
        return "\n".join([*tools, f"{'cache':22}{result['cache']}", *result["advice"]])
    if command == "run":
        stages = [summary(name, result[name]) for name in _STAGES]
        return "\n".join([*stages, f"{'report':9}{result['report']}"])
    return f"{command:9}" + f"\n{'':9}".join(_STAGES[command](result))
