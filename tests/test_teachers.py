"""The teacher loop: its plans, each sort of teacher, tables of rules, and what can go wrong."""

import json
import os
import signal
import sys
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pytest
from scipy.optimize import minimize
from support import ROOT, write

import cognimat
from cognimat.checkpoint import Checkpoint
from cognimat.kinds import find_kind
from cognimat.situational import scoring
from cognimat.situational.figures import uniform_grid
from cognimat.tasks.predictive import PROCESSES, optimiser

EXAMPLE, KIND = ROOT / "examples" / "situational.toml", find_kind("situational")
SAVED = Path("build/tiny/checkpoint.safetensors")
FUNCTION = """
kind = "situational"
rules = { capacity = 30, receptors = 8 }
[task]
teacher = "expert:decide"
inputs = { columns = ["speed", "load"], low = 0, high = 1 }
decisions = { columns = ["gain"], low = 0, high = 1 }
"""
TABLE = """
kind = "situational"
task = { csv = "table.csv", inputs.columns = ["speed", "load"], decisions.columns = "gain" }
"""
ROWS = "speed,load,gain\n0,0,1\n0,1,2\n10,0,3\n10,1,5\n"


@pytest.fixture
def expert(cli, monkeypatch):
    """The module beside the spec. From its 40th question on, it returns ``expert.fault(x)``."""
    write(FUNCTION)
    write(
        "asked, fault = 0, None\n"
        "def decide(x):\n"
        "    global asked\n"
        "    asked += 1\n"
        "    return fault(x) if fault and asked >= 40 else x[0] ** 4 * (1 + x[1]) / 2\n",
        "expert.py",
    )
    cognimat.open("tiny.toml").learn(0)
    yield sys.modules["expert"]
    del sys.modules["expert"]


def train(cli, *arguments, spec="tiny.toml"):
    answer = cli("train", spec, "--json", *arguments)
    assert answer.status == 0, answer.err
    return answer.json


def test_the_optimiser_finds_what_scipy_does():
    process = PROCESSES["boost"]
    goal, weight, floor, ceiling, penalty = np.array(process.costs)

    def cost(controls, state):
        point, total = np.append(state, 0.0), 0.0
        for point[2] in controls:
            process.move(point.copy(), None, point)
            total += (
                weight @ (point - goal) ** 2 + penalty @ (point - point.clip(floor, ceiling)) ** 2
            )
        return total

    for state in ([7.5, 20.0], [4.0, 23.9], [1.0, 25.0], [0.5, 27.0]):
        best = minimize(cost, np.full(8, 0.5), (state,), "SLSQP", bounds=[(0, 0.9)] * 8, tol=1e-12)
        assert optimiser(process, 8)(state) == pytest.approx(best.x[0], abs=0.002)


def test_the_example_costs_within_5_per_cent_of_its_teacher_and_beats_a_uniform_grid():
    agent = cognimat.open(EXAMPLE)
    agent.learn()
    spec, state = agent.spec, agent.cog.read()
    ours, teachers = -KIND.score(spec, state, fixed=True), scoring.optimised(spec)[0].mean()
    assert 0.95 * teachers < ours < 1.05 * teachers
    assert ours < -scoring.score(spec, uniform_grid(spec, 256)) < -KIND.baseline(spec) / 2
    plates = {plate.name: plate for plate in KIND.figures(spec, state)}
    assert plates.keys() == {"surface", "rules", "errors", "episodes"}
    assert len(plates["rules"].rows) == 1 + state["rule.count"]
    errors = [error for plan, _, error in plates["errors"].rows if plan == "as taught"]
    assert errors[-1] == scoring.error(spec, agent.cog) < errors[0] / 5


def test_every_plan_learns_and_refining_learns_best(cli, expert):
    plans = {plan: f"task.plan={plan}" for plan in ("refine", "grid", "random")}
    errors = {
        name: -train(cli, "--set", key, "--set", "rules.tolerance=0.002")["score"]
        for name, key in plans.items()
    }
    assert errors["refine"] < errors["grid"] / 2 < 0.02
    assert errors["random"] < 0.2


