"""Scenarios: published states, the tools' conventions, words, endings and bounds."""

import csv
from pathlib import Path

import numpy as np
import pytest
from maps import PLANT, RULES, map_spec, random_map
from support import write

import cognimat
from cognimat import InputError
from cognimat.cognitive_map import Study
from cognimat.cognitive_map.findings import ending, findings

#: The example of FCMpy (Samvel Mkhitaryan, MIT licence), and the states that it publishes.
EXAMPLE = {
    "names": [f"C{n}" for n in range(1, 9)],
    "initial": [1, 1, 0, 0, 0, 0, 0, 0],
    "matrix": [
        [0, 0, 0.6, 0.9, 0, 0, 0, 0.8],
        [0.1, 0, 0, 0, 0, 0, 0.2, 0.5],
        [0, 0.7, 0, 0, 0.9, 0, 0.4, 0.1],
        [0.4, 0, 0, 0, 0, 0.9, 0, 0],
        [0, 0, 0, 0, 0, -0.9, 0, 0.3],
        [-0.3, 0, 0, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 0.8, 0.4, 0.9],
        [0.1, 0, 0, 0, 0, 0.1, 0.6, 0],
    ],
}
PUBLISHED = {
    "kosko": (
        6,
        7,
        "0.5481291 0.6004012 0.5814756 0.620872 0.6279569 0.6653852 0.7617789 0.8416584",
    ),
    "mKosko": (6, 6, "0.725885 0.790706 0.769451 0.812473 0.819294 0.839901 0.90994 0.955774"),
    "rescaled": (
        48,
        7,
        "0.4998427 0.4985174 0.4989474 0.4984212 0.4980938 0.4885541 0.4855651 0.4853266",
    ),
}
PAIR = {"edges": [["a", "b", 0.5]], "initial": [0.8, 0]}


@pytest.mark.parametrize("rule", PUBLISHED)
def test_published_states(rule):
    updates, digits, text = PUBLISHED[rule]
    keys, state = EXAMPLE | {"rule": rule}, list(map(float, text.split()))
    ideal = Study(map_spec(keys, settle={"tolerance": 0.001})).baseline
    assert (ideal.status, ideal.steps) == ("settled", updates)
    assert ideal.expected.round(digits).tolist() == state
    fixed = Study(map_spec(keys, settle={"steps": updates}), "fixed").baseline
    assert fixed.status == "out of steps"
    assert fixed.expected == pytest.approx(state, abs=5e-4)


def test_stopping_is_not_arriving():
    def baseline(**settle):
        spec = map_spec(EXAMPLE | {"rule": "rescaled"}, settle=settle)
        return findings(Study(spec), Study(spec, "fixed"), [])["baseline"]

    assert "settled after 48 steps, 0.015 short of where it would go" in ending(
        baseline(tolerance=0.001)
    )
    arrived = baseline()
    assert arrived["drift"] < 1e-6
    assert arrived["statuses"] == {"float": "settled", "fixed": "cycling"}  # by a few codes
    assert 0 < arrived["gap_to_float"] < 0.002


@pytest.mark.parametrize("backend", ["float", "fixed"])
def test_an_oscillator_is_cycling(backend):
    keys = {"edges": [["a", "b", 1], ["b", "a", -1]], "activation": "sign", "initial": [1, 0]}
    for steps in (1000, 1001):
        study = Study(map_spec(keys, settle={"steps": steps, "start": "initial"}), backend)
        ends = study.baseline
        assert (ends.status, ends.period) == ("cycling", 4)
        assert (ends.least.tolist(), ends.most.tolist()) == ([-1, -1], [1, 1])
        assert ends.expected.tolist() == study.path(steps)[-1].tolist()


def test_a_slowly_damped_oscillation_is_not():
    keys = {"edges": [["a", "a", -0.999]], "activation": "ramp", "initial": 1}
    assert Study(map_spec(keys)).baseline.status == "out of steps"
    assert Study(map_spec(keys, settle={"steps": 30_000})).baseline.status == "settled"


