"""Fitting a cognitive map to its log, and the main job around it."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from maps import FUSIONS, PLANT, RULES, map_spec, measurements, random_map
from scipy.optimize import approx_fprime
from support import write

import cognimat
from cognimat.cognitive_map import fit, map_of, read_map
from cognimat.cognitive_map.headings import check_headings
from cognimat.kinds import find_kind
from cognimat.spec.cognitive_map.design import MapDesign
from cognimat.tasks.reconstruction import Misfit


@pytest.mark.parametrize("rule", RULES)
def test_the_gradient_is_that_of_the_model(rule):
    spec = cognimat.resolve(map_spec(random_map() | {"rule": rule} | RULES[rule], concepts=FUSIONS))
    misfit, edges = Misfit(MapDesign(spec), measurements(20)), len(spec.graph.weights)
    x = np.append(spec.graph.weights, np.full(7, 0.1))
    numeric = approx_fprime(x, lambda x: misfit(x[:edges], x[edges:])[0], 1e-7)
    assert np.concatenate(misfit(x[:edges], x[edges:])[1:]) == pytest.approx(
        numeric, rel=1e-3, abs=1e-4
    )


def logged(folder, weights, late=0.0):
    """c = tanh(a·w₀ + b·w₁) a row later, in units of its own and with gaps."""
    random = np.random.default_rng(0)
    a, b = random.uniform(-1, 1, (2, 200))
    c = 50 + 10 * np.tanh(np.roll(weights[0] * a + weights[1] * b, 1))
    c[150:] += late
    rows = [
        f"{x:.5f};{y:.5f};{'' if n % 9 == 0 else f'{z:.5f}'}"
        for n, (x, y, z) in enumerate(zip(a, b, c, strict=True))
    ]
    (folder / "log.csv").write_text("\n".join(["A;b;Tag 7", *rows]).replace(".", ","))


def fitted(folder, drawn, **settings):
    keys = {"edges": [["a", "c", drawn[0]], ["b", "c", drawn[1]]], "activation": "tanh"}
    concepts = [{"name": "c", "column": "tag 7", "range": [40, 60]}]
    return fit(
        map_spec(keys, concepts=concepts, task={"csv": str(folder / "log.csv")}, fit=settings)
    )


@pytest.mark.parametrize(
    ("drawn", "settings", "expected"),
    [
        ((0.1, "L-"), {}, (0.9, -0.3)),
        (("?", "?"), {}, (0.9, -0.3)),
        ((0.1, 0.5), {}, (0.9, 0)),  # the experts' sign stands against the log
        ((0.1, 0), {}, (0.9, 0)),
        ((0.1, -0.1), {"keep": [["b", "c"]]}, (0.9, -0.1)),
        ((0.1, -0.1), {"max_weight": 0.5}, (0.5, -0.3)),
    ],
)
def test_signs_and_zeros_are_kept(tmp_path, drawn, settings, expected):
    logged(tmp_path, (0.9, -0.3))
    spec, result = fitted(tmp_path, drawn, **settings)
    assert spec.graph.weights == pytest.approx(
        expected, abs=0.002 if expected == (0.9, -0.3) else 0.08
    )
    assert spec.graph.weights[1] == expected[1] or expected[1] == -0.3
    assert result["score"] > max(result["score_before"], result["score_of_last_value"])


def test_the_held_out_rows_are_held_out(tmp_path):
    found = []
    for late in (0, 3):
        logged(tmp_path, (0.9, -0.3), late)
        found.append(fitted(tmp_path, (0.1, -0.1)))
    (spec, sound), (same, shifted) = found
    assert spec.graph == same.graph
    assert sound["score"] > 0.999 > 0.7 > shifted["score"]


def test_a_log_of_steady_states_takes_several_ticks_a_row(tmp_path):
    a = np.random.default_rng(0).uniform(-1, 1, 80)
    rows = (f"{x},{np.tanh(-1.5 * np.tanh(x))}" for x in a)
    (tmp_path / "log.csv").write_text("\n".join(["a,c", *rows]))
    keys = {"edges": [["a", "b", 1], ["b", "c", -0.5]], "activation": "tanh"}
    task = {"csv": str(tmp_path / "log.csv")}
    scores = [fit(map_spec(keys | {"ticks": n}, task=task))[1]["score"] for n in (1, 3)]
    assert scores[0] < 0.1 < 0.999 < scores[1]


def test_a_fit_that_does_harm_fails(tmp_path):
    logged(tmp_path, (0.9, -0.3), late=5)
    keys = {"edges": [["a", "c", 0.9], ["b", "c", -0.3]], "activation": "tanh"}
    concepts = [{"name": "c", "column": "tag 7", "range": [40, 60], "bias": 0.5}]
    _, result = fit(map_spec(keys, concepts=concepts, task={"csv": str(tmp_path / "log.csv")}))
    assert "the fitted map is worse than it was" in result["error"]


def test_the_alarm_fires_when_the_plant_changes_and_fit_ends_it(cli):
    assert (
        cli("fit", PLANT, "--set", "task.options.change_at=9999", "--json").json["first_alarm"]
        is None
    )
    result = cli("fit", PLANT, "--json").json
    assert (result["first_alarm"], result["alarms_before"], result["alarms"]) == (1001, 250, 0)
    for concept in result["concepts"]:
        assert concept["largest_residual"] < concept["tolerance"]
    assert all(edge["weight"] * edge["before"] >= 0 for edge in result["edges"])

    trained = cli("train", result["spec"], "--json").json
    assert (trained["score"], trained["counters"]["alarms"]) == (result["score"], 0)
    assert read_map(result["table"]).edges == map_of(cognimat.load(result["spec"])).edges
    with cognimat.open(PLANT, checkpoint=result["checkpoint"]) as agent:
        assert agent.state_sha256() == result["state_sha256"]
    edited = cli("scenario", result["spec"], "--set", 'map.edges=[["a", "b", 1]]')
    assert "graph: holds the map that other keys of [map] gave" in edited.err


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("map.activation=step", "map.activation: has no slope to follow"),
        ("task.options.change_at=1990", "fit.since: the log has only 9 rows from the alarm on"),
        ("task.options.dyas=1", "did you mean 'days'"),
        ('fit.keep=[["Cost", "Output"]]', "fit.keep[0]: is no edge of the map"),
    ],
)
def test_a_fit_that_cannot_be_is_refused(cli, setting, message):
    answer = cli("fit", PLANT, "--set", setting)
    assert (answer.status, message in answer.err) == (2, True), answer.err


def test_only_a_map_is_fitted(cli):
    assert "kind: this kind is not fitted" in cli("fit", write()).err


@pytest.mark.verilator
def test_the_main_job(cli):
    spec = write(PLANT.read_text().replace("Equipment", "<b>$x^$\\u0001"))
    answer = cli("run", spec, "--seeds", 2, "--workers", 1, "--json")
    assert answer.status == 0, answer.err
    first, train, verify, compare, build, report = answer.json.values()
    assert (first["alarms"], train["counters"]["alarms"], train["score"]) == (0, 0, first["score"])
    assert (verify["mismatches"], verify["netlist"]["mismatches"]) == (0, 0)
    assert (compare["verdict"], compare["fixed_score"] > 0.99) == ("equivalent", True)
    assert build["netlist_sha256"] == verify["netlist"]["netlist_sha256"]
    assert Path(build["bitstream"]).stat().st_size > 100_000
    page = Path(report).read_text()
    assert "first fired at row 1,001" in page
    assert "<b>$x" not in page
    for name in ("map", "centrality", "scenario-1", "scenario-2", "residuals"):
        drawing = ElementTree.parse(Path(report).with_name("report-figures") / f"{name}.svg")
        assert "Cost" in "".join(drawing.getroot().itertext())


@pytest.mark.parametrize("fixed", [True, False])
def test_a_measurement_out_of_range_is_scored_as_it_was_logged(tmp_path, fixed):
    logged(tmp_path, (0.9, -0.3))  # from 40 to 60, which the map's c never nears
    concepts = [{"name": "c", "column": "tag 7", "range": [0, 1], "held": False}]
    task = {"csv": str(tmp_path / "log.csv")}
    spec = cognimat.resolve(map_spec({"edges": [["a", "c", 0]]}, concepts=concepts, task=task))
    late = np.genfromtxt(
        (tmp_path / "log.csv").read_text().replace(",", ".").split("\n"), delimiter=";"
    )[151:, 2]
    expected = 1 - np.nanmean((0.5 - late) ** 2) / np.nanvar(late)
    assert find_kind(spec.kind).score(spec, {}, fixed=fixed) == pytest.approx(expected, rel=1e-4)


def test_a_concept_with_a_tolerance_needs_its_column(tmp_path):
    logged(tmp_path, (0.9, -0.3))
    keys, task = {"edges": [["a", "b", 1], ["b", "c", 1]]}, {"csv": str(tmp_path / "log.csv")}
    concept = {"name": "c", "tolerance": 0.1}
    with pytest.raises(cognimat.InputError, match="has no column for 'c'"):
        cognimat.resolve(map_spec(keys, concepts=[concept], task=task))
    with cognimat.open(
        map_spec(keys, concepts=[concept | {"measured": False}], task=task)
    ) as agent:
        assert agent.measured == ["a", "b"]


def lake(folder, heading, **fish):
    (folder / "log.csv").write_text(f"day,Algae,{heading}\n" + "1,0.2,0.3\n2,0.4,0.1\n" * 10)
    keys = {"edges": [["Algae", "Fish stock 1", 1]]}
    concepts = [{"name": "Fish stock 1", **fish}]
    spec = map_spec(keys, concepts=concepts, task={"csv": str(folder / "log.csv")})
    return MapDesign(cognimat.resolve(spec)).roster.measured


@pytest.mark.parametrize(
    "heading", ["Fish stok 1", "Fihs stock 1", "Fish stack 1", "fish_stock_1", "Fish stock 1 (t)"]
)
def test_a_misspelt_heading_is_refused(tmp_path, caplog, heading):
    with pytest.raises(cognimat.InputError, match="and none for the concept 'Fish stock 1'"):
        lake(tmp_path, heading)
    assert lake(tmp_path, heading, column=heading) == [0, 1]
    assert lake(tmp_path, heading, measured=False) == [0]
    assert not caplog.text


@pytest.mark.parametrize("heading", ["Fish stock 2", "Catch"])
def test_a_concept_with_no_column_is_named(tmp_path, caplog, heading):
    assert lake(tmp_path, heading) == [0]
    assert f"'Fish stock 1'. The log's other columns are: 'day', '{heading}'." in caplog.text


@pytest.mark.slow
def test_a_large_fitted_map_opens_again(cli):
    pairs = np.ndindex(210, 200)
    rows = "".join(f"c{a},c{b + 10},{np.sin(a + b / 7) / 300}\n" for a, b in pairs)
    write(f"source,target,weight\n{rows}", "map.csv")
    write("c0,c10\n" + "0.2,0.3\n0.4,0.6\n0.9,0.1\n" * 8, "log.csv")
    text = 'kind = "cognitive-map"\nmap.file = "map.csv"\ntask.csv = "log.csv"\nfit.iterations = 1'
    result = cli("fit", write(text), "--set", "fit.stiffness=1", "--json").json
    assert Path(result["spec"]).stat().st_size > 1 << 20
    weights = cognimat.resolve(cognimat.load(result["spec"])).graph.weights
    assert weights == [edge["weight"] for edge in result["edges"]]


def test_short_words_that_differ_by_a_letter_are_different_words(caplog):
    check_headings(["Date", "Pump A"], ["Rate", "Pump B"])
    assert "Not measured" in caplog.text
