"""Whole commands at a size and at ten times that size: their time, and their peak of memory."""

from sections.inputs import ensembles, logged, mapped, varied
from sections.measuring import EXAMPLES, chosen, command


def train(spec, steps=None):
    return "train", spec, "--set", "score.episodes=1", *["--steps", steps] * bool(steps)


#: The smaller size, and from a size to the command.
CASES = {
    "steps on a compiled twin": (400_000, lambda n: train(EXAMPLES / "cartpole.toml", n)),
    "steps in Gymnasium": (20_000, lambda n: train(EXAMPLES / "cliff.toml", n)),
    "steps of a dynamic net": (400_000, lambda n: train(EXAMPLES / "boiler.toml", n)),
    "steps of a map": (100_000, lambda n: ("train", EXAMPLES / "power-plant.toml", "--steps", n)),
    "steps of an ensemble net": (20_000, lambda n: ("train", ensembles(64, 8), "--steps", n)),
    "rows of a log": (50_000, lambda n: ("train", logged(n, 4), "--steps", n)),
    "inputs of the dense store": (100, lambda n: ("train", logged(500, n), "--steps", 100_000)),
    "tilings": (6, lambda n: train(varied("mountaincar", {"features.tilings": n}), 1_000_000)),
    "concepts of a map": (2000, lambda n: ("scenario", mapped(n))),
    "rules": (256, lambda n: ("train", varied("situational", {"rules.capacity": n}))),
    "neurons of an ensemble net": (64, lambda n: ("train", ensembles(n, 8), "--steps", 20_000)),
}


def run(options):
    print("what grows, from; seconds before and after; peak MB before and after")
    for name, (size, words) in chosen(options, CASES):
        try:
            _, small, large = (command(*words(n)) for n in (size, size, 10 * size))  # a warm cache
        except ChildProcessError as error:
            print(f"{name}: {error}")
            continue
        times, peaks = zip(
            *((done.processor, done.megabytes) for done in (small, large)), strict=True
        )
        print("{}, {:,}; {:.2f}, {:.2f}; {:.0f}, {:.0f}".format(name, size, *times, *peaks))
