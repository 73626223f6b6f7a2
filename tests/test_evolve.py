"""`cognimat evolve`: what it finds, what it counts, and what survives an interruption."""

from pathlib import Path
from statistics import median

import numpy as np
import pytest
from support import BOILER, CARTPOLE, DOUBLE_POLE, resolved, write

import cognimat
from cognimat.dynamic_net.genome import _NetGenome
from cognimat.kinds import find_kind
from cognimat.search import evolution
from cognimat.search.evolution import Evolution, genome_of
from cognimat.tasks.plants import PlantEnv

KIND = find_kind("dynamic-net")
SAME = ("score", "fitness", "evaluations", "rounds", "steps", "state_sha256", "curve")
RESTLESS = ("--set", "evolve.evaluations=900", "--set", "evolve.patience=2")


def same_of(answer):
    assert answer.status == 0, answer.err
    return [answer.json[key] for key in SAME]


@pytest.mark.verilator
def test_the_main_job_ships_the_evolved_net(cli):
    answer = cli("run", DOUBLE_POLE, "--seeds", 2, "--board", "icebreaker", "--json")
    assert answer.status == 0, answer.err
    stages = answer.json
    assert stages["evolve"]["score"] == stages["train"]["score"] == 100_000
    assert stages["verify"]["mismatches"] == 0
    assert Path(stages["build"]["bitstream"]).exists()
    assert "strained positive" in Path(stages["report"]).read_text()
    again = cli("build", stages["evolve"]["spec"], "--json").json
    assert Path(again["bitstream"]).read_bytes() == Path(stages["build"]["bitstream"]).read_bytes()


def test_the_double_pole_is_solved_from_zero_weights():
    runs = [Evolution(resolved(DOUBLE_POLE, {"seed": seed})).run() for seed in range(1, 21)]
    assert not KIND.layout(runs[0].spec).state["synapse.weight"].initial.any()
    assert {KIND.score(run.best, {}, fixed=True) for run in runs} == {100_000}
    assert median(run.evaluations for run in runs) <= 620


def test_the_evolved_spec_and_its_checkpoint_hold_the_same_net(cli):
    found = cli("evolve", BOILER, *RESTLESS, "--json").json
    for arguments in ([found["spec"]], [BOILER, "--resume", found["checkpoint"]]):
        assert cli("train", *arguments, "--json").json["score"] == found["score"]
    assert cli("train", *arguments, "--set", "net.neuron=plain").status == 2
    with cognimat.open(BOILER, checkpoint=found["checkpoint"]) as agent:
        assert agent.state_sha256() == found["state_sha256"]
        env, total = PlantEnv("boiler", drift=0.25), 0
        for episode in range(10):
            action = agent.reset(env.reset(seed=1_000_000 + episode)[0])
            for _ in range(3000):
                observation, reward, *_ = env.step(action)
                action, total = agent.step(observation), total + reward
    assert total / 30_000 == pytest.approx(found["score"])
    first = Path(found["spec"]).read_text()
    cli("evolve", BOILER, *RESTLESS, "--seed", 2)
    assert [file.read_text() for file in Path("build").rglob("earlier/*.toml")] == [first]


def test_every_episode_is_counted(monkeypatch):
    played, step = [], PlantEnv.reset
    monkeypatch.setattr("cognimat.tasks.episodes.Episodes._twin", lambda *_: None)
    keys = {"evolve.evaluations": 301, "evolve.patience": 1, "evolve.episodes": 2}
    spec = resolved(DOUBLE_POLE, keys)
    monkeypatch.setattr(PlantEnv, "reset", lambda env, **k: played.append(1) or step(env, **k))
    search = Evolution(spec).run()
    assert search.rounds > 2
    assert search.evaluations == len(played) == 300


def test_mutants_are_sound_and_reach_every_kind_of_change():
    spec, random, seen = resolved(BOILER), np.random.default_rng(1), set()
    for _ in range(40):
        with genome_of(spec, True) as genome:
            genes = random.normal(size=genome.size)
            (fitness,), _ = genome.evaluate(genes[None])
            parent = genome.express(genes)
        with genome_of(parent, True) as genome:
            assert genome.evaluate(np.zeros((1, genome.size)))[0] == [fitness]
            spec = genome.mutant(random)
        before, after = (KIND.layout(s).state["synapse.weight"].size for s in (parent, spec))
        seen.add("neuron" if spec.net.neurons > parent.net.neurons else np.sign(after - before))
    assert seen == {"neuron", -1, 0, 1}
    assert spec.net.neurons <= spec.evolve.max_neurons


