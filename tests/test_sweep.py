"""`cognimat sweep`, and the executor under it: local workers, a Dask cluster, and interruptions."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import Mock

import pytest
from support import MOUNTAINCAR, ROOT, write

from cognimat.report.tables import csv_of
from cognimat.search import executor
from cognimat.spec.reader import parse_grid

GRID = ("--over", "critic.alpha=0.004,0.03", "--over", "numbers.weight=Q6.10,Q6.4,Q6.2")
SWEEP = ("sweep", MOUNTAINCAR, *GRID, "--seeds", 8, "--set", "score.episodes=10", "--json")


def until(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def journalled():
    return sum(len(file.read_bytes().split(b"\n")) - 1 for file in Path("build").rglob("*.jsonl"))


@pytest.fixture
def start():
    """Starts a Python module in a process group of its own, which ends with the test."""

    def stop(process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()

    with ExitStack() as stack:

        def run(module, *arguments, cwd=None):
            command = [sys.executable, "-m", module, *map(str, arguments)]
            streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            process = subprocess.Popen(command, cwd=cwd, start_new_session=True, **streams)
            stack.callback(stop, process)
            return process

        yield run


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("k=1,2.5", [1, 2.5]),
        ("k = Q4.12, Q6.10", ["Q4.12", "Q6.10"]),
        ("k=[4,4],[8,8]", [[4, 4], [8, 8]]),
        ("k=[1, 2]", [1, 2]),
        ("k=True,false", [True, False]),
        ("k=floor", ["floor"]),
    ],
)
def test_the_values_of_a_key(text, values):
    assert parse_grid([text]) == {"k": values}


def test_each_point_is_what_train_gives_it(cli):
    spec = write('kind = "actor-critic"\ntask = { gym = "MountainCar-v0", steps = 60_000 }')
    result = cli(
        "sweep", spec, "--over", "features.tilings=2,8", "--seeds", 2, "--workers", 1, "--json"
    ).json
    alone = cli("train", spec, "--set", "features.tilings=2", "--seed", 2, "--json").json["score"]
    assert result["points"][0]["scores"][1] == alone > -200
    assert result["score"] == max(point["score"] for point in result["points"])
    rows = list(csv.reader(Path(result["table"]).read_text().splitlines()))
    assert (len(rows), rows[2][:3]) == (1 + result["evaluations"], ["2", "2", str(alone)])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "--over: give each key once"),
        (("--over", "critic.alpah=1,2"), "did you mean 'alpha'?"),
        (("--over", "critic.alpha=0.1,7"), "critic.alpha: should be less than or equal to 1"),
        (("--over", "numbers.alpha=Q2.14,Q2.1"), "would become 0 in Q2.1"),
        (
            ("--over", f"seed={list(range(200))}", "--over", f"task.steps={list(range(200))}"),
            "limits",
        ),
        (("--over", "seed=1", "--scheduler", "nonsense://"), "--scheduler: found no cluster"),
    ],
)
def test_a_bad_sweep_is_refused(cli, arguments, message):
    answer = cli("sweep", write(), *arguments)
    assert (answer.status, message in answer.err) == (2, True), answer.err


def test_what_a_task_prints_in_a_worker_stays_out_of_the_json(cli, start):
    write((ROOT / "tests" / "toys.py").read_text(), "toys.py")
    task = 'task = { gym = "toys:Breaks-v0", options.how = "raises", steps = 50 }'
    spec = write(f'kind = "actor-critic"\n{task}')
    process = start("cognimat", "sweep", spec, "--over", "seed=1,2", "--workers", 2, "--json")
    assert json.loads(process.communicate(timeout=300)[0])["score"] == 7


def test_text_is_no_formula_in_a_table():
    assert csv_of([["=1+1", "@x", "a,b", -2.5]]) == "'=1+1,'@x,\"a,b\",-2.5\r\n"


def test_a_killed_sweep_keeps_its_finished_runs(cli, start, monkeypatch):
    whole = cli(*SWEEP, "--workers", 1).json
    process = start("cognimat", *SWEEP, "--workers", 2)
    until(lambda: journalled() > 12)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    kept, ran, run = journalled(), [], executor._run
    monkeypatch.setattr(executor, "_run", lambda *job: ran.append(job) or run(*job))
    assert cli(*SWEEP, "--workers", 1).json == whole
    assert len(ran) == 6 + 48 - kept > 0
    assert journalled() == 0


def test_an_edited_task_is_not_answered_from_the_journal(cli, monkeypatch):
    log = Path(write((ROOT / "examples" / "room.csv").read_text(), "room.csv"))
    spec = write((ROOT / "examples" / "predict.toml").read_text())
    options = ("sweep", spec, "--over", "task.steps=500", "--seeds", 1, "--workers", 1, "--json")
    with monkeypatch.context() as patch:
        patch.setattr("cognimat.flows.sweep.replace_keeping", Mock(side_effect=KeyboardInterrupt))
        assert cli(*options).status == 130
    assert journalled()
    log.write_text("".join(log.read_text().splitlines(True)[:600]))
    assert cli(*options).json["score"] == cli(*options, "--out", "fresh").json["score"]


def test_a_dask_cluster_gives_the_same_and_outlives_a_worker(cli, start, tmp_path):
    local, file = cli(*SWEEP, "--workers", 1).json, tmp_path / "scheduler.json"
    quiet = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    start("dask", "scheduler", *quiet, "--port", 0, "--scheduler-file", file)
    address = json.loads(until(lambda: file.exists() and file.read_text()))["address"]
    workers = [
        start("dask", "worker", address, *quiet, "--nthreads", 1, "--no-nanny", cwd=tmp_path)
        for _ in range(2)
    ]
    from distributed import Client

    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
    process = start("cognimat", *SWEEP, "--scheduler", address)
    until(lambda: journalled() > 12)
    workers[0].kill()
    assert journalled() < 6 + 48
    assert json.loads(process.communicate(timeout=300)[0]) == local
