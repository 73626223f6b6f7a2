"""The figures of docs/cognitive-map.md. Times are CPU time.

python benchmarks/maps.py published CASES.json    against published final states
python benchmarks/maps.py bounds [RULE]           sampled scenarios against the reported bounds
python benchmarks/maps.py speed PYTHON            against FCMpy, which that interpreter has
python benchmarks/maps.py scale                   sparse maps of growing size
python benchmarks/maps.py plant                   the example's alarm and its fit, over seeds
"""

import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

import cognimat
from cognimat.cognitive_map import Study, fit

PLANT = Path(__file__).parent.parent / "examples" / "power-plant.toml"
#: FCMpy's own `__init__` imports TensorFlow, which its simulator does not need.
PEER = """
import contextlib, importlib.util, io, json, sys, time, warnings
sys.modules["fcmpy"] = importlib.util.module_from_spec(importlib.util.find_spec("fcmpy"))
import pandas
from fcmpy.simulator.simulator import FcmSimulator
names, matrix, starts = json.load(sys.stdin)
matrix, began = pandas.DataFrame(matrix, columns=names), time.process_time()
with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
    ends = [
        FcmSimulator.simulate(dict(zip(names, start)), matrix, "sigmoid", "mKosko", 0.001, 50, l=1)
        .to_numpy()[-1].tolist()
        for start in starts
    ]
print(json.dumps([time.process_time() - began, ends]))
"""


def random_map(concepts, fan_in, seed, drivers=3):
    """Weights are uniform within ±1. The first few concepts have no causes."""
    random, names = np.random.default_rng(seed), [f"c{j}" for j in range(concepts)]
    edges = [
        [names[source], names[target], round(float(random.uniform(-1, 1)), 2)]
        for target in range(drivers, concepts)
        for source in random.choice(concepts, fan_in, replace=False)
    ]
    return {"names": names, "edges": edges}


def spec_of(keys, **sections):
    return cognimat.load({"kind": "cognitive-map", "map": keys, **sections})


def published(file):
    print("case, updates, float's error, its tolerance, fixed's error")
    for case in json.loads(Path(file).read_text())["cases"]:
        keys = {"names": case["concepts"], "matrix": case["weights"], "rule": case["rule"]}
        keys |= {"initial": case["initial_state"], "steepness": case["steepness"]}
        ideal = Study(spec_of(keys, settle={"tolerance": case["threshold"]})).baseline
        fixed = Study(spec_of(keys, settle={"steps": case["updates"]}), "fixed").baseline
        errors = [
            np.abs(each.expected - case["published_final_state"]).max() for each in (ideal, fixed)
        ]
        assert ideal.steps == case["updates"]
        assert errors[0] <= case["tolerance"]
        print(
            f"{case['name']}, {ideal.steps}, {errors[0]:.1e}, {case['tolerance']}, {errors[1]:.1e}"
        )


def bounds(only=None, maps=100, samples=1000):
    print("rule, outside, of values; sampled over reported width: median, tenth; three runs miss")
    for rule in (
        {"rule": "kosko"},
        {"rule": "modified-kosko"},
        {"rule": "rescaled"},
        {"rule": "kosko", "activation": "tanh"},
        {"rule": "published", "a": 0.0, "b": 0.5, "steepness": 0.25},
        {"rule": "published"},
        {"rule": "pulse"},
    ):
        if only not in (None, rule["rule"]):
            continue
        outside, count, ratios, missed = 0, 0, [], 0
        for seed in range(maps):
            random, keys = np.random.default_rng(seed), random_map(20, 3, seed) | rule
            three = np.sort(random.uniform(0, 1, (3, 3)))
            shares = random.random((samples, 3))
            shares[:8] = [[n >> bit & 1 for bit in range(3)] for n in range(8)]
            levels = three[:, 0] + shares * (three[:, 2] - three[:, 0])
            for backend in ("fixed", "float"):
                study = Study(spec_of(keys), backend)
                told = study.run({f"c{k}": three[k].tolist() for k in range(3)})
                got = study.batch({f"c{k}": levels[:, k] for k in range(3)}).expected[:, 3:]
                least, most = told.least[3:], told.most[3:]
                outside, count = outside + ((got < least) | (got > most)).sum(), count + got.size
            moved = most - least > 1e-4
            ratios += (np.ptp(got, axis=0) / (most - least))[moved].tolist()
            naive = study.batch({f"c{k}": three[k] for k in range(3)}).expected[:, 3:]
            missed += ((got < naive.min(0) - 1e-6) | (got > naive.max(0) + 1e-6)).any()
        median, tenth = np.quantile(ratios, [0.5, 0.1])
        print(
            f"{rule}, {outside}, {count:,}; {median:.2f}, {tenth:.2f}; on {missed} of {maps} maps"
        )


