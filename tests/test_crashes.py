"""A kill, a full disk, a damaged cache and two runs at once. `docs/limits.md` has the promises."""

import errno
import itertools
import os
import resource
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from support import TINY, write

import cognimat
from cognimat import ToolError, files
from cognimat.checkpoint import Checkpoint
from cognimat.flows import run, train
from cognimat.search.journal import Journal, key_of
from cognimat.tools import cache, yowasp

SAVED = Path("build/tiny/checkpoint.safetensors")
DAMAGE = {
    "a flipped bit": lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
    "cut short": lambda data: data[: len(data) // 2],
    "empty": lambda data: b"",
}


@contextmanager
def at_every_line(check):
    """What `check` finds on the disk is what a kill at that line would leave."""

    def trace(frame, *_):
        if frame.f_code.co_filename not in (files.__file__, cache.__file__):
            return None
        check()
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(before)


@contextmanager
def disk_full_at(size):
    """No file can grow beyond `size`, in this process or in one that it starts."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COGNIMAT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def contents(folder, pattern="[!.]*"):
    return {file.read_bytes() for file in folder.rglob(pattern) if file.is_file()}


def built(builds):
    def build(folder):
        builds.append(folder)
        return [Path(write(f"all of product {name}", folder / name)) for name in "ab"]

    return contents(cache.cached("things", ["input"], build))


PRODUCTS = {b"all of product a", b"all of product b"}


def test_a_kill_loses_no_result_and_mixes_no_old_with_new(tmp_path):
    old, new = ({tmp_path / n: f"{age} {n}".encode() for n in "abc"} for age in ("old", "new"))
    files.replace_together(old)
    seen = set()

    def check():
        assert contents(tmp_path) >= {*old.values()}
        seen.add(present := frozenset(path.read_bytes() for path in old if path.exists()))
        assert present <= {*old.values()} or present <= {*new.values()}
        assert (tmp_path / "a").exists()

    with at_every_line(check):
        files.replace_together(new)
    assert len(seen) == 6


def test_a_kill_leaves_no_half_made_entry_in_the_cache(own_cache, tmp_path, monkeypatch):
    copies = []

    def copy():
        if own_cache.exists():
            copies.append(shutil.copytree(own_cache, tmp_path / str(len(copies))))

    with at_every_line(copy):
        built([])
    builds = []
    for each in copies:
        monkeypatch.setenv("COGNIMAT_CACHE", str(each))
        assert built(builds) == PRODUCTS
    assert 0 < len(builds) < len(copies)


@pytest.mark.slow
def test_a_run_that_is_killed_again_and_again_ends_as_an_unbroken_one(cli):
    spec = write(TINY.replace("2000", "4_000_000"))
    unbroken = cli("train", spec, "--out", "unbroken", "--json").json
    cli("train", spec, "--steps", 1)
    script = "import cognimat.flows.train as t, cognimat.cli as c; t.SAVE_SECONDS = 0; c.main()"
    for delay in np.linspace(0, 0.02, 10):
        steps = Checkpoint.load(SAVED).steps
        with subprocess.Popen(
            [sys.executable, "-c", script, "train", spec, "--resume", SAVED]
        ) as p:
            while Checkpoint.load(SAVED).steps == steps and p.poll() is None:
                time.sleep(0.005)
            time.sleep(delay)
            p.kill()
        assert steps < Checkpoint.load(SAVED).steps < unbroken["steps"]
    resumed = cli("train", spec, "--resume", SAVED, "--json").json
    assert resumed["state_sha256"] == unbroken["state_sha256"]


def test_no_worker_outlives_a_killed_command():
    script = (
        "import os; from cognimat.search.executor import Executor\n"
        "(pool := Executor(2)).map([(abs, -1)]); print('ready', flush=True)\n"
        "os.kill(os.getpid(), 9)"
    )
    # It returns once all that hold its standard error have ended.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=300)
    assert (done.returncode, done.stdout) == (-9, b"ready\n")


def test_a_disk_that_fills_at_any_write_loses_no_checkpoint(cli, monkeypatch):
    cli("train", write())
    first = SAVED.read_bytes()
    for room in itertools.count():
        writes = itertools.count()

        def fsync(_, room=room, writes=writes):
            if next(writes) >= room:
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(os, "fsync", fsync)
        if not (answer := cli("train", "tiny.toml", "--seed", 2)).status:
            break
        assert ".safetensors: No space left" in answer.err
        assert contents(SAVED.parent, "*") - {b""} == {first}
    assert room == 2
    assert first in contents(SAVED.parent / "earlier")


def test_a_file_that_a_tool_cut_short_is_not_taken_for_its_result(tmp_path):
    """Yosys, like the packers, exits with status 0 on a full disk."""
    write("module m(output [299999:0] x); assign x = 0; endmodule", tmp_path / "m.v")
    arguments = ("yosys", "-q", "-p", "read_verilog m.v; write_json m.json")
    yowasp.prepare("yosys")
    with disk_full_at(900_000), pytest.raises(ToolError, match="free some space"):
        yowasp.run(*arguments, cwd=tmp_path)
    assert (tmp_path / "m.json").stat().st_size == 900_000


def test_a_full_disk_leaves_no_half_line_in_a_recording(tmp_path):
    (file := tmp_path / "watch.csv").write_bytes(lines := b"1,234\n" * 100_000)
    with disk_full_at(len(lines) + 9), pytest.raises(OSError, match=r"watch\.csv"):
        files.append_whole(file, b"1,234\n" * 2)
    assert file.read_bytes() == lines


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=list(DAMAGE))
@pytest.mark.parametrize("part", ["*/a", "*.manifest"])
def test_a_damaged_product_is_built_again(own_cache, damage, part):
    builds = []
    assert (built(builds), built(builds), len(builds)) == (PRODUCTS, PRODUCTS, 1)
    (file,) = (own_cache / "things").glob(part)
    file.write_bytes(damage(file.read_bytes()))
    assert (built(builds), built(builds), len(builds)) == (PRODUCTS, PRODUCTS, 2)


def test_a_tools_damaged_machine_code_is_not_run(own_cache, monkeypatch):
    monkeypatch.setenv("YOWASP_CACHE_DIR", str(own_cache / "tools"))
    prepare = yowasp.prepare.__wrapped__
    prepare("icepack")
    (file,) = (own_cache / "tools").glob("*/*/*")
    whole = file.read_bytes()
    file.write_bytes(whole[:50_000] + bytes(1000) + whole[51_000:])
    prepare("icepack")
    assert file.read_bytes() == whole


def test_a_models_damaged_machine_code_is_not_run_and_none_need_be_kept(own_cache):
    script = (
        "import numpy as np; from cognimat.tasks import plants; from cognimat.golden import jit\n"
        "state = np.ctypeslib.as_ctypes(np.full(7, 180.0))\n"
        "jit.c_function(plants.double_pole_reset).ctypes(state, state, state); print(state[2])"
    )

    def answer():
        return float(subprocess.check_output([sys.executable, "-c", script]))

    assert answer() == pytest.approx(np.pi)
    (file,) = own_cache.glob("numba/*/*")
    pi = np.float64(np.pi).tobytes()
    assert pi in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(pi, np.float64(3).tobytes()))
    with disk_full_at(100):
        assert answer() == pytest.approx(np.pi)


def test_no_damage_to_a_journal_changes_a_result(tmp_path):
    journal, results = Journal(tmp_path, "work"), {"a": 12.5, "b": [500, None]}
    for key, result in results.items():
        journal.add(key, result)
    journal.close(finished=False)
    (file,) = tmp_path.iterdir()
    whole = file.read_bytes()
    for n, byte in enumerate(whole):
        for damaged in (whole[:n], whole[:n] + bytes([byte ^ 1]) + whole[n + 1 :]):
            file.write_bytes(damaged)
            (journal := Journal(tmp_path, "work")).add("c", 1)
            journal.close(finished=False)
            (journal := Journal(tmp_path, "work")).close(finished=False)
            assert {"c": 1}.items() <= journal.results.items() <= (results | {"c": 1}).items()
            assert len(journal.results) > 1 or len(damaged) < len(whole) or byte == ord("\n")


@pytest.mark.parametrize(
    ("keys", "file"),
    [
        ('kind = "situational"\ntask.checkpoint = "a/b.safetensors"', "a/b.safetensors"),
        ('kind = "situational"\ntask.teacher = "a.b:decide"', "a/c.py"),
        ('kind = "cognitive-map"\nmap.file = ["a/b.mmp"]', "a/b.mmp"),
    ],
)
def test_a_journal_does_not_outlive_a_file_that_the_spec_reads(tmp_path, keys, file):
    (tmp_path / "a").mkdir()
    spec = cognimat.load(write(keys, tmp_path / "spec.toml"))
    names = [write(text, tmp_path / file) and key_of(spec) for text in ("before", "after")]
    assert names[0] != names[1] == key_of(spec)


def test_two_runs_in_one_folder_keep_each_others_checkpoints(cli, monkeypatch):
    other = Path(cli("train", write(), "--seed", 2, "--out", "other", "--json").json["checkpoint"])
    save = train._Trainer._save

    def interleaved(trainer, checkpoint, **options):
        save(trainer, checkpoint, **options)
        if checkpoint.steps == 1000:
            files.replace_keeping(SAVED, other.read_bytes())

    monkeypatch.setattr(train, "SAVE_SECONDS", 0)
    monkeypatch.setattr(train._Trainer, "_save", interleaved)
    cli("train", "tiny.toml")
    kept = [Checkpoint.load(file) for file in SAVED.parent.rglob("*.safetensors")]
    assert sorted((c.spec.seed, c.steps) for c in kept) == [(1, 1000), (1, 2000), (2, 2000)]


def test_writers_at_once_lose_nothing_and_builders_at_once_build_once(own_cache, tmp_path):
    start, builds, results = threading.Barrier(8), [], {b"%d" % n for n in range(8)}

    def work(result):
        start.wait()
        files.replace_keeping(tmp_path / "out" / "result", result)
        return built(builds)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, results)) == [PRODUCTS] * 8
    assert (contents(tmp_path / "out"), len(builds)) == (results, 1)


def test_a_second_main_job_in_one_folder_waits_for_the_first(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(run, "first_stage", lambda *_: sys.exit())
    spec = cognimat.load(write(name=tmp_path / "tiny.toml"))
    report = write("the first's", tmp_path / "report.html")
    with ThreadPoolExecutor() as pool, run._alone_in(tmp_path):
        second = pool.submit(run.run, spec, tmp_path)
        while not (caplog.text or second.done()):
            time.sleep(0.01)
        assert ("Waiting for another run" in caplog.text, report.exists()) == (True, True)
    assert (type(second.exception()), report.exists()) == (SystemExit, False)