def test_zero_steps_give_the_initial_state():
    ends = Study(map_spec(EXAMPLE, settle={"steps": 0})).baseline
    assert (ends.steps, ends.expected.tolist()) == (0, EXAMPLE["initial"])


def test_the_conventions_that_tools_disagree_on():
    assert Study(map_spec(PAIR)).baseline.expected[0] == 0.8
    assert Study(map_spec(PAIR | {"drivers": "update"})).baseline.expected[0] == 0.5
    steep = Study(map_spec(PAIR | {"activation": "tanh", "steepness": 2}))
    assert steep.baseline.expected[1] == pytest.approx(np.tanh(0.8))


def test_an_impulse_fades_or_lasts_as_the_rule_has_it():
    keys = {"edges": [["a", "b", 0.5], ["b", "a", 0.5]], "initial": 0}
    pulse = Study(map_spec(keys | {"rule": "pulse"}))
    assert pulse.run(impulse={"a": 3}).change == pytest.approx([4, 2])  # 3 / (1 − ¼)
    assert pulse.run(clamp={"a": 3}).change == pytest.approx([3, 1.5])
    assert pulse.path(2, impulse={"a": 3}).tolist() == [[3, 0], [3, 1.5], [3.75, 1.5]]
    assert Study(map_spec(keys)).run(impulse={"a": 0.25}).change == pytest.approx([0, 0], abs=1e-8)


@pytest.mark.parametrize(
    ("given", "levels"),
    [
        ("Dear", (60, 65, 70)),
        ("4 % better", (48, 48, 48)),
        ("+10% of range", (58, 58, 58)),
        ("slightly worse", (50.8, 53.2, 56.4)),
        (["cheap", 52, "+10%"], (40, 52, 55)),
    ],
)
def test_words_and_per_cents_become_numbers(given, levels):
    assert Study(cognimat.load(PLANT)).table("cost").level(given, 50.0) == pytest.approx(levels)


def test_numbers_become_words():
    table = Study(cognimat.load(PLANT)).table("Cost")
    assert [table.word(level) for level in (0, 59, 71)] == ["cheap", "usual", "ruinous"]
    assert [table.word_for_change(x) for x in (0, -3, 30)] == [
        "unchanged",
        "slightly better",
        "much worse",
    ]


@pytest.mark.parametrize(
    ("clamp", "message"),
    [
        ({"bb": 1}, "clamp: 'bb' is no concept; did you mean 'b'. The concepts are: a, b"),
        ({"b": "hihg"}, "clamp of 'b': 'hihg' is not in its rating table; did you mean 'high'"),
        ({"b": "4%"}, "say which way"),
        ({"b": "better"}, "needs to know what is better"),
        ({"b": 2}, "must be from -1 to 1"),
        ({"b": [0, 1, 0.5]}, "give the expected value between"),
        ({"b": float("nan")}, "is no value"),
        ({"b": 1, "B": 1}, "a second time"),
        (["b"], "expected a value by concept"),
    ],
)
def test_a_bad_scenario_is_refused(clamp, message):
    with pytest.raises(InputError, match=message):
        Study(map_spec(PAIR)).run(clamp)


@pytest.mark.parametrize("backend", ["float", "fixed"])
@pytest.mark.parametrize("rule", RULES)
def test_no_scenario_leaves_the_bounds(rule, backend):
    random, escaped_three_runs = np.random.default_rng(0), False
    for seed in range(6):
        study = Study(map_spec(random_map(seed) | {"rule": rule} | RULES[rule]), backend)
        three, shares = np.sort(random.uniform(0, 0.5, (3, 3))), random.random((3, 200))
        shares[:, :100] = shares[:, :100].round()
        levels = three[:, :1] + shares * (three[:, 2:] - three[:, :1])

        def actions(rows):
            return {"c0": rows[0], "c1": rows[1]}, {"c4": rows[2]}

        told, sampled = study.run(*actions(three.tolist())), study.batch(*actions(levels)).expected
        assert ((told.least <= sampled) & (sampled <= told.most)).all()
        naive = study.batch(*actions(three)).expected
        assert naive[1] == pytest.approx(told.expected)
        escaped_three_runs |= (sampled > naive.max(axis=0) + 1e-3).any()
    assert escaped_three_runs