def test_refining_finds_a_bend_that_its_middles_miss():
    task = {"inputs": {"low": 0, "high": 1}, "decisions": {"low": -1, "high": 1}, "plan": "refine"}
    agent, x = (
        cognimat.open(cognimat.load({"kind": "situational", "task": task})),
        np.linspace(0, 1),
    )
    agent.learn(teacher=lambda x: np.sin(4 * np.pi * x))
    answers = agent.run({"observation": x})["decision"].ravel()
    assert answers == pytest.approx(np.sin(4 * np.pi * x), abs=0.03)
    agent.learn(300, lambda x: 0.5)  # and it follows a teacher that changes its mind
    assert agent.run({"observation": x})["decision"] == pytest.approx(0.5)


def test_where_the_teacher_has_no_decision_the_cog_says_so(expert):
    agent = cognimat.open("tiny.toml")
    agent.learn(teacher=lambda x: x[0] if x.sum() < 1.1 else None)
    assert [agent.step([x, x]).miss for x in (0.3, 1.0)] == [False, True]


@pytest.mark.verilator
def test_the_rtl_learns_what_the_model_does_and_resumes_it(cli, expert):
    unbroken = train(cli)
    train(cli, "--steps", 37)
    resumed = train(cli, "--resume", SAVED, "--backend", "rtl")
    assert resumed["state_sha256"] == unbroken["state_sha256"]


def test_ctrl_c_keeps_the_rules_and_resuming_finishes_the_course(cli, expert):
    unbroken = train(cli)

    def interrupt(x):
        expert.fault = None
        os.kill(os.getpid(), signal.SIGINT)
        return expert.decide(x)

    expert.asked, expert.fault = 0, interrupt
    answer, saved = cli("train", "tiny.toml"), Checkpoint.load(SAVED)
    assert (answer.status, "--resume" in answer.err) == (130, True)
    assert saved.state["rule.count"] > 9
    assert saved.steps < unbroken["steps"]
    assert train(cli, "--resume", SAVED)["state_sha256"] == unbroken["state_sha256"]


def test_a_lesson_that_is_cut_short_keeps_the_rules_before_it(cli, expert):
    """A second Ctrl-C does this to a teacher that hangs."""
    expert.fault = lambda _: signal.default_int_handler(signal.SIGINT, None)
    assert cli("train", "tiny.toml").status == 130
    assert Checkpoint.load(SAVED).state["rule.count"] > 9


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda _: 1 / 0, "raised ZeroDivisionError('division by zero') (test_teachers.py, line"),
        (lambda _: sys.exit(0), "raised SystemExit(0)"),
        (lambda _: float("nan"), "returned nan: give a finite value for each of: gain"),
        (lambda _: [1, 2], "returned [1, 2]: give a finite value"),
        (lambda _: 7, "returned 7: 7 is outside what the cog can hold, -0.5 to 1.5"),
    ],
)
def test_a_teacher_that_fails_loses_no_rule(cli, expert, fault, message):
    expert.fault = fault
    answer = cli("train", "tiny.toml")
    assert answer.status == 2
    assert "tiny.toml: task.teacher: at speed = " in answer.err
    assert message in answer.err
    kept = cognimat.open("tiny.toml", checkpoint=SAVED).rules()
    assert len(kept) > 9
    expert.fault = None
    assert train(cli, "--resume", SAVED)["score"] > -0.01
    assert cognimat.open("tiny.toml", checkpoint=SAVED).rules()[: len(kept)] == kept


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("exprt:decide", "exprt cannot be imported"),
        ("expert:asked", "expert has no function 'asked'"),
        ("math:fsum", "math is a library"),
        ("numpy:mean", "numpy is a library"),
    ],
)
def test_a_teacher_must_be_a_function_of_the_users_own(cli, expert, name, message):
    answer = cli("train", "tiny.toml", "--set", f"task.teacher={name}")
    assert (answer.status, f"task.teacher: {message}" in answer.err) == (2, True), answer.err


