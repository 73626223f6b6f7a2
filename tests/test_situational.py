"""Situational control: both ways to answer, what a lesson does, and the RTL."""

import itertools

import numpy as np
import pytest
from amaranth.sim import Simulator
from scipy.interpolate import RegularGridInterpolator
from support import ROOT

import cognimat
from cognimat.backends import cog_of
from cognimat.flows.verify import verify

NEURAL = {"rules.form": "neural"}


def spec_of(keys, inputs=1, decisions=1):
    """Every column runs from 0 to 8, and the spec names no teacher."""
    sides = {"inputs": inputs, "decisions": decisions}
    task = {side: {"low": [0] * count, "high": 8} for side, count in sides.items()}
    return cognimat.resolve(cognimat.load({"kind": "situational", "task": task}, keys))


def taught(keys, situations, decisions, backend="fixed"):
    x, y = (np.reshape(part, (len(situations), -1)) for part in (situations, decisions))
    agent = cognimat.open(spec_of(keys, x.shape[1], y.shape[1]), backend)
    teach = np.full((len(x), y.shape[1] if keys.get("rules.separate") else 1), 2)
    agent.run({"observation": x, "taught": y, "teach": teach})
    return agent


def ask(agent, *situations):
    """The first decision for each, with None for a miss."""
    answers = agent.run({"observation": situations})
    pairs = zip(answers["decision"][:, 0], answers["miss"], strict=True)
    return [None if np.any(miss) else pytest.approx(y, abs=0.003) for y, miss in pairs]


@pytest.mark.parametrize(("backend", "error"), [("float", 1e-12), ("fixed", 2**-11)])
def test_the_papers_example_shares_a_certainty_between_two_receptors(backend, error):
    why = taught(NEURAL, [6, 2, 5], [1, 7, 3], backend).explain(5.7)
    assert why.receptors["x0"] == pytest.approx({2: 0, 5: 0.3, 6: 0.7}, abs=error)
    assert why.weights == pytest.approx({0: 0.7, 2: 0.3}, abs=error)
    assert why.rules == [{"rule": 0, "x0": 6, "y0": 1}, {"rule": 2, "x0": 5, "y0": 3}]


@pytest.mark.parametrize("inputs", [1, 2, 3, 4])
@pytest.mark.parametrize("beyond", ["hold", "extrapolate"])
def test_the_product_form_on_a_full_grid_is_multilinear_interpolation(inputs, beyond):
    random = np.random.default_rng(inputs)
    axes = [np.sort(random.choice(np.arange(1, 7.5, 0.5), 4, False)) for _ in range(inputs)]
    values = random.uniform(3.5, 4.5, (4,) * inputs + (2,))
    order = random.permutation(4**inputs)
    nodes = np.array(list(itertools.product(*axes)))[order]
    low, high = np.array(axes).T[[0, -1]]
    points = random.uniform(low - 0.2, high + 0.2, (500, inputs))
    reference = RegularGridInterpolator(axes, values, bounds_error=False, fill_value=None)
    expected = reference(points.clip(low, high) if beyond == "hold" else points)
    for backend, error in (("float", 1e-11), ("fixed", 0.003)):
        keys = NEURAL | {"rules.beyond": beyond}
        agent = taught(keys, nodes, values.reshape(-1, 2)[order], backend)
        answers = agent.run({"observation": points})
        assert answers["decision"] == pytest.approx(expected, abs=error)
        outside = np.maximum(low - points, points - high).max(1)
        clear = np.abs(outside) > 0.001
        assert (answers["edge"] == (outside > 0))[clear].all()
        assert not answers["miss"].any()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        # At (2, 3), the three rules have the certainties (¾, ¼), (¼, ¼) and (¾, ¾).
        ({}, (3 * 1 + 1 * 2 + 9 * 4) / 13),
        ({"rules.threshold": 0.1}, (3 * 1 + 9 * 4) / 12),
        ({"rules.threshold": 0.6}, None),
        ({"rules.answer": "strongest"}, 4),
        ({"rules.excitation": "sum", "rules.threshold": 0.0}, (2 * 1 + 1 * 2 + 3 * 4) / 6),
        ({"rules.excitation": "sum"}, 4),
        ({"task.decisions.types": "ordinal"}, 4),
    ],
)
def test_the_variants_of_the_neural_form(keys, expected):
    assert ask(taught(NEURAL | keys, [(0, 0), (8, 0), (0, 4)], [1, 2, 4]), (2, 3)) == [expected]


@pytest.mark.parametrize(
    "keys", [NEURAL | {"rules.answer": "strongest"}, {"task.decisions.types": "ordinal"}]
)
def test_an_answer_that_is_one_rules_is_explained_by_that_rule(keys):
    assert taught(keys, [0, 8], [1, 5]).explain(6).weights == {1: 1}


def test_a_bracket_with_no_reach_can_be_tuned_to_one():
    agent = taught({}, [0], [1])
    with pytest.raises(cognimat.InputError):
        agent.tune({"rules.reach": -1})
    assert (agent.spec.rules.reach, ask(agent, 6)) == (None, [1])
    agent.tune({"rules.reach": 0.25})
    assert ask(agent, 1, 6) == [1, None]


def test_a_receptor_may_stand_for_a_range():
    agent = taught({"rules.known": [[0, [2, 4]]]}, [0, 3, 8], [0, 4, 8])
    assert ask(agent, 1, 2, 3.9, 6) == [2, 4, 4, 6]


