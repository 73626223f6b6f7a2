"""The verdicts in `docs/results.md`: ``python benchmarks/precision.py [NAME ...]``."""

import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from family import EXAMPLES, example

from cognimat.flows.compare import compare_on
from cognimat.precision.comparing import LOOKS
from cognimat.precision.trials import Arm, Bench, Trials
from cognimat.precision.verdict import Comparison
from cognimat.search.executor import executor_for

DENSE = {"traces.store": "dense"}
FAULTS = {
    "few integer bits": ("mountaincar", {"numbers.critic_weight": "Q2.14"}),
    "few integer bits in the value": ("mountaincar", {"numbers.value": "Q4.12"}),
    "few fraction bits": ("mountaincar", {"numbers.critic_weight": "Q6.1"}),
    "few fraction bits in the actor": ("cartpole", {"numbers.actor_weight": "Q4.3"}),
    "floor": ("cartpole", {"numbers.weight": "Q6.10", "numbers.rounding": "floor"}),
    "a trace that sticks": (
        "mountaincar",
        DENSE | {"numbers.trace": "Q5.4", "numbers.roundings.trace": "nearest-even"},
    ),
}


@contextmanager
def bench_for(spec):
    with tempfile.TemporaryDirectory() as out, executor_for("", spec, Path(out)) as executor:
        yield Bench(spec, executor)


def verdict(name, spec):
    with bench_for(spec) as bench:
        began, r = time.perf_counter(), compare_on(bench, None, None)
    blamed = [f"{row['key']} ({', '.join(row['faults'])})" for row in r["blame"]]
    seen = [f"{row['key']} ({', '.join(row['faults'])})" for row in r["diagnosis"] if row["faults"]]
    seconds = time.perf_counter() - began
    print(
        f"{name}: {r['verdict']} on {len(r['seeds'])} seeds in {seconds:.0f} s; "
        f"{r['fixed_score']:.4g} against {r['float_score']:.4g}; blamed {blamed}, seen {seen}",
        flush=True,
    )
    return r


def examples():
    for file in sorted(EXAMPLES.glob("*.toml")):
        verdict(file.stem, example(file.stem))


def faults():
    for name, (spec, keys) in FAULTS.items():
        verdict(name, example(spec, keys))


def false_alarms(pool=640, draws=1000):
    """Float against float on other seeds, drawn from a pool, and judged as `compare` judges."""
    random = np.random.default_rng(1)
    for name in ("cartpole", "mountaincar"):
        with bench_for(spec := example(name)) as bench:
            runs = bench.run({"": Arm(spec, fixed=False)}, range(pool))[""]
        for margin in (0.05, 0.0):
            calls = 0
            for _ in range(draws):
                sides = random.permutation(pool)[: 2 * LOOKS[-1]].reshape(2, -1)
                for count in LOOKS:
                    pair = (
                        Trials([], runs.scores[side], runs.curves[side], runs.at)
                        for side in sides[:, :count]
                    )
                    found = Comparison(*pair, bench.baseline, margin, len(LOOKS)).verdict
                    if found != "inconclusive":
                        break
                calls += found in ("worse", "better")
            print(f"{name}, margin {margin}: {calls} of {draws} called worse or better", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("examples", "faults", "false_alarms"):
        print(f"# {name}", flush=True)
        globals()[name]()
