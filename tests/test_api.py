import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from amaranth.back import verilog
from amaranth.lib import wiring
from support import CARTPOLE, declared

import cognimat
from cognimat import InputError


def play(agent, steps=300):
    env = gymnasium.make("CartPole-v1")
    action = agent.reset(env.reset(seed=1)[0])
    for _ in range(steps):
        observation, reward, terminated, truncated, _ = env.step(action)
        action = agent.step(observation, reward, terminated, truncated)
        if terminated or truncated:
            action = agent.reset(env.reset()[0])
    return agent


@pytest.mark.verilator
def test_rtl_and_fixed_agents_are_interchangeable(tmp_path):
    with cognimat.open(cognimat.load(CARTPOLE), backend="rtl", seed=5) as agent:
        play(agent).save(tmp_path / "agent.safetensors")
        assert agent.state_sha256() == play(cognimat.open(CARTPOLE, seed=5)).state_sha256()
        copy = cognimat.open(CARTPOLE, checkpoint=tmp_path / "agent.safetensors")
        for each in (agent, copy):
            each.tune({"critic.gamma": 0.9})
        assert play(copy).state_sha256() == play(agent).state_sha256()
    with pytest.raises(ValueError, match="closed"):
        agent.reset(np.zeros(4))


def test_a_frozen_agent_neither_learns_nor_explores():
    agent = play(cognimat.open(CARTPOLE))
    agent.freeze()
    before = agent.state()
    assert len({agent.reset([0.0, 0.0, 0.01, 0.0]) for _ in range(50)}) == 1
    for name in ("critic.weight", "actor.weight"):
        assert (play(agent).state()[name] == before[name]).all()
    agent.unfreeze()
    assert (play(agent).state()["critic.weight"] != before["critic.weight"]).any()


def test_run_equals_step_after_step():
    random = np.random.default_rng(0)
    seen, rewards = random.uniform(0, 1, (200, 2)), random.normal(size=200)
    whole, single = (cognimat.open(declared()) for _ in range(2))
    results = whole.run({"observation": seen, "reward": rewards})
    assert results["action"].ravel().tolist() == list(map(single.step, seen, rewards))
    assert (results["value"][-1], whole.state_sha256()) == (single.value, single.state_sha256())


def test_slots_keep_their_episodes_apart():
    agent = cognimat.open(declared({"traces.slots": 2}, {"discrete": 2}))
    for _ in range(50):
        agent.step(0, 1.0, slot=0)
        agent.step(1, 0.0, slot=1)
    paid, unpaid = agent.state()["critic.weight"][0]
    assert paid > 0 == unpaid


@pytest.mark.parametrize("backend", ["float", "fixed"])
def test_an_observation_just_outside_its_range_is_clipped_and_counted(backend):
    agent = cognimat.open(declared(), backend)
    for observation, clipped in (([1.0, 0.0], 0), ([1.001, 0.0], 1), ([-1e9, -0.001], 3)):
        agent.reset(observation)
        assert agent.state()["clipped"] == clipped


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: a.step(0.5, 1.0), "observation: expected 2 numbers"),
        (lambda a: a.reset((np.zeros(2), {})), "observation: expected 2 numbers"),
        (lambda a: a.step([0, np.nan], 1.0), r"observation\[1\]: is nan"),
        (lambda a: a.step([0, 0], None), "expected a number"),
        (lambda a: a.step([0, 0], 1.0, slot=1), "slot: is 1"),
        (lambda a: a.run({"observation": [[0, 0]] * 2, "reward": [0, np.inf]}), "in sample 1"),
        (lambda a: a.run({"observation": [[0, 0]], "rewards": [0]}), "did you mean 'reward'"),
        (lambda a: a.run({"observation": [[0, 0]], "reward": [0], "slot": [1]}), "slot: "),
        (lambda a: a.set_state({"critic.weight": 1e9}), "outside the range"),
        (lambda a: a.tune({"actor.epsilon": 0.5}), "no such setting"),
        (lambda a: a.tune({"features.tilings": 2}), "fixed at build time"),
    ],
)
def test_a_bad_call_changes_nothing(call, message):
    agent = cognimat.open(declared())
    before = agent.state_sha256()
    with pytest.raises(InputError, match=message):
        call(agent)
    assert agent.state_sha256() == before


def test_the_component_converts_like_any_other():
    core = cognimat.component(declared({"features.tilings": 2}))
    assert isinstance(core, wiring.Component)
    assert len(core.i.payload.as_value()) == core.layout.sample.width
    assert "bus__ack" in verilog.convert(core)


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("golden.actor_critic.sparse", "amaranth"),
        ("hdl.actor_critic.dense", "numba"),
        ("cli", "numpy"),
    ],
)
def test_a_layer_loads_without_the_libraries_of_another(module, absent):
    code = f"import sys, cognimat.{module}; sys.exit({absent!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_real_actions_stay_within_their_bounds():
    agent = cognimat.open(declared({"actor.units": 3}, actions={"low": -0.1, "high": 0.1}))
    actions = [float(agent.reset([0, 0])[0]) for _ in range(100)]
    assert (min(actions), max(actions), len(set(actions))) == (-0.1, 0.1, 4)
