import os
import signal
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import toys
from support import CARTPOLE, ROOT, TINY, write

import cognimat
from cognimat import checkpoint
from cognimat.actor_critic import resolve_numbers
from cognimat.checkpoint import Checkpoint
from cognimat.tasks.session import TwinSession

SAVED = Path("build/tiny/checkpoint.safetensors")
LAKE = 'kind = "actor-critic"\ntask.gym = "FrozenLake-v1"\nscore.episodes = 2\n'


def train(cli, *arguments, spec="tiny.toml"):
    answer = cli("train", spec, "--json", *arguments)
    assert answer.status == 0, answer.err
    return answer.json


@pytest.mark.verilator
@pytest.mark.parametrize("text", [TINY, LAKE], ids=["twin", "gymnasium"])
@pytest.mark.parametrize(("before", "after"), [("fixed", "rtl"), ("rtl", "fixed")])
def test_a_run_resumes_on_another_back_end(cli, text, before, after):
    write(text)
    unbroken = train(cli, "--steps", 3000)
    train(cli, "--steps", 1234, "--backend", before)
    resumed = train(cli, "--steps", 1766, "--backend", after, "--resume", SAVED)
    assert (resumed["steps"], resumed["state_sha256"]) == (3000, unbroken["state_sha256"])


def test_ctrl_c_saves_and_resuming_finishes_the_run(cli, monkeypatch):
    unbroken = train(cli, spec=write())
    advance = TwinSession.advance

    def interrupted(session, steps):
        os.kill(os.getpid(), signal.SIGINT)
        return advance(session, steps)

    with monkeypatch.context() as patch:
        patch.setattr(TwinSession, "advance", interrupted)
        answer = cli("train", "tiny.toml")
    assert (answer.status, Checkpoint.load(SAVED).steps) == (130, 1)
    assert "--resume" in answer.err
    assert train(cli, "--resume", SAVED)["state_sha256"] == unbroken["state_sha256"]


@pytest.mark.parametrize("weight", [None, "Q9.20"])
def test_float_state_is_quantised_on_loading(cli, weight):
    train(cli, "--backend", "float", spec=write())
    spec = cognimat.load("tiny.toml", weight and {"numbers.weight": weight})
    ideal = cognimat.open("tiny.toml", "float", checkpoint=SAVED).state()["critic.weight"]
    agent = cognimat.open(spec, checkpoint=SAVED)
    error = np.abs(agent.state()["critic.weight"] - ideal).max()
    assert 0 < error <= agent.spec.numbers.critic_weight.step / 2


def test_new_defaults_and_another_board_do_not_reinterpret_state(cli, monkeypatch):
    unbroken = train(cli, spec=write())
    train(cli, "--steps", 500)
    monkeypatch.setattr(resolve_numbers, "VALUE_BITS", 12)
    resumed = train(cli, "--resume", SAVED, "--set", "hardware.board=ulx3s-85f")
    assert resumed["state_sha256"] == unbroken["state_sha256"]


def test_a_step_size_may_change_and_a_frozen_agent_learns_again(cli):
    with cognimat.open(write()) as agent:
        agent.freeze()
        agent.save("frozen.safetensors")
    train(cli, "--resume", "frozen.safetensors", "--set", "critic.alpha=0.03125")
    state = cognimat.open(
        cognimat.load("tiny.toml", {"critic.alpha": 1 / 32}), checkpoint=SAVED
    ).state()
    assert state["critic.alpha"] == 1 / 32
    assert state["critic.weight"].any()


