"""`compare` and `shrink`: planted faults are found, named and cured."""

from pathlib import Path

import numpy as np
import pytest
from support import BOILER, CARTPOLE, MOUNTAINCAR, ROOT, resolved, write

import cognimat
from cognimat.golden import probe
from cognimat.golden.jit import entry
from cognimat.golden.rounding import Rounder, narrow
from cognimat.precision.diagnosis import diagnose
from cognimat.precision.numbers import weight_bits
from cognimat.search.executor import Executor
from cognimat.spec.formats import Format, Narrowing

HERE = ("--workers", 1, "--json")
STUCK = {
    "traces.store": "dense",
    "numbers.trace": "Q5.4",
    "numbers.roundings.trace": "nearest-even",
}


def settings(keys):
    return [word for key, value in keys.items() for word in ("--set", f"{key}={value}")]


def test_a_probe_tallies_what_rounding_does():
    with probe.probing() as tallies:
        to = Rounder.of(how := Narrowing(Format(8, 2), Format(3, 0), "floor"))
    narrowed = entry(lambda x, to: narrow(x, to, np.uint64(0), 0))
    assert [narrowed(code, to) for code in (0, 1, -1, 6, 40)] == [0, 0, -1, 1, 3]
    tally = dict(zip(probe.ENTRIES, tallies[how], strict=True))
    assert (tally["rounded"], tally["lost"], tally["saturated"], tally["peak"]) == (4, 1, 1, 10)
    assert (tally["size"], tally["lost_size"], tally["error"]) == (12, 0.25, -1.5)
    assert Rounder.of(how).tally is None


@pytest.mark.parametrize(
    ("spec", "keys", "quantity", "fault"),
    [
        (MOUNTAINCAR, {"numbers.critic_weight": "Q2.14"}, "critic_weight", "saturation"),
        (MOUNTAINCAR, {"numbers.value": "Q4.12"}, "value", "saturation"),
        (MOUNTAINCAR, {"numbers.critic_weight": "Q6.1"}, "critic_weight", "lost updates"),
        (
            CARTPOLE,
            {"numbers.weight": "Q6.10", "numbers.rounding": "floor"},
            "actor_weight",
            "bias",
        ),
        (MOUNTAINCAR, STUCK | {"task.steps": 60_000}, "trace", "stuck"),
    ],
    ids=["weight's range", "value's range", "fraction bits", "floor", "stuck trace"],
)
def test_a_planted_fault_is_called_worse_and_named(cli, spec, keys, quantity, fault):
    keys = keys | {"score.episodes": 10}
    answer = cli("compare", spec, *settings(keys), *HERE)
    assert (answer.status, answer.json["verdict"]) == (1, "worse")
    (culprit,) = answer.json["blame"]
    assert (culprit["key"], culprit["faults"]) == (f"numbers.{quantity}", [fault])
    assert f"in numbers.{quantity}" in answer.err
    cured = cli("compare", spec, *settings(keys | culprit["cure"]), "--seeds", 6, *HERE).json
    assert cured["fixed_score"] > cured["float_score"] - 2 * cured["margin"]


def test_a_format_that_nothing_rounds_to_is_blamed_too(cli):
    keys = {"numbers.reward": "Q8.0", "task.reward_scale": 2.5, "score.episodes": 10}
    answer = cli("compare", MOUNTAINCAR, *settings(keys), *HERE)
    assert [row["key"] for row in answer.json["blame"]] == ["numbers.reward"]


def test_a_sound_spec_has_no_fault_and_a_small_replay_error(cli):
    result = cli("compare", CARTPOLE, "--seeds", 10, *HERE).json
    assert (result["verdict"], result["blame"]) == ("equivalent", [])
    assert not any(row["faults"] for row in result["diagnosis"])
    assert result["worst_seed"]["fixed"]["score"] == min(result["scores"]["fixed"])
    assert result["failed_share"] == {"fixed": 0, "float": 0, "textbook": 0}
    assert len(result["shortcut_interval"]) == 2
    assert cli("train", CARTPOLE, "--json").json["score"] == result["scores"]["fixed"][0]


def test_the_replay_isolates_a_quantitys_error():
    def errors(keys):
        replay = diagnose(Executor(), resolved(CARTPOLE, {"task.steps": 20_000} | keys))["replay"]
        return {row["name"]: row["relative"] for row in replay["errors"]}

    sound, coarse = errors({}), errors({"numbers.actor_weight": "Q4.3"})
    assert coarse["actor.weight"] > 0.1 > 0.02 > sound["actor.weight"]
    assert coarse["critic.weight"] == sound["critic.weight"] < 0.02


def test_a_predictor_is_judged_by_its_score_as_it_learns(cli):
    options = ("compare", ROOT / "examples" / "predict.toml", "--seeds", 2, *HERE)
    result = cli(*options).json
    assert result["verdict"] == "equivalent"
    curve = result["curves"]["quartiles"]["fixed"][1]
    assert curve[0] != curve[-1] == result["fixed_score"]


def test_a_learner_that_cannot_learn_gets_no_verdict(cli):
    answer = cli("compare", CARTPOLE, "--set", "actor.alpha=0", "--set", "task.steps=2000", *HERE)
    assert (answer.status, answer.json["verdict"]) == (0, "inconclusive")


def test_a_nets_integrator_that_rounding_stops_is_named(cli):
    pi = {"net.neurons": 1, "net.weights": [[0.4, 0]], "net.k5": 0.004, "evolve.evaluations": 0}
    options = ("compare", BOILER, "--margin", 0.01, *HERE)
    sound = cli(*options, *settings(pi)).json
    assert (sound["verdict"], len(set(sound["scores"]["fixed"]))) == ("equivalent", 10)
    (culprit,) = cli(*options, *settings(pi | {"numbers.state": "Q2.5"})).json["blame"]
    assert (culprit["key"], culprit["faults"]) == ("numbers.state", ["lost updates"])


def test_shrink_narrows_the_weights_and_the_result_holds(cli):
    answer = cli("shrink", CARTPOLE, "--json")
    assert answer.status == 0, answer.err
    result = answer.json
    assert result["bits_before"] == 16
    assert result["bits_after"] == weight_bits(resolved(Path(result["spec"]))) <= 12
    assert result["memory_bits_after"] < 0.8 * result["memory_bits_before"]
    assert result["resources_after"]["logic"]["used"] < result["resources_before"]["logic"]["used"]
    assert not {*result["search_seeds"]} & {*result["fresh"]["seeds"], *result["long"]["seeds"]}
    assert result["long"]["steps"] == 10 * cognimat.load(result["spec"]).task.steps
    assert "What was saved" in Path(result["report"]).read_text()
    assert cli("compare", result["spec"], "--seed", 5000, "--json").json["verdict"] == "equivalent"


def test_shrink_writes_nothing_that_it_could_not_confirm(cli):
    answer = cli("shrink", write(), "--seeds", 4, "--set", "task.steps=200", *HERE)
    assert (answer.status, answer.json["spec"]) == (1, None)
    assert not list(Path("build").rglob("*.toml"))