def test_each_decision_may_have_rule_neurons_of_its_own():
    agent = taught({"rules.separate": True}, [0, 8], [(0, 0), (8, 8)])
    assert agent.teach(4, (4, 1)).outcome == "added"  # only the second is wrong
    assert agent.rules()[2] == {"rule": 2, "x0": 4, "y0": "", "y1": 1}
    answer = agent.step(3)
    assert (answer.decision.tolist(), answer.rules) == ([0, 0.75], (0, 2))


@pytest.mark.parametrize("backend", ["float", "fixed"])
def test_the_bracket_is_the_written_one(backend):
    random = np.random.default_rng(0)
    x, y = random.integers(1, 8 * 16, (2, 40, 2)) / 16
    points = random.integers(8 * 64, size=(300, 2)) / 64
    answers = taught({}, x, y, backend).run({"observation": points})
    for n, point in enumerate(points):
        distances = np.linalg.norm(x - point, axis=1)
        first = distances.argmin()
        second = np.lexsort([distances, -((x - point) * (x[first] - point) <= 0).sum(1)])[0]
        share = distances[first] / (distances[first] + distances[second] or 1)
        assert answers["rule"][n].tolist() == [first, second]
        expected = y[first] + (y[second] - y[first]) * share
        assert answers["decision"][n] == pytest.approx(expected, abs=0.01)
        assert answers["edge"][n] == ((point < x.min(0)) | (point > x.max(0))).any()


def test_a_bracket_holds_at_the_edge_and_misses_out_of_reach():
    agent = taught({"rules.reach": 0.25}, [3, 4, 5], [1, 5, 2])
    assert ask(agent, 3, 3.25, 4.5, 6.9, 7.1) == [1, 2, 3.5, 2, None]


@pytest.mark.parametrize("form", ["neural", "bracket"])
def test_what_a_lesson_does(form, caplog):
    agent = cognimat.open(spec_of({"rules.form": form, "rules.capacity": 3, "rules.fallback": 7}))
    assert ask(agent, 1) == [None]
    assert agent.run({"observation": [1]})["decision"] == 7
    lessons = [(0, 0), (8, 8), (2, 2.05), (2, 3), (8, 6), (8, 6), (5, 0)]
    assert [agent.teach(*lesson) for lesson in lessons] == [
        *(("added", 0), ("added", 1), ("known", None), ("added", 2)),
        *(("revised", 1), ("known", None), ("refused", None)),
    ]
    assert "The memory was full, so it refused 1" in caplog.text
    assert ask(agent, 0, 2, 5, 8) == [0, 3, 4.5, 6]
    agent.freeze()
    assert agent.teach(8, 0).outcome == "none"
    for situation, decision in ((99, 1), (1, np.nan), ((1, 2), 1)):
        with pytest.raises(cognimat.InputError):
            agent.teach(situation, decision)


def test_a_full_memory_may_replace_its_oldest_rule_and_says_so(caplog):
    agent = taught({"rules.capacity": 2, "rules.when_full": "replace-oldest"}, [0, 8], [0, 8])
    assert [agent.teach(x, 1) for x in (3, 4.5)] == [("replaced", 0), ("replaced", 1)]
    assert agent.state()["lessons.replaced"] == 2
    assert "replaced the oldest" in caplog.text


def test_a_lesson_that_finds_no_free_receptor_says_so(caplog):
    agent = taught({"rules.receptors": 2}, [0, 8], [0, 8])
    assert agent.teach(3, 5) == ("crowded", None)
    assert ask(agent, 0, 8) == [0, 8]
    assert "raise rules.receptors" in caplog.text


SMALL = {"rules.capacity": 13, "hardware.lanes": 2}
RANGES = {"rules.receptors": 5, "rules.known": [[[2, 4], 6], [], []]}
DESIGNS = {
    "extrapolating": (3, RANGES | {"rules.beyond": "extrapolate", "hardware.lanes": 4}),
    "separate sums": (
        2,
        {
            "rules.excitation": "sum",
            "rules.threshold": 0.5,
            "rules.separate": True,
            "rules.when_full": "replace-oldest",
            "numbers.situation": "Q2.5",
            "numbers.certainty": "UQ1.5",
            "numbers.decision": "Q3.4",
        },
    ),
    "bracket": (2, {"rules.reach": 0.5, "rules.when_full": "replace-oldest"}),
}


@pytest.mark.verilator
@pytest.mark.parametrize("name", DESIGNS)
def test_the_hardware_is_bit_exact(name, tmp_path):
    inputs, keys = DESIGNS[name]
    spec = spec_of(SMALL | {"task.decisions.types": ["real", "ordinal"]} | keys, inputs, 2)
    result = verify(spec, tmp_path, steps=6_000)
    assert (result.get("error"), result["steps"], result["resets"]) == (None, 6_000, 2)
    assert result["cycles_per_step"] == cog_of(spec).latency


def test_the_example_answers_within_a_microsecond_of_its_clock():
    spec = cognimat.resolve(cognimat.load(ROOT / "examples" / "situational.toml"))
    assert (spec.rules.capacity, spec.hardware.board) == (256, "ulx3s-85f")
    cog, offers = cog_of(spec), []

    async def watch(ctx):
        await ctx.tick()  # no sample starts in the first cycle after a reset
        ctx.set(cog.i.valid, 1)
        for _ in range(50):
            offers.append(ctx.get(cog.o.valid))
            await ctx.tick()

    simulator = Simulator(cog)
    simulator.add_clock(1e-6)
    simulator.add_testbench(watch)
    simulator.run()
    assert offers.index(1) == cog.latency < spec.hardware.clock_mhz
