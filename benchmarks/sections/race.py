"""The time to a score from the start of the process, against Stable-Baselines3 and RLtools."""

import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from sections.entrants import TASKS
from sections.measuring import EXAMPLES, HERE, SCRATCH, chosen, command, process

PEERS = {
    "Stable-Baselines3": "sb3",
    "Stable-Baselines3, whole run": "sb3_whole",
    "RLtools": "rltools",
}


def entrant(python, learner, task, seed, cache):
    """RLtools keeps what it compiles in the temporary folder."""
    words = [python, "-P", HERE / "sections" / "entrants.py", learner, task, seed]
    return process(words, COGNIMAT_CACHE=str(cache), TMPDIR=str(cache)).result


def train(task, seed, cache):
    """The whole command, which also saves a checkpoint and plays its own 100 episodes."""
    name, score, _ = TASKS[task]
    done = command("train", EXAMPLES / f"{name}.toml", "--seed", seed, COGNIMAT_CACHE=str(cache))
    result = {"reached": done.result["score"] >= score, "steps": done.result["steps"]}
    return result | {"processor": done.processor, "wall": done.wall}


def show(name, results):
    figures = [median(result[key] for result in results) for key in ("steps", "processor", "wall")]
    each = ", ".join(f"{r['processor']:.3g}{'' if r['reached'] else ' (missed)'}" for r in results)
    print(f"{name:42}{figures[0]:10,.0f} steps{figures[1]:8.2f} s{figures[2]:8.2f} s wall  {each}")


def run(options):
    runners = {"cognimat": partial(entrant, sys.executable, "cognimat"), "cognimat train": train}
    if options.peers:
        for name, learner in PEERS.items():
            runners[name] = partial(entrant, options.peers, learner)
    print("medians, and then the processor time of each seed")
    cases = {f"{task} {name}": (task, runners[name]) for task in TASKS for name in runners}
    for name, (task, runner) in chosen(options, cases):
        cache = Path(tempfile.mkdtemp(dir=SCRATCH))
        seeds = range(1, 2 if "whole" in name else 1 + options.rounds)
        try:
            if "Baselines" not in name:  # which compiles nothing
                show(f"{name}, cold", [runner(task, 1, cache)])
            show(name, [runner(task, seed, cache) for seed in seeds])
        except ChildProcessError as error:
            print(f"{name} failed: {error}")
