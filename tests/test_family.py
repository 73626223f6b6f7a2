"""The family's float models against plain NumPy, and its examples against known answers."""

import runpy
from statistics import median

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import parallel_api_test
from support import KIND, ROOT, declared, learnt, resolved, score_after, write
from toys import Relay

import cognimat
from cognimat import InputError

EXAMPLES = ROOT / "examples"
VECTOR = {"low": -1.0, "high": 1.0, "shape": [4]}
RAW = {"features.encoder": "raw", "critic.alpha": 0.05}


def experience(steps=300):
    random = np.random.default_rng(0)
    return zip(
        random.uniform(-1, 1, (steps, 4)),
        random.normal(size=steps),
        random.random(steps) < 0.1,
        strict=True,
    )


def traced(old, new, kind):
    return old + new if kind == "accumulating" else np.where(abs(new) >= abs(old), new, old)


@pytest.mark.parametrize("kind", ["accumulating", "replacing"])
@pytest.mark.parametrize("director", ["td", "lagged", "average-reward"])
def test_the_dense_store_follows_the_textbook(director, kind):
    keys = RAW | {
        "actor.alpha": 0.3,
        "actor.lambda": 0.5,
        "traces.kind": kind,
        "critic.director": director,
    }
    agent = cognimat.open(
        declared(keys | ({} if director == "td" else {"critic.lag": 8}), VECTOR), "float"
    )
    (w, lagged, theta, z, zj), average, gamma = np.zeros((5, 4)), 0.0, agent.spec.critic.gamma
    action = agent.reset(x := np.ones(4))
    for after, reward, ended in experience():
        target = (lagged if director == "lagged" else w) @ after * (not ended)
        delta = reward - average + gamma * target - w @ x
        z = traced(gamma * 0.88 * z, x, kind)
        zj = traced(gamma * 0.5 * zj, (action - 1 / (1 + np.exp(-theta @ x))) * x, kind)
        lagged, average = lagged + (w - lagged) / 8, average + delta / 8 * (gamma == 1)
        w, theta = w + 0.05 * delta * z, theta + 0.3 * delta * zj
        x, action = after, agent.step(after, reward, ended)
        if ended:
            z, zj, lagged, action = 0 * z, 0 * zj, lagged + (w - lagged) / 8, agent.reset(x)
    assert agent.state()["critic.weight"] == pytest.approx(w)
    assert agent.state()["actor.weight"].ravel() == pytest.approx(theta)


@pytest.mark.parametrize("rule", ["sarsa", "q"])
def test_action_values_follow_the_textbook(rule):
    keys = RAW | {"actor.rule": rule, "actor.epsilon": 0.4}
    agent = cognimat.open(declared(keys, VECTOR, {"discrete": 3}), "float")
    (w, z), x = np.zeros((2, 3, 4)), np.ones(4)
    action = agent.reset(x)
    for after, reward, ended in experience():
        chosen, q = agent.step(after, reward, ended), w @ after
        z[action] += x
        w += (
            0.05
            * (
                reward
                + 0.99 * (q[chosen] if rule == "sarsa" else q.max()) * (not ended)
                - w[action] @ x
            )
            * z
        )
        z *= 0.99 * 0.88 * (rule == "sarsa" or q[chosen] == q.max()) * (not ended)
        x, action = after, agent.reset(after) if ended else chosen
    assert agent.state()["critic.weight"] == pytest.approx(w)


def test_the_policy_is_epsilon_soft_over_the_allowed_actions():
    task = {"inputs": {"discrete": 1}, "actions": {"discrete": 4}, "mask": True}
    agent = cognimat.open(resolved(task, {"actor.rule": "sarsa", "actor.epsilon": 0.3}))
    agent.set_state({"critic.weight": [[1], [9], [1], [0]], "learn": 0})
    zeros = np.zeros(30_000)
    actions = agent.run(
        {"observation": zeros, "reward": zeros, "mask": zeros[:, None] + [1, 0, 1, 1]}
    )["action"]
    assert np.bincount(actions.astype(int).ravel()) / 30_000 == pytest.approx(
        [0.45, 0, 0.45, 0.1], abs=0.01
    )


def test_a_mask_in_info_is_found_and_obeyed():
    env, agent = gymnasium.make("Taxi-v4"), cognimat.open(resolved("Taxi-v4"))
    observation, info = env.reset(seed=0)
    action = agent.reset(observation, info)
    for _ in range(150):
        assert info["action_mask"][action]
        *outcome, info = env.step(action)
        action = agent.step(*outcome, info)


