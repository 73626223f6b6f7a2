"""Learning steps per second, each beside its yardstick in the same run. `make bench` runs it."""

import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np

import cognimat
from cognimat.backends import cog_of, open_backend
from cognimat.golden.ports import to_words
from cognimat.kinds import find_kind
from cognimat.sim.cocotb_runner import run_under_cocotb
from cognimat.sim.native import Native

HERE = Path(__file__).parent
ROUNDS = 7


def rate(steps, work):
    began = time.perf_counter()
    work()
    return steps / (time.perf_counter() - began)


def race(title, **entrants):
    """The entrants take turns, and each keeps its best. The first is the yardstick."""
    rounds = [[entrant() for entrant in entrants.values()] for _ in range(ROUNDS)]
    best = np.max(rounds, axis=0)
    print(title)
    for name, speed in zip(entrants, best, strict=True):
        print(f"  {name.replace('_', ' '):28}{speed:16,.0f} /s{speed / best[0]:10.2f} ×")


def compiled(source, folder):
    """A function that runs a C++ baseline, which prints its own rate first."""
    program = Path(folder) / Path(source).stem
    options = ["-O3", "-march=native", "-ffast-math", "-fopenmp-simd", "-o", program]
    subprocess.run([shutil.which("g++") or "c++", *options, HERE / source], check=True)
    return lambda *arguments: float(
        subprocess.check_output([program, *map(str, arguments)]).split()[0]
    )


def model_rate(spec, backend, steps, *, specialise):
    cog = open_backend(spec, backend)
    if specialise:
        cog.specialise()
    with find_kind(spec.kind).session(spec, cog) as session:
        return rate(steps, lambda: session.advance(steps))


def models(spec, folder, steps=5_000_000):
    race(
        "CartPole, learner and plant",
        tuned_C=partial(compiled("baseline.cpp", folder), steps),
        fixed=partial(model_rate, spec, "fixed", steps, specialise=True),
        fixed_in_a_short_run=partial(model_rate, spec, "fixed", steps, specialise=False),
        float=partial(model_rate, spec, "float", steps, specialise=True),
        rtl=partial(model_rate, spec, "rtl", steps // 50, specialise=False),
    )


def dense_rate(size, backend, steps):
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


def dense_models(folder):
    baseline = compiled("dense_baseline.cpp", folder)
    for size in (256, 1024, 4096):
        steps = (1 << 28) // size
        race(
            f"The dense store with {size} features: weight updates",
            tuned_C=partial(baseline, size, steps),
            fixed=partial(dense_rate, size, "fixed", steps),
            float=partial(dense_rate, size, "float", steps),
        )


def engine_rate(words, engine):
    return rate(len(words), lambda: engine.run(words))


def simulators(spec):
    import speed  # cocotb's process must find the job by the name of its module

    kind = find_kind(spec.kind)
    with kind.session(spec, kind.model(spec, fixed=True)) as session:
        words = to_words(kind.layout(spec).sample, session.advance(100_000, record=True).samples)
    race(
        "The same RTL and the same samples",
        cocotb=lambda: run_under_cocotb(cog_of(spec), partial(speed.engine_rate, words[:2000])),
        native_harness=partial(engine_rate, words, Native(cog_of(spec))),
    )


def python_calls(spec, steps=100_000):
    env, agent = gymnasium.make(spec.task.gym), cognimat.open(spec)
    observations = [env.reset(seed=seed)[0] for seed in range(100)] * (steps // 100)

    def gymnasium_steps():
        seconds = 0.0
        for _ in range(steps // 8):  # too few steps for the pole to fall, and resets are left out
            env.reset()
            began = time.perf_counter()
            for action in (0, 1, 1, 0, 0, 1, 1, 0):
                env.step(action)
            seconds += time.perf_counter() - began
        return steps / seconds

    def agent_steps():
        for observation in observations:
            agent.step(observation, 1.0, False, False)

    race(
        "One call from Python",
        env_step=gymnasium_steps,
        agent_step=partial(rate, steps, agent_steps),
    )


def main():
    spec = cognimat.resolve(cognimat.load(HERE.parent / "examples" / "cartpole.toml"))
    with tempfile.TemporaryDirectory() as folder:
        models(spec, folder)
        dense_models(folder)
    simulators(spec)
    python_calls(spec)


if __name__ == "__main__":
    main()