def test_another_cog_teaches(cli, expert):
    teacher = train(cli, "--out", "teacher")
    write('kind = "situational"\ntask.checkpoint = "teacher/checkpoint.safetensors"')
    assert train(cli)["score"] > -0.01
    Path(teacher["checkpoint"]).unlink()
    answer = cognimat.open("tiny.toml", checkpoint=SAVED).step({"load": 1, "speed": 0.9})
    assert answer.decision == pytest.approx(0.9**4, abs=0.03)


def test_a_table_is_stored_whole_and_its_form_follows_its_shape(cli):
    write(TABLE)
    for more, form in (("", "neural"), ("3,0.2,4\n7,0.9,1\n", "bracket")):
        write(ROWS + more, "table.csv")
        assert train(cli)["score"] == pytest.approx(0, abs=1e-4)
        assert Checkpoint.load(SAVED).spec.rules.form == form


def test_a_long_table_is_thinned_out(cli):
    x = np.random.default_rng(0).random((2000, 2))
    write("speed,load,gain\n" + "".join(f"{a},{b},{a * b}\n" for a, b in x), "table.csv")
    result = train(cli, "--set", "rules.capacity=64", spec=write(TABLE))
    assert result["score"] > -0.04
    assert result["advice"][0].startswith("The memory was full")


def test_duplicate_rows_merge_and_contradictions_are_named(cli):
    write(ROWS + "10.0,0,3\n", "table.csv")
    answer = cli("train", write(TABLE), "--json")
    assert (answer.json["duplicates"], answer.json["counters"]["lessons.added"]) == (1, 4)
    assert "1 row(s) of the table repeat an earlier one" in answer.err

    write(ROWS + "0,1,4\n", "table.csv")
    before, answer = SAVED.read_bytes(), cli("train", "tiny.toml", "--resume", SAVED)
    assert (answer.status, SAVED.read_bytes()) == (2, before)
    assert "table.csv: lines 3 and 6: the same situation has gain = 2 and 4" in answer.err
    for policy, gain in (("first", 2), ("last", 4), ("mean", 3)):
        assert train(cli, "--set", f"task.conflicts={policy}")["contradictions"] == 1
        spec = cognimat.load("tiny.toml", {"task.conflicts": policy})
        assert cognimat.open(spec, checkpoint=SAVED).rules()[1]["gain"] == gain


def test_rows_that_the_format_would_merge_fail_the_check(cli):
    write(ROWS + "0.00001,1,4\n", "table.csv")
    answer = cli("train", write(TABLE))
    assert (answer.status, "numbers.situation cannot tell" in answer.err) == (1, True)
    assert train(cli, "--set", "numbers.situation=Q2.22")["counters"]["lessons.added"] == 5


def test_words_and_truths_go_in_and_come_out(cli):
    write("Speed;Load;Gain\nMax;Yes;=hard\nmin;no;soft\n", "table.csv")
    types = {"task.inputs.types": [["min", "mid", "max"], "boolean"]}
    agent = cognimat.open(
        cognimat.load(write(TABLE), types | {"task.decisions.types": [["soft", "=hard"]]})
    )
    agent.learn()
    agent.save_rules("rules.csv")
    assert Path("rules.csv").read_text().split() == [
        "rule,speed,load,gain",
        "0,max,1,'=hard",
        "1,min,0,soft",
    ]
    agent.load_rules("rules.csv")
    assert agent.step(["max", True]) == (1, False, False, (0,))


def test_exported_rules_can_be_edited_and_loaded_again(cli, expert):
    train(cli)
    assert cli("export", "tiny.toml", "--checkpoint", SAVED, "--steps", 10).status == 0
    table, points = (
        Path("build/tiny/export/cognimat_tiny_rules.csv"),
        {"observation": np.random.default_rng(0).random((99, 2))},
    )
    trained, loaded = cognimat.open("tiny.toml", checkpoint=SAVED), cognimat.open("tiny.toml")
    loaded.load_rules(table)
    assert loaded.rules() == trained.rules()
    assert (loaded.run(points)["decision"] == trained.run(points)["decision"]).all()

    write(table.read_text().replace("0,0.0,0.0,0.0", "0,0,0,0.75"), "edited.csv")
    loaded.load_rules("edited.csv")
    assert loaded.step([0, 0]).decision == 0.75
    write("speed,load,gain\n" + "".join(f"{n / 50},0,0\n" for n in range(9)), "long.csv")
    with pytest.raises(cognimat.InputError, match="its 9 situations do not all fit"):
        loaded.load_rules("long.csv")
    assert len(loaded.rules()) == len(trained.rules())