@pytest.mark.parametrize("backend", ["float", "fixed"])
def test_each_critic_of_the_value_system_has_its_own_reward_and_horizon(backend):
    keys = {
        "values.rewards": ["food", "reward"],
        "values.gamma": [0.5, 0.0],
        "values.similarity": True,
    }
    agent = cognimat.open(declared(keys | {"values.lambda": 0.0}, {"discrete": 3}), backend)
    for state, (food, reward) in enumerate([(3, 8), (6, 16), (-4, 6)]):
        agent.reset(state)
        for _ in range(300):
            agent.step(state, reward, info={"food": food})
        assert agent.tension == pytest.approx([2 * food, reward], abs=0.05)
    before = agent.state_sha256()
    assert [agent.similarity_of(0, other) for other in (1, 2)] == pytest.approx([1, 0], abs=0.01)
    assert agent.state_sha256() == before
    agent.remember()
    agent.reset(2)
    assert agent.similarity == pytest.approx(1, abs=0.01)


def test_the_pole_balances_within_100_failures():
    family = runpy.run_path(ROOT / "benchmarks" / "family.py")
    spec = resolved(EXAMPLES / "boxes-pole.toml")
    assert (
        median(family["failures_before_balancing"](spec.changed({"seed": s})) for s in range(1, 12))
        <= 100
    )


def test_q_walks_the_cliffs_edge_and_sarsa_keeps_away():
    assert score_after(resolved(EXAMPLES / "cliff.toml"), 100_000) == -13
    assert score_after(resolved(EXAMPLES / "cliff.toml", {"actor.rule": "sarsa"}), 100_000) < -13


def test_the_queue_earns_nearly_the_optimum():
    spec = resolved(EXAMPLES / "access-control.toml")
    model = learnt(spec, spec.task.steps)
    assert KIND.score(spec, model.read(), fixed=True) >= 2.6
    assert KIND.agent(spec, model).state()["critic.average_reward"] == pytest.approx(2.6, abs=0.25)
    exact_rate = __import__("access_control").exact_rate
    assert (exact_rate(), exact_rate(True)) == pytest.approx((2.75, 2.18), abs=0.005)


def test_the_meta_level_serves_both_needs():
    spec = resolved(EXAMPLES / "homeostasis.toml", {"score.episodes": 3})
    assert median(score_after(spec.changed({"seed": s}), spec.task.steps) for s in (1, 2, 3)) > 0.8


def test_the_crew_beats_chance():
    spec = resolved(EXAMPLES / "team.toml")
    parallel_api_test(__import__("crew").Crew())
    assert score_after(spec, spec.task.steps) > 2 * KIND.baseline(spec)


def test_members_learn_apart_and_may_drop_out():
    env, team = Relay(), cognimat.open(resolved({"pettingzoo": "toys:Relay"}))
    for episode in range(501):
        if episode == 500:
            team.freeze()
        actions = first = team.reset(*env.reset())
        while env.agents:
            actions = team.step(*env.step(actions))
    assert first == {"first": 0, "<second>": 1}
    assert (team.state()["agent0.samples"], team.state()["agent1.samples"]) == (3 * 501, 6 * 501)


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"pettingzoo": "toys:Relay", "options": {"uneven": True}}, "have different spaces"),
        ({"pettingzoo": "os:getcwd"}, "of a ParallelEnv"),
    ],
)
def test_a_team_that_cannot_be_used(task, message):
    with pytest.raises(InputError, match=message):
        resolved(task)


@pytest.mark.verilator
@pytest.mark.parametrize("name", ["predict", "homeostasis", "team", "cliff"])
def test_an_example_resumes_in_rtl(cli, name):
    def train(*arguments):
        few = ("--set", "score.episodes=1", "--out", "out", "--json")
        return cli("train", EXAMPLES / f"{name}.toml", *few, *arguments).json["state_sha256"]

    unbroken = train("--steps", 2000)
    train("--steps", 1013)
    assert (
        train("--steps", 987, "--backend", "rtl", "--resume", "out/checkpoint.safetensors")
        == unbroken
    )


@pytest.mark.verilator
def test_the_main_job_for_a_predictor(cli):
    text = (EXAMPLES / "predict.toml").read_text()
    write((EXAMPLES / "room.csv").read_text(), "room.csv")
    answer = cli("run", write(text), "--seeds", 2, "--json")
    assert answer.status == 0, answer.err
    assert answer.json["build"]["bitstream"].endswith(".bit")
    assert (answer.json["train"]["gaps"], answer.json["compare"]["verdict"]) == (4, "equivalent")