def test_workers_change_no_result(cli, monkeypatch):
    alone = same_of(cli("evolve", BOILER, *RESTLESS, "--workers", 1, "--json"))
    monkeypatch.setattr(evolution, "WORTH_SHARING_SECONDS", 0)
    here, evaluate = [], _NetGenome.evaluate
    monkeypatch.setattr(_NetGenome, "evaluate", lambda g, x: here.extend(x) or evaluate(g, x))
    assert same_of(cli("evolve", BOILER, *RESTLESS, "--workers", 2, "--json")) == alone
    assert len(here) <= 8  # the workers had all the others


def test_an_interrupted_search_goes_on_where_it_stopped(cli, monkeypatch):
    calls, evaluate, options = [], _NetGenome.evaluate, (*RESTLESS, "--workers", 1, "--json")

    def counted(genome, genes):
        calls.append(len(genes))
        if len(calls) == stop:
            raise KeyboardInterrupt
        return evaluate(genome, genes)

    monkeypatch.setattr(_NetGenome, "evaluate", counted)
    stop = 0
    whole = same_of(cli("evolve", BOILER, *options, "--out", "unbroken"))
    generations, stop = len(calls), 2 * len(calls) - 5
    assert cli("evolve", BOILER, *options).status == 130
    assert cognimat.load("build/boiler/evolved.toml").net.weights
    cli("sweep", BOILER, *options, "--over", "evolve.evaluations=0")  # leaves its journal alone
    (journal,) = Path("build/boiler").glob("*.jsonl")
    journal.write_bytes(journal.read_bytes()[:-9])  # as a power cut would leave it
    assert same_of(cli("evolve", BOILER, *options)) == whole
    assert len(calls) == 2 * generations + 2
    assert not journal.exists()


def test_any_gymnasium_task_and_the_starter(cli):
    starter = write(cli("new", "dynamic-net").out, "mine.toml")
    assert cli("evolve", starter, "--json").json["score"] > 400
    search = "evolve = { episodes = 20, target = 3 }"
    spec = f'kind = "dynamic-net"\ntask.gym = "toys:Switches-v0"\n{search}'
    assert cli("evolve", write(spec), "--workers", 1, "--json").json["score"] > 2.5


def test_a_logged_series_is_predicted_from_memory(cli):
    drive = np.random.default_rng(1).normal(size=600)
    level = 50 + np.convolve(drive, 0.8 ** np.arange(40))[:600]
    rows = (f"{d:.4f};{y:.4f}".replace(".", ",") for d, y in zip(drive, level, strict=True))
    write("\n".join(["Drive;Level", *rows]), "log.csv")
    task = 'task = { csv = "log.csv", inputs = "drive", target = "level", ahead = 0 }'
    spec = write(f'kind = "dynamic-net"\n{task}\nevolve.evaluations = 4000')
    found = cli("evolve", spec, "--json").json
    assert found["score"] > 0.95
    assert cli("train", found["spec"], "--json").json["score"] == found["score"]
    verdict = cli("compare", found["spec"], "--workers", 1, "--json").json
    assert (verdict["verdict"], verdict["one_trial"]) == ("equivalent", True)
    assert verdict["margin"] > 0.04

    answer = cognimat.open(found["spec"]).reset([1.0])
    write("\n".join(["drive;level", *(f"{n};{n}" for n in range(99))]), "log.csv")
    assert cognimat.open(found["spec"]).reset([1.0]) == answer  # its scales are its own


def test_a_series_cannot_be_seen_ahead(cli):
    noise = np.random.default_rng(1).normal(size=400)
    write("\n".join(["x", *map(str, noise)]), "log.csv")
    spec = write('kind = "dynamic-net"\ntask = { csv = "log.csv", inputs = "x", target = "x" }')
    assert cli("evolve", spec, "--set", "evolve.evaluations=500", "--json").json["score"] < 0.1


def test_a_kind_with_nothing_to_evolve(cli):
    answer = cli("evolve", CARTPOLE)
    assert (answer.status, "learns by `train`" in answer.err) == (2, True)
