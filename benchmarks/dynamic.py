"""The dynamic net's figures in `docs/results.md`: ``python benchmarks/dynamic.py [NAME ...]``."""

import ctypes
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from cmaes import CMA
from family import SEEDS, example, over_seeds, score
from numba import njit

from cognimat.golden.jit import c_function
from cognimat.kinds import find_kind
from cognimat.search.evolution import Evolution
from cognimat.spec.task import SCORE_SEED
from cognimat.tasks.plants import plant_twin

KIND = find_kind("dynamic-net")
NEURONS = ("state-memory", "leaky", "plain")


def evolved(spec):
    search = Evolution(spec).run()
    return search.evaluations, KIND.score(search.best, {}, fixed=True), search.fitness


def spread(values, digits=".4g"):
    low, middle, high = np.quantile(values, [0.25, 0.5, 0.75])
    return f"{middle:{digits}} ({low:{digits}} to {high:{digits}}, worst {max(values):{digits}})"


def double_pole():
    for neuron in NEURONS:
        runs = np.array(over_seeds(evolved, example("double-pole", {"net.neuron": neuron})))
        print(f"{neuron}: {spread(runs[:, 0])} evaluations; {sum(runs[:, 1] == 1e5)} lasted")


def pid_error(reset, step, gains, state, starts):
    """With a filtered derivative, and an integral that stops at the valve's limits."""
    kp, ki, kd, smoothing = gains
    out, action, total = np.zeros(2), np.zeros(1), 0.0
    for uniform in starts:
        reset(state.ctypes, uniform.ctypes, out.ctypes)
        integral = filtered = 0.0
        for _ in range(3000):
            change = (out[0] - filtered) / (1 + smoothing)
            filtered += change
            integral = min(max(integral + ki * out[0], -0.34), 0.34)
            action[0] = 0.34 + kp * out[0] + integral + kd * change
            step(state.ctypes, action.ctypes, out.ctypes)
            total -= out[1]
    return total / (3000 * len(starts))


def tuned_controller(spec, derivative):
    """By CMA-ES too, on the net's own episodes and with its budget."""
    error = njit(pid_error)

    def tried(logs, options, first, count):
        twin = plant_twin("boiler", options)
        starts = np.array([np.random.default_rng(first + n).random(4) for n in range(count)])
        gains = np.exp(np.resize(logs, 4)) * [0.05, 0.0005, derivative, 5]
        functions = (c_function(f).ctypes for f in (twin.reset, twin.step))
        return error(*functions, gains, np.array(twin.initial), starts)

    first = int(np.random.default_rng(spec.seed).integers(2 * SCORE_SEED, 1 << 30))
    search, runs = CMA(np.zeros(2 + 2 * derivative), 1.0, seed=spec.seed), []
    while len(runs) * spec.evolve.episodes < spec.evolve.evaluations and not search.should_stop():
        genes = [search.ask() for _ in range(search.population_size)]
        told = [(x, tried(x, {}, first, spec.evolve.episodes)) for x in genes]
        search.tell(told)
        runs += told
    best, fitness = min(runs, key=lambda run: run[1])
    return 0, -tried(best, spec.score.options, SCORE_SEED, spec.score.episodes), -fitness


def boiler():
    rows = {n: over_seeds(evolved, example("boiler", {"net.neuron": n})) for n in NEURONS}
    for name, derivative in (("PI", 0), ("PID", 1)):
        rows[name] = over_seeds(lambda s, d=derivative: tuned_controller(s, d), example("boiler"))
    for name, runs in rows.items():
        _, drifting, tuned = -np.array(runs).T
        print(f"{name}: as tuned {median(tuned):.3f}; drifting {spread(drifting, '.3f')}")


def memory_cartpole():
    ranges = {"features.low": [-2.4, -0.21], "features.high": [2.4, 0.21]}
    specs = {"with the net": example("memory-cartpole")}
    for tiles in (4, 16):
        keys = ranges | {"features.tiles": tiles}
        specs[f"without, {tiles}² tiles"] = example("memory-cartpole", keys, without=["net"])
    for name, spec in specs.items():
        scores = over_seeds(score, spec, range(1, 11))
        print(f"{name}: median {median(scores):.4g}, from {min(scores):.4g} to {max(scores):.4g}")


def neat_steps(spec, seconds):
    """neat-python's own loop of evolution, with recurrent nets, on the same compiled plant."""
    import neat

    random.seed(spec.seed)
    inputs = list(zip(spec.task.observe or [0], spec.net.spread, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        text = Path(__file__).with_name("neat.ini").read_text()
        (file := Path(folder, "neat.ini")).write_text(
            text.format(len(inputs), spec.net.neurons - 1)
        )
        parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet
        config = neat.Config(*parts, neat.DefaultStagnation, str(file))
    twin, steps = plant_twin(spec.task.plant, {}), 0
    reset, step = (c_function(f).ctypes for f in (twin.reset, twin.step))
    state, action, out = ((ctypes.c_double * n)() for n in (len(twin.initial), 4, 7))
    state[:], ((low,), (high,)) = twin.initial, spec.task.actions.bounds
    middle, reach = (low + high) / 2, (high - low) / 2

    def evaluate(genomes, config):
        nonlocal steps
        for _, genome in genomes:
            net, total = neat.nn.RecurrentNetwork.create(genome, config), 0.0
            reset(state, action, out)
            for _ in range(twin.time_limit):
                action[0] = middle + reach * net.activate([out[i] / size for i, size in inputs])[0]
                failed = step(state, action, out)
                steps, total = steps + 1, total + out[twin.observations]
                if failed:
                    break
            genome.fitness = total

    population, began = neat.Population(config), time.process_time()
    while time.process_time() - began < seconds:
        population.run(evaluate, 1)
    return steps


def speed():
    """Steps of a net over the processor time of whole searches, on one core, by turns."""
    for name, seeds in (("double-pole", SEEDS), ("boiler", SEEDS[:3])):
        spec, totals = example(name), np.zeros((2, 2))
        Evolution(spec.changed({"evolve.evaluations": 20})).run()
        for seed in seeds:
            each = spec.changed({"seed": seed})
            searches = (lambda s: Evolution(s).run().steps), (lambda s: neat_steps(s, 1))
            for total, search in zip(totals, searches, strict=True):
                began = time.process_time()
                total += search(each), time.process_time() - began
        ours, theirs = totals[:, 0] / totals[:, 1]
        print(f"{name}: {ours:,.0f} steps/s against {theirs:,.0f}, or {ours / theirs:.1f} times")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("double_pole", "boiler", "memory_cartpole", "speed"):
        print(f"# {name}", flush=True)
        globals()[name]()
