"""The model of the dense store, against C."""

from functools import partial

import numpy as np

import cognimat
from cognimat.backends import open_backend
from sections.measuring import chosen, compiled, race, rate


def model_rate(size, backend, steps):
    """Weight updates per second, on the same 16 samples again and again as the baseline has."""
    task = {"inputs": {"low": -1.0, "high": 1.0, "shape": [size]}, "actions": {"discrete": 2}}
    spec = cognimat.load({"kind": "actor-critic", "task": task, "features": {"encoder": "raw"}})
    cog = open_backend(cognimat.resolve(spec), backend)
    cog.specialise()
    x = np.random.default_rng(1).uniform(-1, 1, (16, size))
    samples = cog.encode(cog.layout.sample.join({"observation": x, "reward": x[:, 0]}))
    samples = np.tile(samples, (max(1, 4096 // size), 1))
    cog.run(samples)
    return rate(2 * size * steps, lambda: [cog.run(samples) for _ in range(steps // len(samples))])


def run(options):
    baseline = compiled("dense_baseline.cpp")
    for name, size in chosen(options, {f"{size} features": size for size in (256, 1024, 4096)}):
        steps = (1 << 28) // size
        race(
            options,
            f"The dense store with {name}: weight updates",
            tuned_C=lambda size=size, steps=steps: baseline(size, steps)[0],
            fixed=partial(model_rate, size, "fixed", steps),
            float=partial(model_rate, size, "float", steps),
        )
