"""The scores in `docs/results.md`: ``python benchmarks/scores.py [NAME ...]``."""

import sys
from statistics import median

from family import example, over_seeds, score

import cognimat

EXAMPLES = ("cartpole", "mountaincar", "acrobot", "pendulum")
#: For these, the spec has only `kind` and `[task]`.
DEFAULTS = ("FrozenLake-v1", "MountainCar-v0", "Acrobot-v1", "Pendulum-v1", "LunarLander-v3")

if __name__ == "__main__":
    for name in sys.argv[1:] or EXAMPLES + DEFAULTS:
        bare = {"kind": "actor-critic", "task": {"gym": name}}
        spec = example(name) if name in EXAMPLES else cognimat.resolve(cognimat.load(bare))
        scores = over_seeds(score, spec, range(1, 11))
        print(
            f"{name}: median {median(scores):.4g}, from {min(scores):.4g} to {max(scores):.4g}",
            flush=True,
        )
