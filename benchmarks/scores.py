"""The scores in `docs/results.md`: ``python benchmarks/scores.py [NAME ...]``."""

import statistics
import sys
from pathlib import Path

import cognimat
from cognimat.flows.compare import compare

EXAMPLES = Path(__file__).parent.parent / "examples"
#: For these, the spec has only `kind` and `[task]`.
DEFAULTS = ("FrozenLake-v1", "MountainCar-v0", "Acrobot-v1", "Pendulum-v1", "LunarLander-v3")


def main():
    sources = {path.stem: path for path in sorted(EXAMPLES.glob("*.toml"))}
    sources |= {name: {"kind": "actor-critic", "task": {"gym": name}} for name in DEFAULTS}
    print("| spec | steps | fixed | worst seed | float | textbook | verdict |")
    for name in sys.argv[1:] or sources:
        result = compare(cognimat.resolve(cognimat.load(sources[name])), Path())
        fixed, *others = result["scores"].values()
        scores = [statistics.median(fixed), min(fixed), *map(statistics.median, others)]
        cells = [name, f"{result['steps']:,}", *(f"{s:.4g}" for s in scores), result["verdict"]]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
