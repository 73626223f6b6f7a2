"""The models against known answers, and the defaults against their targets."""

from statistics import median

import numpy as np
import pytest
from support import KIND, ROOT, declared, learnt, resolved, score_after

import cognimat
from cognimat.spec.state import state_sha256

STORES = [("dense", False), ("dense", True), ("sparse", False), ("sparse", True)]


def values(spec, model):
    state = KIND.agent(spec, model).state()
    return state["critic.weight"].ravel() + state["critic.offset"]


@pytest.mark.parametrize(("store", "fixed"), STORES)
def test_the_random_walk_has_its_true_values(store, fixed):
    keys = {"critic.gamma": 1.0, "critic.alpha": 0.002, "critic.lambda": 0.5, "traces.store": store}
    spec = resolved("toys:RandomWalk-v0", keys)
    estimate = values(spec, learnt(spec, 100_000, fixed=fixed))
    assert estimate == pytest.approx(np.arange(1, 6) / 6, abs=0.035)


def test_the_short_corridor_has_its_best_probability():
    # One feature for three states: only whole returns (λ = 1) give the true gradient.
    keys = {"critic.gamma": 1.0, "critic.lambda": 1.0, "actor.lambda": 1.0, "traces.store": "dense"}
    keys |= {"critic.alpha": 2**-9, "actor.alpha": 2**-14, "task.reward_scale": 1.0}
    spec = resolved("toys:ShortCorridor-v0", keys)
    preference = KIND.agent(spec, learnt(spec, 400_000, fixed=False)).state()["actor.weight"].item()
    assert 1 / (1 + np.exp(-preference)) == pytest.approx(2 - np.sqrt(2), abs=0.02)


@pytest.mark.parametrize(("store", "fixed"), STORES)
def test_a_time_limit_keeps_the_future_and_termination_wins(store, fixed):
    keys = {"critic.gamma": 0.9, "critic.offset": 0.0, "critic.alpha": 0.1, "traces.store": store}
    spec = resolved("toys:Treadmill-v0", keys)
    assert values(spec, learnt(spec, 10_000, fixed=fixed)) == pytest.approx(10, abs=0.1)
    spec = resolved("toys:Treadmill-v0", keys | {"task.options.terminates": True})
    assert 2 < values(spec, learnt(spec, 10_000, fixed=fixed)) < 4


@pytest.mark.parametrize(("store", "fixed"), STORES)
def test_credit_stops_at_a_cut_and_bootstraps_from_the_last_observation(store, fixed):
    keys = {"critic.gamma": 0.5, "critic.alpha": 0.25, "traces.store": store}
    with cognimat.open(declared(keys, {"discrete": 4}), "fixed" if fixed else "float") as agent:
        agent.set_state(
            {"critic.weight": np.reshape([0, 8, -8, 0], agent.state()["critic.weight"].shape)}
        )
        agent.reset(0)
        agent.step(1, 0.0, truncated=True)
        agent.reset(2)
        for _ in range(20):
            agent.step(3, 10.0)
        assert agent.state()["critic.weight"].ravel()[:2].tolist() == [0.25 * 0.5 * 8, 8]


@pytest.mark.parametrize("rounding", ["floor", "toward-zero", "nearest-even", "stochastic"])
@pytest.mark.parametrize("reward", [-3.0, 3.0])
def test_credit_of_either_sign_ends_exactly(rounding, reward):
    with cognimat.open(declared({"numbers.rounding": rounding}, {"discrete": 40})) as agent:
        agent.reset(0)
        for state in range(1, 40):
            agent.step(state, reward * (state == 20))
        learned = agent.state()["critic.weight"][0]
    assert (np.sign(learned[12:20]) == np.sign(reward)).all()
    assert not learned[:12].any()
    assert not learned[20:].any()


@pytest.mark.parametrize(
    ("name", "target"),
    [("cartpole", 500), ("mountaincar", -105), ("acrobot", -85), ("pendulum", -165)],
)
def test_the_examples_reach_their_scores(name, target):
    spec = resolved(ROOT / "examples" / f"{name}.toml")
    scores = [score_after(spec.changed({"seed": seed}), 200_000) for seed in range(1, 11)]
    assert median(scores) >= target


@pytest.mark.parametrize(("task", "target"), [("FrozenLake-v1", 0.6), ("MountainCar-v0", -120)])
def test_the_defaults_learn(task, target):
    spec = resolved(task)
    assert score_after(spec, spec.task.steps) >= target


@pytest.mark.parametrize(("gain", "shift"), [(1e6, 0.0), (1e-6, 0.0), (1.0, 101_325.0)])
def test_the_defaults_learn_in_any_units(gain, shift):
    spec = resolved("toys:OtherUnits-v0", {"task.options": {"gain": gain, "shift": shift}})
    assert score_after(spec, 200_000) / gain >= -120


def test_each_switch_has_a_unit():
    assert score_after(resolved("toys:Switches-v0"), 5_000) == 3


def test_specialising_changes_no_result():
    spec = resolved("MountainCar-v0")
    model = KIND.model(spec, fixed=True)
    model.specialise()
    with KIND.session(spec, model) as session:
        session.advance(5_000)
    assert state_sha256(model.read()) == state_sha256(learnt(spec, 5_000).read())