@pytest.mark.parametrize(
    ("rows", "setting", "message"),
    [
        ("1,,2\n", "seed=1", "table.csv: line 6, column load: '' is a gap"),
        ("1,high,2\n", "seed=1", "line 6, column load: 'high' is not a number"),
        ("1,0.5,2\n", "task.inputs.types=ordinal", "line 6, column load: '0.5' is no whole number"),
        ("", "task.inputs.high=1", "line 4, column speed: 10 is outside what the cog can hold"),
        (
            "",
            "task.inputs.low=[1,2,3]",
            "task.inputs.low: give one entry, or one for each of the 2",
        ),
        ("", "task.inputs.types=complex", 'task.inputs.types[0]: give "real", "ordinal"'),
        ("", "task.decisions=[Load]", "task: two columns have the same name"),
        ("", "task.plan=grid", "task.plan: has no meaning for a table"),
        ("", "task.plant=boots", "did you mean 'boost'?"),
        ("", "task.teacher=a:b", "give only one of `csv`, `teacher` and `checkpoint`"),
        ("", "rules.threshold=1", "rules.threshold: no rule can pass it"),
        ("", "rules.known=[[5,1],[]]", "rules.known[0]: has receptors that touch or are out of"),
        ("", "numbers.decision=Q1.15", "numbers.decision: must hold ±1"),
        ("", "numbers.certainty=UQ1.40", "need an intermediate result of over 62 bits"),
    ],
)
def test_a_malformed_table_or_spec_is_refused(cli, rows, setting, message):
    write(ROWS + rows, "table.csv")
    answer = cli("train", write(TABLE), "--set", setting)
    assert (answer.status, message in answer.err) == (2, True), answer.err
    assert not SAVED.exists()


def test_the_starter_runs_as_written(cli):
    result = train(cli, spec=write(KIND.starter))
    assert result["score"] > 1.05 * result["optimiser_score"]


def test_a_stored_checkpoint_answers_as_it_did_and_resumes(cli):
    """The file is 60 steps of its spec, and must give the same in any release."""
    stored = ROOT / "tests" / "stored" / "situational-1.safetensors"
    spec = stored.with_suffix(".toml")
    train(cli, "--resume", stored, "--steps", 40, "--out", "out", spec=spec)
    for checkpoint in (stored, "out/checkpoint.safetensors"):
        answer = cognimat.open(spec, checkpoint=checkpoint).step([5, 23])
        assert answer == (pytest.approx(0.75028381), False, False, (13,))


def test_a_library_is_refused_before_any_of_it_runs(cli, monkeypatch):
    library = Path("library").resolve()
    library.mkdir()
    write("open('ran', 'w').close()", "library/installed.py")
    monkeypatch.syspath_prepend(library)
    monkeypatch.setattr("site.getusersitepackages", lambda: str(library))
    for name in ("installed:decide", "installed.part:decide", "cognimat.api:load"):
        answer = cli("train", write(FUNCTION), "--set", f"task.teacher={name}")
        assert not Path("ran").exists()
        assert (answer.status, "is a library" in answer.err) == (2, True), answer.err


def test_an_editable_install_is_a_library_to_every_spec_outside_it(cli, monkeypatch):
    project, listed = Path("a project").resolve(), Path("site/editable-1.dist-info").resolve()
    for folder in (project / "src", listed):
        folder.mkdir(parents=True)
        monkeypatch.syspath_prepend(folder.parent if folder is listed else folder)
    write("open('ran', 'w').close()\ndef decide(x): return 0.5", project / "src/editable.py")
    origin = {"url": project.as_uri(), "dir_info": {"editable": True}}
    write(json.dumps(origin), listed / "direct_url.json")
    options = ("--set", "task.teacher=editable:decide", "--steps", 5)
    assert "is a library" in cli("train", write(FUNCTION), *options).err
    assert not Path("ran").exists()
    assert cli("train", write(FUNCTION, project / "own.toml"), *options).status == 0