def speed(python, scenarios=1000):
    print(
        "concepts, edges, FCMpy's scenarios/s, a batch's; times FCMpy: batch, with set-up, singly"
    )
    settle = {"steps": 50, "tolerance": 0.001, "start": "initial"}
    for concepts, fan_in in ((8, 2), (40, 4), (200, 10), (200, 200)):
        keys = random_map(concepts, fan_in, 1) | {"rule": "modified-kosko"}
        names, matrix = keys["names"], np.zeros((concepts, concepts))
        for source, target, weight in keys["edges"]:
            matrix[int(source[1:]), int(target[1:])] = weight
        levels = np.random.default_rng(2).random((scenarios, 3))
        starts = np.hstack([levels, np.full((scenarios, concepts - 3), 0.5)])
        given = json.dumps([names, matrix.tolist(), starts.tolist()])
        theirs, ends = json.loads(
            subprocess.check_output([python, "-c", PEER], input=given.encode())
        )

        times = []
        for _ in range(3):  # the first loads the compiled code; the peer's import is not timed
            marks = [time.process_time()]
            study = Study(spec_of(keys, settle=settle))
            marks.append(time.process_time())
            ours = study.batch(dict(zip(names, levels.T, strict=False)))
            marks.append(time.process_time())
            for row in levels:
                study.run(dict(zip(names, row, strict=False)))
            times.append(np.diff([*marks, time.process_time()]))
        opening, batch, singly = np.median(times, axis=0)
        rates = (scenarios / theirs, scenarios / batch)
        ratios = (theirs / batch, theirs / (opening + batch), theirs / singly)
        figures = (f"{figure:,.0f}" for figure in (concepts, len(keys["edges"]), *rates, *ratios))
        print(*figures, f"they differ by {np.abs(ours.expected - ends).max():.0e}", sep="; ")


def scale():
    print("concepts, edges; from the file to a scenario: s, µs an edge, MB, B an edge; ns a tick")
    Study(spec_of(random_map(8, 2, 0)))
    with tempfile.TemporaryDirectory() as folder:
        for concepts, fan_in in ((1_000, 5), (10_000, 5), (10_000, 20), (100_000, 5)):
            edges, file = random_map(concepts, fan_in, 1)["edges"], Path(folder, "map.csv")
            file.write_text(
                "source,target,weight\n" + "".join(f"{a},{b},{w}\n" for a, b, w in edges)
            )

            def job(file=file):
                study = Study(spec_of({"file": str(file)}))
                study.run({"c5": "high"})
                return study

            began = time.process_time()
            study = job()
            seconds, began = time.process_time() - began, time.process_time()
            ticks = study.batch({"c5": np.linspace(0, 1, 20)}).steps.sum()
            tick = (time.process_time() - began) / ticks
            tracemalloc.start()
            job()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(
                f"{concepts:,}, {len(edges):,}, {seconds:.2f}, {1e6 * seconds / len(edges):.0f}, "
                f"{peak / 1e6:.0f}, {peak / len(edges):.0f}, {1e9 * tick / len(edges):.1f}"
            )


def plant(seeds=20):
    rows = []
    for seed in range(1, seeds + 1):
        _, result = fit(cognimat.load(PLANT, {"seed": seed}))
        cost = next(concept for concept in result["concepts"] if concept["name"] == "Cost")
        figures = {key: result[key] for key in ("first_alarm", "alarms_before", "alarms")}
        figures |= {key: result[key] for key in ("score_before", "score", "score_of_last_value")}
        rows.append(
            figures | {key: cost[key] for key in ("largest_residual_before", "largest_residual")}
        )
    for key in rows[0]:
        print(
            key,
            "least, median, most:",
            np.quantile([row[key] for row in rows], [0, 0.5, 1]).round(3),
        )


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (published, bounds, speed, scale, plant)}
    if len(sys.argv) < 2 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    jobs[sys.argv[1]](*sys.argv[2:])
