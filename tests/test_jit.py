"""The way into compiled code, and its cache on disk."""

import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

from cognimat.golden.jit import bound, entry, ready

PROGRAM = """
import sys
from cognimat.golden.jit import entry
from gains import gain

@entry
def scaled(x):
    return gain() * x

print(scaled(7), "compiled" if "numba" in sys.modules else "loaded")
"""
GAINS = "from cognimat.golden.jit import inline\n@inline\ndef gain():\n    return {}\n"


class Pair(NamedTuple):
    rows: np.ndarray
    more: tuple


@entry
def echo(pair, row):
    flag, word, half, _ = pair.more
    return pair.rows[row, 1], not flag, word, half * 2, row - 9


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-2, ::2]])
def test_numbers_and_arrays_of_any_layout_arrive_whole(view):
    rows, word = np.arange(20, dtype=np.int16).reshape(5, 4)[view], np.uint64(2**64 - 3)
    assert echo(Pair(rows, (True, word, 0.75, None)), 2) == (rows[2, 1], False, word, 1.5, -7)


def test_a_bound_entry_compiles_again_for_another_type():
    rows = np.arange(6, dtype=np.int16).reshape(3, 2)
    pair = Pair(rows, (False, np.uint64(0), 0.0, None))
    call = bound(echo, pair, 0)
    assert [call(each, 1)[0] for each in (pair, pair._replace(rows=rows[::-1, ::-1]))] == [3, 2]


def test_a_ready_call_keeps_its_arrays():
    call = ready(echo, Pair(np.full((999, 2), 5, np.int16), (False, np.uint64(0), 0.0, None)), 0)
    np.zeros((999, 2), np.int16).fill(1)
    assert call()[0] == 5


def test_what_compiled_code_cannot_take_or_do_is_an_exception():
    with pytest.raises(TypeError, match="takes arrays"):
        echo([1], 0)
    with pytest.raises(RuntimeError, match="raised an exception"):
        entry(lambda stride: len(range(0, 5, stride)))(0)


def test_the_cache_spares_numba_and_is_never_stale_or_damaged(tmp_path):
    def run():
        command = [sys.executable, "-B", tmp_path / "program.py"]
        return subprocess.check_output(command, env=environment, text=True).strip()

    environment = os.environ | {"COGNIMAT_CACHE": str(tmp_path / "cache")}
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "gains.py").write_text(GAINS.format(2))
    assert [run(), run()] == ["14 compiled", "14 loaded"]
    (stored,) = (tmp_path / "cache").rglob("scaled-*")
    stored.write_bytes(stored.read_bytes()[:-99])
    assert run() == "14 compiled"
    (tmp_path / "gains.py").write_text(GAINS.format(3))
    assert run() == "21 compiled"