def test_each_spec_gets_the_module_beside_it(expert):
    Path("other").mkdir()
    write("def decide(x): return 0.25", "other/expert.py")
    agent = cognimat.open(write(FUNCTION, "other/tiny.toml"))
    agent.learn(9)
    assert agent.step([1, 1]).decision == 0.25


def test_the_teacher_is_never_asked_outside_the_ranges():
    task = {"inputs": {"low": [0.1, 0.3], "high": [0.7, 0.9]}, "decisions": {"low": 0, "high": 1}}
    agent = cognimat.open(cognimat.load({"kind": "situational", "task": task | {"plan": "grid"}}))
    asked = []
    agent.learn(256, asked.append)
    assert (np.min(asked, 0).tolist(), np.max(asked, 0).tolist()) == ([0.1, 0.3], [0.7, 0.9])


def test_learning_in_short_spells_gives_the_same_rules(expert):
    whole, parts = cognimat.open("tiny.toml"), cognimat.open("tiny.toml")
    whole.learn(150)
    for _ in range(30):
        parts.learn(5)
    assert parts.rules() == whole.rules()


@pytest.mark.parametrize("steps", [abs, 1e3, -1])
def test_learn_takes_a_count_first(expert, steps):
    with pytest.raises(cognimat.InputError, match="steps: give a whole number"):
        cognimat.open("tiny.toml").learn(steps)


def test_a_table_that_was_begun_in_python_is_finished_by_resuming(cli):
    write(ROWS, "table.csv")
    agent = cognimat.open(write(TABLE))
    agent.learn(2)
    agent.save("half.safetensors")
    assert train(cli, "--resume", "half.safetensors")["counters"]["lessons.added"] == 4


def test_columns_in_another_order_than_the_plants_or_the_teachers_are_refused(cli, expert):
    cognimat.open("tiny.toml").save("cog.safetensors")
    for task in (
        {"plant": "boost", "inputs": ["Voltage", "current"]},
        {"checkpoint": "cog.safetensors", "inputs": ["load", "speed"]},
    ):
        with pytest.raises(cognimat.InputError, match="list them in that order"):
            cognimat.resolve(cognimat.load({"kind": "situational", "task": task}))


def test_a_word_is_read_as_in_a_table_and_only_in_its_own_column():
    inputs = {"types": [["slow", "fast"], "boolean"]}
    task = {"inputs": inputs, "decisions": {"low": 0, "high": 8}}
    agent = cognimat.open(cognimat.load({"kind": "situational", "task": task}))
    with pytest.raises(cognimat.InputError):
        agent.step(["fast", "n"])
    agent.teach(MappingProxyType({"x1": "no", "x0": "Fast"}), 2)
    assert agent.rules() == [{"rule": 0, "x0": "fast", "x1": 0, "y0": 2}]


def test_a_heading_that_the_export_guards_loads_again(cli):
    task = {
        "inputs": {"columns": "+12V", "low": 0, "high": 16},
        "decisions": {"types": "boolean"},
    }
    agent = cognimat.open(cognimat.load({"kind": "situational", "task": task}))
    agent.teach(4, True)
    agent.save_rules("rules.csv")
    assert "'+12V" in Path("rules.csv").read_text()
    agent.load_rules("rules.csv")
    assert agent.rules() == [{"rule": 0, "+12V": 4, "y0": 1}]


def test_decisions_with_no_word_to_teach_them_are_refused():
    ranges = {"inputs": {"columns": ["x"]}, "decisions": {"columns": ["y"]}}
    task = {name: keys | {"low": 0, "high": 1} for name, keys in ranges.items()}
    with cognimat.open(cognimat.load({"kind": "situational", "task": task})) as agent:
        with pytest.raises(cognimat.InputError, match="teach: is missing"):
            agent.run({"observation": [0.5], "taught": [1.0]})
