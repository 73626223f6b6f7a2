"""The cognitive map as a cog: its equations, its RTL, its checkpoints and bad specs."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from maps import FUSIONS, PLANT, RULES, map_spec, measurements, random_map
from scipy.special import expit
from support import ROOT, write

import cognimat
from cognimat.backends import cog_of
from cognimat.flows.verify import verify

SAVED = Path("build/tiny/checkpoint.safetensors")


def written_out(keys, rows):
    """The equations of the manual, for `FUSIONS`. Yields s and the residuals of each tick."""
    w, rule, limit = np.array(keys["matrix"]), keys["rule"], keys.get("limit", 1)
    classical, steepness = rule not in ("published", "pulse"), keys.get("steepness")
    f = np.tanh if rule in ("kosko", "published") else expit
    bias, measured = np.eye(7)[2] / 4, [0, 2, 3, 4, 5]
    k1, k2 = np.array([0, 1, 0, 0.75, 1, 0.5, 1]), np.array([1, 0, 0, 0.125, 0, 0.5, 0])
    s, c, out = np.array(keys["initial"]), np.zeros(7), np.zeros(7)
    for tick, row in enumerate(rows):
        m = np.full(7, np.nan)
        m[measured] = row
        resting = (np.arange(7) < 2 - (keys.get("drivers") == "update")) | (tick == 0)
        x = 2 * s - 1 if rule == "rescaled" else s
        if classical:
            c = np.where(resting, s, f(steepness * (x @ w + x * (rule != "kosko") + bias)))
        else:
            c = np.where(resting, 0, keys["a"] * c + out @ w + bias).clip(-limit, limit)
        fused = np.where(np.arange(7) == 2, np.maximum(c, m), k1 * c + k2 * m)
        t = np.where(np.isnan(m), c, fused)
        unmoved = (resting & np.isnan(m)) | (tick == 0)
        s = t if classical else (np.where(unmoved, 1, keys["b"]) * s + t).clip(-limit, limit)
        out = f(steepness * s) if rule == "published" else t
        yield s, np.nan_to_num((c - m) * ~resting)[measured[1:]]


@pytest.mark.parametrize("rule", RULES)
def test_the_float_model_is_the_written_one_and_fixed_stays_near(rule):
    keys = random_map() | {"rule": rule, "steepness": 1.0, "tolerance": 0.25} | RULES[rule]
    if rule == "pulse":
        del keys["steepness"]
    values, residuals = map(np.array, zip(*written_out(keys, measurements()), strict=True))
    for backend, tolerance in (("fixed", 0.003), ("float", 1e-12)):
        with cognimat.open(map_spec(keys, concepts=FUSIONS), backend) as agent:
            results = agent.run({"measurement": measurements()})
        assert results["value"] == pytest.approx(values, abs=tolerance)
        assert results["residual"] == pytest.approx(residuals, abs=tolerance)
    span = 1 if rule in ("modified-kosko", "rescaled") else 2
    alarms = (np.abs(residuals) >= 0.25 * span).any(axis=1)
    assert 0 < alarms.sum() < len(alarms)
    assert results["alarm"].tolist() == alarms.tolist()


def test_the_published_rule_sums_twice_and_saturates():
    spec = map_spec(
        {"edges": [["a", "b", 0.5]], "rule": "published", "activation": "ramp", "initial": [0.5, 0]}
    )
    with cognimat.open(spec) as agent:
        ticks = [agent.reset(), *(agent.step() for _ in range(8))]
        assert [tick.values["b"] for tick in ticks] == [0, 0.25, 0.75, 1.5, 2.5, 3.75, 5.25, 7, 7]
        assert agent.state()["saturations.value"] == 1


def test_the_agent_speaks_in_names_units_and_words():
    with cognimat.open(PLANT) as agent:
        agent.reset({"demand": 420, "Fuel price": "very high"})
        sound = agent.step({"Cost": "usual", "Output": 380})
        assert sound.values["Cost"] == pytest.approx(55, abs=0.01)
        assert (sound.residuals["Cost"], sound.alarm) == (pytest.approx(5.7, abs=0.1), True)
        assert not agent.step().alarm
        agent.tune({"graph.weights": [0.0] * 11})
        assert agent.step().values["Output"] == 380
        with pytest.raises(cognimat.InputError, match="Equipment: is not measured"):
            agent.step({"Equipment": 50})


CIRCUITS = {
    "rescaled": (RULES["rescaled"], {"hardware.lanes": 3}),
    "published": (RULES["published"] | {"activation": "sign"}, {"numbers.rounding": "floor"}),
    "pulse": (RULES["pulse"], {"numbers.value": "Q3.5", "numbers.weight": "Q8.28", "concepts": []}),
}


@pytest.mark.verilator
@pytest.mark.parametrize("rule", CIRCUITS)
def test_a_map_is_bit_exact(rule, tmp_path):
    keys, more = CIRCUITS[rule]
    spec = map_spec(random_map() | {"rule": rule} | keys, concepts=FUSIONS).changed(more)
    result = verify(spec := cognimat.resolve(spec), tmp_path, steps=20_000)
    assert (result.get("error"), result["steps"], result["resets"]) == (None, 20_000, 2)
    assert result["cycles_per_step"] == cog_of(spec).interval


@pytest.mark.parametrize("rule", RULES)
def test_a_tick_keeps_to_its_bound(rule):
    spec = map_spec(
        random_map(0, 40, 0.1) | {"rule": rule}, concepts=FUSIONS, hardware={"lanes": 5}
    )
    cog = cog_of(cognimat.resolve(spec))
    assert cog.interval <= cog.layout.state["synapse.weight"].size / 5 + 40 + 28


@pytest.mark.verilator
def test_a_run_resumes_on_another_back_end(cli):
    write(PLANT.read_text())
    unbroken = cli("train", "tiny.toml", "--json").json
    assert unbroken["counters"]["alarms"] > 990
    cli("train", "tiny.toml", "--steps", 1234, "--backend", "rtl")
    resumed = cli("train", "tiny.toml", "--resume", SAVED, "--set", "settle.steps=9", "--json").json
    assert (resumed["steps"], resumed["state_sha256"]) == (1999, unbroken["state_sha256"])


def test_a_checkpoint_needs_no_file_and_refuses_another_map(cli):
    write("source,target,weight\na,b,0.5\n", "m.csv")
    write('kind = "cognitive-map"\nmap.file = "m.csv"\n[[concepts]]\nname = "b"\nrange = [0, 8]')
    assert cli("train", "tiny.toml", "--json").json["score"] > 0.9999
    write("source,target,weight\na,b,-0.5\n", "m.csv")
    assert "graph.map_sha256: is " in cli("train", "tiny.toml", "--resume", SAVED).err
    Path("m.csv").unlink()
    with cognimat.open("tiny.toml", checkpoint=SAVED) as agent:
        assert agent.step().values["b"] == pytest.approx(8 * expit(0.25), abs=0.001)


def test_a_map_at_rest_still_shows_a_coarse_format(cli):
    spec = write(cli("new", "cognitive-map").out)
    usual, coarse = (
        cli("train", spec, "--json", "--set", f"numbers.value={form}").json["score"]
        for form in ("Q2.14", "Q2.2")
    )
    assert coarse < 0.9 < 0.999 < usual < 1


def test_the_stored_checkpoint_goes_on_as_it_did(cli):
    for file in (ROOT / "tests" / "stored").glob("cognitive-map.*"):
        shutil.copy(file, ".")
    with cognimat.open("cognitive-map.toml", checkpoint="cognitive-map.safetensors") as agent:
        assert f"# then: {agent.step([0.25, 12]).values}" in Path("cognitive-map.toml").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "map: has no edges"),
        ('file = "gone.mmp"', "gone.mmp: cannot be read"),
        ('edges = [["a", "b"]]', 'map.edges[0]: give ["source", "target", weight]'),
        ('edges = [["a", "b", "big"]]', "map.edges[0]: 'big' is no weight"),
        (
            'names = ["a"]\nedges = [["a", "b", 1]]',
            "map.edges[0]: 'b' is no concept; use one of: a",
        ),
        ('names = ["a"]\nmatrix = [[1, 2]]', "map.matrix: needs a row and a column for each of"),
        ('EDGE\n[[scenarios]]\nname = "s"\nclamp.Sun = 1', "scenarios[0]: 'Sun' is no concept"),
        ("EDGE\na = 0.5", "map.a: has no meaning under the kosko rule"),
        ("EDGE\ninitial = [1, 2]", "map.initial: give one value, or one for each of the 2"),
        ('EDGE\n[[concepts]]\nname = "Crap"', "concepts[0].name: 'Crap' is no concept; did you"),
        (
            'EDGE\n[[concepts]]\nname = "Crop"\nrange = [2, 1]',
            "concepts[0].range: give the numbers",
        ),
        (
            'EDGE\n[[concepts]]\nname = "Crop"\ninitial = 9',
            "initial of 'Crop': must be from -1 to 1",
        ),
        (
            'EDGE\n[[concepts]]\nname = "Crop"\nmeasured = true\nk1 = 1',
            "fusion of 'Crop': give `k1`",
        ),
        ('EDGE\n[numbers]\nweight = "Q2.2"', "from 'Rain' to 'Crop': 0.01 would become 0 in Q2.2"),
        ('EDGE\n[task]\ngym = "CartPole-v1"', "task.gym: has no meaning for a map"),
        ('EDGE\n[task]\nplant = "power-plant"', "task.plant: has no column with a concept's name"),
    ],
)
def test_a_malformed_map_is_refused(cli, text, message):
    text = text.replace("EDGE", 'edges = [["Rain", "Crop", 0.01]]')
    answer = cli("scenario", write(f'kind = "cognitive-map"\n[map]\n{text}'))
    assert (answer.status, message in answer.err) == (2, True), answer.err
    assert not Path("build").exists()


def test_measurements_with_names_are_matched_by_name():
    class Series(list):
        """Like pandas's: numbers in a row, with names, and no Mapping."""

        def items(self):
            return zip("ba", self, strict=True)

    concepts = [{"name": name, "measured": True} for name in "ab"]
    with cognimat.open(map_spec({"edges": [["a", "b", 1]]}, concepts=concepts)) as agent:
        assert agent.step(Series([0.25, 0.75])).values == {"a": 0.75, "b": 0.25}
        table = Series([[0.25, 0.5], [0.75, 1]])
        assert agent.run({"measurement": table})["value"].tolist() == [[0.75, 0.25], [1, 0.5]]
        assert agent.run({"measurement": {"B": [0.125]}})["value"].tolist() == [[1, 0.125]]
        with pytest.raises(cognimat.InputError, match="measurement: expected numbers"):
            agent.run({"measurement": [[1, 0], [1]]})
