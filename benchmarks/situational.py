"""The figures in `docs/situational.md`: ``python benchmarks/situational.py [PART ...]``."""

import itertools
import sys
import time
from pathlib import Path

import numpy as np
from scipy.interpolate import RegularGridInterpolator
from scipy.spatial import KDTree

import cognimat
from cognimat.backends import cog_of
from cognimat.situational import scoring
from cognimat.situational.figures import uniform_grid

EXAMPLE = Path(__file__).parent.parent / "examples" / "situational.toml"
SEEDS = range(1, 11)
VARIANTS = {
    "refine": {},
    "random": {"task.plan": "random"},
    "refine, sum": {"rules.excitation": "sum"},
    "refine, strongest": {"rules.answer": "strongest"},
    "bracket": {"rules.form": "bracket"},
}


def taught(keys):
    agent = cognimat.open(cognimat.load(EXAMPLE, keys))
    agent.learn()
    return agent


def excess(spec, model):
    """Over the optimiser's cost, in per cent."""
    return 100 * (-scoring.score(spec, model) / scoring.optimised(spec)[0].mean() - 1)


def costs():
    for capacity in (32, 64, 128, 256):
        for name, keys in VARIANTS.items():
            agents = [taught(keys | {"rules.capacity": capacity, "seed": seed}) for seed in SEEDS]
            each = [excess(agent.spec, agent.cog) for agent in agents]
            yield f"{capacity} {name}: median {np.median(each):+.2f} %, worst {max(each):+.2f} %"
        spec = cognimat.resolve(cognimat.load(EXAMPLE, {"rules.capacity": capacity}))
        table = cog_of(spec).layout.state
        names = ("rule.decision", "rule.receptor", "receptor.low")
        bits = sum(table[name].size * table[name].format.width for name in names)
        for points in (capacity, bits // spec.numbers.decision.width):
            grid = uniform_grid(spec, points)
            size = f"{capacity} ({bits} bits), grid of {grid.rules.used[0]}"
            yield f"{size}: {excess(spec, grid):+.2f} %"
    costs, _, seconds = scoring.optimised(spec)
    yield f"the optimiser costs {costs.mean():.2f}, and takes {seconds * 1e6:.1f} µs"


def seconds_for(job, count):
    """The best of five, by the processor's time."""
    times = []
    for _ in range(5):
        began = time.process_time()
        job()
        times.append(time.process_time() - began)
    return min(times) / count


def speed():
    """Each peer is ready built, and has the same table and the same questions."""
    random = np.random.default_rng(0)
    for inputs, side, form in (
        (2, 16, "neural"),
        (3, 16, "neural"),
        (4, 4, "neural"),
        (2, 16, "bracket"),
    ):
        axes = [
            np.append(0, np.sort(random.choice(99, side - 1, False)) + 1) for _ in range(inputs)
        ]
        nodes, values = np.array(list(itertools.product(*axes))), random.random((side,) * inputs)
        task = {"inputs": {"low": [0] * inputs, "high": 100}, "decisions": {"low": 0, "high": 1}}
        rules = {"form": form, "capacity": len(nodes)}
        agent = cognimat.open(cognimat.load({"kind": "situational", "task": task, "rules": rules}))
        agent.run({"observation": nodes, "taught": values.ravel(), "teach": np.full(len(nodes), 2)})
        points = random.uniform(0, nodes.max(0), (100_000, inputs))
        if form == "neural":
            peer = RegularGridInterpolator(axes, values)
        else:  # it only finds the two nearest, which is less than a bracket does
            peer = lambda x, tree=KDTree(nodes): tree.query(x, 2)  # noqa: B008, E731
        jobs = {
            "run": (lambda a=agent, x=points: a.run({"observation": x}), len(points)),
            "peer": (lambda f=peer, x=points: f(x), len(points)),
            "step": (lambda a=agent, x=points: list(map(a.step, x[:1000])), 1000),
            "peer, singly": (lambda f=peer, x=points: list(map(f, x[:1000])), 1000),
        }
        times = ", ".join(f"{n} {seconds_for(*job) * 1e6:.3g} µs" for n, job in jobs.items())
        yield f"{form}, {inputs} inputs, {len(nodes)} rules: {times}"


def cycles():
    for keys in (
        {},
        {"rules.form": "bracket"},
        {"rules.beyond": "extrapolate"},
        {"hardware.lanes": 1},
    ):
        yield f"{keys}: {cog_of(cognimat.resolve(cognimat.load(EXAMPLE, keys))).latency}"


if __name__ == "__main__":
    parts = {part.__name__: part for part in (costs, speed, cycles)}
    for name in sys.argv[1:] or parts:
        for line in parts[name]():
            print(f"{name}: {line}", flush=True)
