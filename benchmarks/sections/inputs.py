"""Specs, maps and logs of any size, as files in the scratch folder."""

import tomllib

import numpy as np
import tomlkit

from cognimat.spec.schema import assign
from sections.measuring import EXAMPLES, SCRATCH


def written(data):
    path = SCRATCH / f"spec-{len(list(SCRATCH.glob('spec-*')))}.toml"
    path.write_text(tomlkit.dumps(data), "utf-8")
    return path


def varied(example, keys):
    """An example with some keys changed, on the largest board."""
    data = tomllib.loads((EXAMPLES / f"{example}.toml").read_text("utf-8"))
    return written(assign(data, keys | {"hardware.board": "ulx3s-85f"}))


def logged(rows, columns):
    """A predictor of the first of some noisy sines."""
    random, file = np.random.default_rng(0), SCRATCH / f"log-{rows}-{columns}.csv"
    names = [f"x{c}" for c in range(columns)]
    with file.open("w") as log:
        print(*names, sep=",", file=log)
        for start in range(0, rows, 1000):  # in pieces, to keep this process small
            times = np.arange(start, min(rows, start + 1000))[:, None]
            waves = np.sin(times / (9.0 + np.arange(columns)))
            np.savetxt(log, waves + random.normal(0, 0.1, waves.shape), "%.3f", ",")
    task = {"csv": file.name, "inputs": names, "reward": "x0"}
    return written({"kind": "actor-critic", "task": task, "features": {"encoder": "raw"}})


def mapped(concepts, fan_in=5):
    random, file = np.random.default_rng(0), SCRATCH / f"map-{concepts}.csv"
    with file.open("w") as edges:
        print("source,target,weight", file=edges)
        for target in range(concepts):
            for source in random.choice(concepts, fan_in, replace=False):
                print(f"c{source},c{target},{random.uniform(-1, 1):.2f}", file=edges)
    scenarios = [{"name": "high", "clamp": {"c1": 0.9}}]
    return written({"kind": "cognitive-map", "map": {"file": file.name}, "scenarios": scenarios})


def ensembles(size, bits):
    keys = dict.fromkeys(("net.inputs", "net.neurons", "task.patterns"), size)
    return varied("ensembles", keys | {"task.bits": bits})
