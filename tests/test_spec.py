"""Bad specs exit 2 with the file, the key and a remedy. Ordinary variations are read alike."""

from pathlib import Path

import pytest
from support import CARTPOLE, ROOT, TINY, resolved, write

import cognimat
from cognimat.spec.reader import parse_settings


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("critic.alpah=0.1", "critic.alpah: unknown key; did you mean 'alpha'?"),
        ("kind=actor_critic", "kind: unknown kind 'actor_critic'; did you mean 'actor-critic'?"),
        ("critic.gamma=1.5", "critic.gamma: should be less than or equal to 1"),
        ("critic.gamma=nan", "critic.gamma: "),
        ("actor.epsilon=0.1", 'actor.epsilon: has no meaning unless actor.rule is "sarsa"'),
        ("actor.goal=food", "actor.goal: 'food' is not in values.rewards"),
        ("values.rewards=food", "values.rewards: the step's `info` has no number under 'food'"),
        ("meta.every=4", "values.rewards: needs goals to choose from"),
        ("critic.lag=100", "critic.lag: must be a power of two"),
        ("traces.store=dense", "has no meaning in the dense store"),
        ("task.csv=log.csv", "task: give only one of"),
        ("task.mask=true", "task.mask: the task gives no info['action_mask']"),
        ("critic=3", "critic: must be a table"),
        ("features.tilings=true", "features.tilings: "),
        ("features.tiles=[4,4,4]", "features.tiles: give one entry for each of the 2 inputs"),
        ("features.high=[-2,1]", "features.high[0]: must be above features.low[0]"),
        ("features.bank_size=6", "features.bank_size: is less than"),
        ("features.tiles=100000", "features.tiles: with 2 tilings"),
        ("numbers.weight=16", "numbers.weight: '16' is not a number format"),
        ("numbers.alpha=Q2.2", "critic.alpha: 0.0625 would become 0 in Q2.2"),
        ("numbers.gamma=Q2.4", "critic.gamma: 0.99 would become 1 in Q2.4"),
        ("numbers.value=Q9.39", "numbers.value, numbers.gamma, numbers.delta: these formats need"),
        ("hardware.board=icebraker", "hardware.board: unknown board 'icebraker'; did you mean"),
        ("task.gym=Nope-v0", "task.gym: Nope-v0 raised NameNotFound"),
        ("task.gym=nowhere:Thing-v0", "task.gym: nowhere:Thing-v0 raised ModuleNotFoundError"),
        ("task.gym=toys:Keyed-v0", "task.inputs: the space Dict"),
        ("task.gym=toys:Camera-v0", "task.inputs: the space has 7,056 elements"),
        (
            "task.gym=CartPole-v1",
            "features.low: the observation has no finite range in dimension 1, 3",
        ),
        (
            "features.high=[1,3.4e38]",
            "features.low: the observation has no finite range in dimension 1",
        ),
    ],
)
def test_a_bad_key(cli, setting, message):
    answer = cli("train", write(), "--set", setting)
    assert answer.status == 2
    assert answer.err.splitlines()[-1].startswith("error: tiny.toml: ")
    assert message in answer.err
    assert not list(Path().rglob("*.safetensors"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "kind: is required"),
        (b'kind = "actor-critic"', "task: is required"),
        (b'kind = "actor-critic"\n[task]', "task: give `gym`"),
        (b"kind = actor-critic", "is not valid TOML"),
        (TINY.encode("utf-16"), "save the spec as UTF-8"),
    ],
    ids=range(5),
)
def test_a_bad_file(cli, content, message):
    Path("bad.toml").write_bytes(content)
    answer = cli("verify", "bad.toml")
    assert answer.status == 2
    assert "bad.toml: " in answer.err
    assert message in answer.err


def test_a_spec_as_an_editor_on_windows_saves_it(tmp_path):
    text = CARTPOLE.read_text().replace("icebreaker", "iCEBreaker").replace("\n", "\r\n")
    (tmp_path / "spec.toml").write_bytes(text.encode("utf-8-sig"))
    assert resolved(tmp_path / "spec.toml").given() == resolved(CARTPOLE).given()


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.toml")), ids=lambda p: p.stem)
def test_resolving_twice_changes_nothing(path):
    spec = resolved(path)
    assert cognimat.resolve(spec).given() == spec.given()


def test_a_task_module_is_found_beside_the_spec_and_loading_does_not_import_it(cli):
    Path("elsewhere").mkdir()
    Path("elsewhere/my_plant.py").write_text(
        "import gymnasium, pathlib, toys\n"
        "pathlib.Path('imported').touch()\n"
        "gymnasium.register('Mine-v0', toys.Treadmill)\n"
    )
    spec = write('kind = "actor-critic"\ntask.gym = "my_plant:Mine-v0"', "elsewhere/spec.toml")
    cognimat.load(spec)
    assert not Path("imported").exists()
    assert cli("train", spec, "--steps", 10, "--json").json["score"] == 5


def test_tiles_that_exceed_the_board_are_hashed_into_it():
    keys = {"features.tiles": [4, 4, 8, 8]}
    assert resolved(CARTPOLE, keys).features.bank_size == 256
    assert resolved(CARTPOLE, keys | {"hardware.board": "ulx3s-85f"}).features.bank_size == 1024


def test_settings_need_no_quotes():
    keys = parse_settings(["a=False", "b=Q9.24", "c=[flow, level]", "d=[1, 2.5]"])
    assert keys == {"a": False, "b": "Q9.24", "c": ["flow", "level"], "d": [1, 2.5]}
