"""The family's figures in `docs/results.md`: ``python benchmarks/family.py [NAME ...]``."""

import sys
from pathlib import Path
from statistics import mean, median

import loky
import numpy as np
from scipy.stats import ttest_rel

import cognimat
from cognimat.backends import open_backend
from cognimat.kinds import find_kind, parse
from cognimat.spec.reader import read_toml

EXAMPLES = Path(__file__).parent.parent / "examples"
KIND = find_kind("actor-critic")
SEEDS = range(1, 21)


def example(name, changes=None, without=()):
    file = EXAMPLES / f"{name}.toml"
    data = {section: keys for section, keys in read_toml(file).items() if section not in without}
    return cognimat.resolve(parse(data, file).changed(changes or {}))


def over_seeds(measure, spec, seeds=SEEDS):
    return list(
        loky.get_reusable_executor().map(measure, (spec.changed({"seed": s}) for s in seeds))
    )


def trained(spec):
    model = open_backend(spec, "fixed")
    with KIND.session(spec, model) as session:
        session.advance(spec.task.steps)
    return model


def score(spec):
    return KIND.score(spec, trained(spec).read(), fixed=True)


def failures_before_balancing(spec, most=1000):
    """An episode that ends with no failure has lasted 100,000 steps."""
    failures = 0
    with KIND.session(spec, open_backend(spec, "fixed")) as session:
        while failures < most:
            outcome = session.advance(1000)
            if outcome.episodes + outcome.returns:
                return failures
            failures += outcome.episodes
    return most


def boxes_pole():
    gradient = {"actor.eligibility": "gradient", "actor.alpha": 0.5}
    for name, changes in (("A − ½", {}), ("A − p", gradient)):
        counts = over_seeds(failures_before_balancing, example("boxes-pole", changes))
        print(f"{name}: median {median(counts)} failures, of {sorted(counts)}")


def cliff():
    for rule in ("q", "sarsa"):
        scores = over_seeds(score, example("cliff", {"actor.rule": rule}))
        print(f"{rule}: median {median(scores)}; {scores.count(-13)} seeds at −13")


def exact_rate_of(spec):
    sys.path.insert(0, str(EXAMPLES))
    from access_control import exact_rate

    reject, accept = KIND.agent(spec, trained(spec)).state()["critic.weight"].reshape(2, 4, 11)
    return exact_rate((accept > reject).T), exact_rate(), exact_rate(np.True_)


def access_control():
    rates, (optimum, *_), (everyone, *_) = zip(
        *over_seeds(exact_rate_of, example("access-control")), strict=True
    )
    print(
        f"median {median(rates):.3f}, worst {min(rates):.3f}"
        f"; optimum {optimum:.3f}, all {everyone:.3f}"
    )


def against(scores, name, others):
    low, high = ttest_rel(scores, others).confidence_interval()
    print(f"  {name}: mean {mean(others):.3f}; the lead is {low:+.3f} to {high:+.3f}")


def homeostasis():
    scores = over_seeds(score, example("homeostasis"))
    print(f"meta: mean {mean(scores):.3f}")
    for goal in ("food", "water"):
        single = example("homeostasis", {"actor.goal": goal}, without=["meta"])
        against(scores, goal, over_seeds(score, single))
    for gamma in (0.99, 0.9):
        keys = {"traces.store": "dense", "critic.gamma": gamma}
        flat = example("homeostasis", keys, without=["meta", "values"])
        against(scores, f"flat, γ = {gamma}", over_seeds(score, flat))


def team():
    spec = example("team")
    scores = over_seeds(score, spec)
    print(f"team: mean {mean(scores):.2f}")
    against(scores, "at random", [KIND.baseline(spec)] * len(SEEDS))


if __name__ == "__main__":
    for name in sys.argv[1:] or ("boxes_pole", "cliff", "access_control", "homeostasis", "team"):
        print(f"# {name}", flush=True)
        globals()[name]()
