"""Cognitive maps that several test files share."""

import numpy as np
from support import ROOT

import cognimat

PLANT = ROOT / "examples" / "power-plant.toml"
#: Between them, these take every path through a concept.
RULES = {
    "kosko": {"activation": "tanh", "steepness": 2.0},
    "modified-kosko": {"drivers": "update"},
    "rescaled": {"steepness": 0.5},
    "published": {"a": 0.25, "b": 0.5, "steepness": 0.75, "limit": 1.5},
    "pulse": {"a": 0.25, "b": 0.75, "limit": 1.5},
}
FUSIONS = [
    {"name": "c0", "measured": True},
    {"name": "c2", "measured": True, "fusion": "max", "bias": 0.25},
    {"name": "c3", "measured": True, "k1": 0.75, "k2": 0.125},
    {"name": "c4", "measured": True, "fusion": "check"},
    {"name": "c5", "measured": True, "fusion": "mean"},
]


def map_spec(keys, **sections):
    return cognimat.load({"kind": "cognitive-map", "map": keys, **sections})


def random_map(seed=0, count=7, density=0.5):
    """The keys of [map]. The first two concepts are drivers, and no other is."""
    random = np.random.default_rng(seed)
    matrix = random.uniform(-1, 1, (count, count)).round(2) * (
        random.random((count, count)) < density
    )
    matrix[:, :2], matrix[np.arange(count - 2), np.arange(2, count)] = 0, -0.5
    initial = random.uniform(0, 1, count).round(2).tolist()
    return {"names": [f"c{j}" for j in range(count)], "matrix": matrix.tolist(), "initial": initial}


def measurements(rows=60, seed=1):
    """For `FUSIONS`, with gaps."""
    random = np.random.default_rng(seed)
    shape = (rows, len(FUSIONS))
    return np.where(random.random(shape) < 0.2, np.nan, random.uniform(0, 1, shape))
