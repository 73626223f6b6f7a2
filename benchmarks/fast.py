"""The pipelined learner and the population: their bitstreams' rates, and what they learn.

python benchmarks/fast.py [fast] [population]
"""

import statistics
import sys
from pathlib import Path

import cognimat
from cognimat.flows.build import build
from cognimat.kinds import find_kind

EXAMPLES = Path(__file__).parent.parent / "examples"
SEEDS = range(1, 21)


def learn(spec):
    """The score in Gymnasium, and the share of the turns that were steps of a cart."""
    kind = find_kind(spec.kind)
    model = kind.model(spec, fixed=True)
    with kind.session(spec, model) as session:
        moved = session.advance(spec.task.steps).rewards / spec.task.steps
    return kind.score(spec, model.read(), fixed=True), moved


for name in sys.argv[1:] or ("fast", "population"):
    spec = cognimat.resolve(cognimat.load(EXAMPLES / f"{name}.toml"))
    scores, shares = zip(*(learn(spec.changed({"seed": seed})) for seed in SEEDS), strict=True)
    print(
        f"{name}: median score {statistics.median(scores):g}, worst {min(scores):g}; "
        f"{1 - min(shares):.2%} of the turns start an episode, at most",
        flush=True,
    )
    built = build(spec, Path("build") / name)
    if "error" in built:
        sys.exit(built["error"])
    print(
        f"  {built['cycles_per_step']:g} cycles a step at {built['clock_mhz']:g} MHz (Fmax "
        f"{built['fmax_mhz']:.1f}): {built['steps_per_second'] * min(shares) / 1e6:.1f} M steps/s "
        f"without those turns; latency {cognimat.component(spec).latency} cycles"
    )
    print("  " + ", ".join(f"{key} {use['used']}" for key, use in built["resources"].items()))