@pytest.mark.parametrize(
    ("spec", "setting", "key"),
    [
        (CARTPOLE, "seed=1", "task.gym"),
        ("tiny.toml", "features.tilings=4", "features.tilings"),
        ("tiny.toml", "numbers.weight=Q9.9", "numbers.weight"),
        ("tiny.toml", "task.options.goal_velocity=0.01", "task.options.goal_velocity"),
    ],
)
def test_a_checkpoint_of_another_spec_is_refused(cli, spec, setting, key):
    train(cli, spec=write())
    before = SAVED.read_bytes()
    answer = cli("train", spec, "--resume", SAVED, "--set", setting, "--out", SAVED.parent)
    assert answer.status == 2
    assert f"{SAVED}: {key}: " in answer.err
    assert SAVED.read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "damaged"),
        (lambda data: data.replace(b'steps\\": 2000}', b'steps\\": 2001}'), "damaged"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: b"", "damaged"),
        (lambda data: TINY.encode(), "no checkpoint"),
        (lambda data: safetensors.numpy.save({"w": np.zeros(3)}), "not a cognimat checkpoint"),
        (lambda data: data.replace(b'format\\": 1', b'format\\": 9'), "upgrade"),
    ],
)
def test_a_damaged_checkpoint_is_refused_and_left_alone(cli, damage, message):
    train(cli, spec=write())
    SAVED.write_bytes(damaged := damage(SAVED.read_bytes()))
    answer = cli("train", "tiny.toml", "--resume", SAVED)
    assert (answer.status, SAVED.read_bytes()) == (2, damaged)
    assert f"{SAVED}: " in answer.err
    assert message in answer.err


def test_a_new_run_keeps_the_checkpoint_that_it_replaces(cli):
    train(cli, spec=write())
    first = SAVED.read_bytes()
    for seed in (2, 3):
        train(cli, "--seed", seed)
    assert first in [file.read_bytes() for file in SAVED.parent.glob("earlier/*")]


def test_a_failed_write_leaves_the_old_file_whole(cli, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    agent = cognimat.open(write())
    agent.save("kept/agent.safetensors")
    before = Path("kept/agent.safetensors").read_bytes()
    agent.reset([0.0, 0.0])
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        agent.save("kept/agent.safetensors")
    assert [file.read_bytes() for file in Path("kept").iterdir()] == [before]


@pytest.mark.parametrize(("how", "message"), [("raises", "fell off"), ("nan", "reward: is nan")])
def test_a_task_that_breaks_loses_nothing(cli, how, message):
    spec = write(LAKE.replace("FrozenLake-v1", "toys:Breaks-v0"))
    answer = cli("train", spec, "--set", f"task.options.how={how}", "--json")
    assert answer.status == 2
    assert message in answer.json["error"]
    assert Checkpoint.load(SAVED).state["samples"] > 5000


def test_a_task_that_cannot_replay_starts_a_new_episode(cli):
    train(cli, "--steps", 10, spec=write(LAKE.replace("FrozenLake-v1", "toys:Unrepeatable-v0")))
    answer = cli("train", "tiny.toml", "--steps", 10, "--resume", SAVED)
    assert answer.status == 0
    assert "a new episode starts" in answer.err


@pytest.mark.parametrize("version", range(1, checkpoint.FORMAT + 1))
def test_every_released_format_resumes(cli, version):
    """Each file is 1,000 steps of its spec, and must go on to the same weights in any release."""
    folder = ROOT / "tests" / "stored"
    stored = folder / f"format-{version}.safetensors"
    train(cli, "--resume", stored, "--out", "out", spec=folder / f"format-{version}.toml")
    weights = Checkpoint.load(Path("out/checkpoint.safetensors")).state["critic.weight"]
    assert f"# then: {weights.ravel().tolist()}" in stored.with_suffix(".toml").read_text()


def test_a_released_dynamic_net_resumes(cli):
    spec = ROOT / "tests" / "stored" / "dynamic-net.toml"
    answer = cli("train", spec, "--resume", spec.with_suffix(".safetensors"), "--json")
    assert f"# then: {answer.json['state_sha256']}" in spec.read_text()


def test_an_environment_whose_spaces_have_changed_is_refused(cli, monkeypatch):
    train(cli, "--steps", 10, spec=write(LAKE.replace("FrozenLake-v1", "toys:Treadmill-v0")))
    monkeypatch.setattr(toys.Treadmill, "action_space", toys.spaces.Discrete(5))
    assert (
        "task.actions.discrete: is [2] in this" in cli("train", "tiny.toml", "--resume", SAVED).err
    )


def test_a_part_cannot_be_added_on_resuming(cli):
    text = LAKE + 'values.rewards = ["reward", "reward"]\n'
    train(cli, "--steps", 10, spec=write(text))
    answer = cli("train", write(text + "[meta]"), "--resume", SAVED)
    assert answer.status == 2
    assert "meta." in answer.err