def test_bounds_are_tight_where_opposite_paths_cancel():
    edges = [["a", "b", 1], ["a", "c", 1], ["b", "d", 1], ["c", "d", -1]]
    for keys, width in (({"rule": "pulse"}, 1e-5), ({"activation": "tanh"}, 0.01)):
        told = Study(map_spec({"edges": edges} | keys)).run({"a": [0, 0.5, 1]})
        assert told.most[3] - told.least[3] < width


def test_a_batch_may_leave_a_concept_alone():
    study = Study(map_spec(random_map()))
    batch = study.batch({"c3": [1, np.nan, np.nan], "c4": [np.nan, 0, np.nan]})
    singly = [study.run(clamp).expected for clamp in ({"c3": 1}, {"c4": 0}, {})]
    assert batch.expected.tolist() == np.array(singly).tolist()
    assert batch.status.tolist() == ["settled"] * 3


def test_a_batch_side_by_side_ends_as_its_scenarios_do_alone():
    keys = random_map(0, 14, 1.0) | {"activation": "tanh", "steepness": 1.0, "rule": "kosko"}
    study, levels = Study(map_spec(keys, settle={"steps": 150}), "fixed"), np.linspace(-1, 1, 70)
    batch, singly = study.batch({"c0": levels}), [study.run({"c0": level}) for level in levels]
    assert set(batch.status) == {"settled", "cycling", "out of steps"}
    for field in ("least", "expected", "most", "status", "steps", "period"):
        assert np.array_equal(getattr(batch, field), [getattr(each, field) for each in singly])


def test_the_command(cli):
    spec = write(cli("new", "cognitive-map").out)
    assert "Restore the wetland: settled" in cli("scenario", spec).out
    answer = cli("scenario", spec, "--clamp", "fertiliser=[0.2, 0.3, high]", "--json").json
    (found,) = answer["scenarios"]
    fish = next(concept for concept in found["concepts"] if concept["name"] == "Fish")
    assert fish["pessimistic"] < fish["expected"] < fish["optimistic"] < fish["baseline"] == 200
    assert fish["change_word"].endswith("worse")
    *_, last = csv.DictReader(Path(answer["table"]).read_text().splitlines())
    assert float(last["expected"]) == found["concepts"][-1]["expected"]
    assert (
        "did you mean 'Restore the wetland'"
        in cli("scenario", spec, "--name", "restore wetland").err
    )
    assert 'use kind = "cognitive-map"' in cli("scenario", write()).err


@pytest.mark.parametrize("steps", [999, 1000, 1001])
def test_a_cycle_that_a_scenario_does_not_reach_is_unchanged(steps):
    edges = [["a", "b", 1], ["b", "c", 1], ["c", "a", 1], ["x", "y", 1]]
    keys = {"edges": edges, "activation": "sign", "initial": [1, 0, 0, 0, 0]}
    study = Study(map_spec(keys, settle={"steps": steps}))
    assert study.run({"x": 1}).change.tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("given", ["cheap", ["low", 0.5, 45]])
def test_a_level_beyond_the_limit_is_refused_however_it_is_given(given):
    ratings = {"low": [0, 0.1, 0.2], "cheap": [40, 45, 50]}
    with pytest.raises(InputError, match="clamp of 'a': must be from -1 to 1"):
        Study(map_spec(PAIR, concepts=[{"name": "a", "ratings": ratings}])).run({"a": given})


def test_a_change_stops_at_the_bottom_of_the_scale():
    study = Study(map_spec(PAIR, concepts=[{"name": "a", "range": [0, 400], "initial": 40}]))
    assert study.run({"a": "much less"}).expected[0] == 0
    assert study.batch(impulse={"a": [-100, -10]}).expected[:, 0] == pytest.approx([0, 30])
    assert study.run({"a": -400}).expected[0] == -400  # as Mental Modeler's scenarios may ask
