"""The associative memory: every search against a plain NumPy query, in both twins."""

import numpy as np
import pytest

from cognimat import InputError
from cognimat.golden.associative import AssociativeMemory
from cognimat.hdl import associative
from cognimat.hdl.cog import Cog
from cognimat.sim.lockstep import Lockstep, Stretch
from cognimat.sim.native import Native
from cognimat.sim.pysim import Pysim
from cognimat.sim.stimulus import random_codes
from cognimat.sim.wired import Wired
from cognimat.spec.associative import SEARCHES, MemoryDesign, boolean, ordinal, real

FIELDS = (real("speed", "Q3.2"), ordinal("gear", 4), boolean("braking"))
NAMES, ROWS = [field.name for field in FIELDS], 13


def random_rows(random, count):
    """So few values that ties are common."""
    speeds = random.choice([-4, -0.25, 0, 1.5, 3.75], count)
    return np.column_stack([speeds, random.integers(4, size=count), random.integers(2, size=count)])


def queried(search, table, key, upper, mask):
    rows, key, upper = table[:, mask], key[mask], upper[mask]
    scale = 100.0 ** -np.arange(len(key))
    number, bound = rows @ scale, key @ scale  # the masked fields, read as one number
    equal, between = (rows == key).all(1), ((key <= rows) & (rows <= upper)).all(1)
    below, above = (number < bound) & ~equal, (number > bound) & ~equal

    def extreme(among, pick):
        return among & np.isclose(number, pick(number[among]), 0, 1e-9) if among.any() else among

    return {
        "equal": equal,
        "not equal": ~equal,
        "at most": (rows <= key).all(1),
        "at least": (rows >= key).all(1),
        "between": between,
        "outside": ~between,
        "minimum": extreme(np.ones(len(rows), bool), np.min),
        "maximum": extreme(np.ones(len(rows), bool), np.max),
        "nearest below": extreme(below | equal, np.max),
        "nearest above": extreme(above | equal, np.min),
        "next smaller": extreme(below, np.max),
        "next greater": extreme(above, np.min),
    }[search]


def check_searches(cog, design, sizes, queries):
    random = np.random.default_rng(0)
    for size in sizes:
        table = random_rows(random, size)
        cog.write({"count": np.array(0)})
        for row in table:
            cog.run_reals(design.sample("store", dict(zip(NAMES, row, strict=True))))
        for search in SEARCHES * queries:
            (key, upper), mask = random_rows(random, 2), random.random(3) < 0.6
            masked = (
                {n: v for n, v, on in zip(NAMES, r, mask, strict=True) if on} for r in (key, upper)
            )
            result = design.layout.result.split(cog.run_reals(design.sample(search, *masked)))
            expected = np.flatnonzero(queried(search, table, key, upper, mask))
            assert np.flatnonzero(result["matches"]).tolist() == expected.tolist(), search
            first = [expected[0], *table[expected[0]]] if len(expected) else [0] * 4
            names = ("count", "first", *(f"row_{name}" for name in NAMES))
            assert [result[name][0] for name in names] == [len(expected), *first]


@pytest.mark.parametrize("fixed", [True, False])
def test_every_search_equals_a_numpy_query(fixed):
    design = MemoryDesign(*FIELDS, rows=ROWS)
    assert len(SEARCHES) == 12
    check_searches(AssociativeMemory(design, fixed=fixed), design, [0, 1, 2, 7, ROWS, ROWS], 20)


@pytest.mark.verilator
def test_the_hardware_does_too_and_equals_its_twin_on_any_codes():
    design, random = MemoryDesign(*FIELDS, rows=ROWS, lanes=4), np.random.default_rng(1)
    layout = design.layout
    with Wired(layout, Native(Cog(associative.AssociativeMemory(design)))) as hardware:
        stretches = [
            Stretch(
                np.stack(
                    [random_codes(random, f.format, 200) for f, _ in layout.sample.columns], 1
                ),
                {
                    array.name: random_codes(random, array.format, array.shape)
                    for array in layout.state
                },
            )
            for _ in range(20)
        ]
        outcome = Lockstep(AssociativeMemory(design), hardware, 1).check(stretches, resets=2)
        assert (outcome.mismatch, outcome.steps) == (None, 4000)
        assert outcome.cycles_per_step == associative.AssociativeMemory(design).interval
        check_searches(hardware, design, [0, 1, 7, ROWS], 10)


def test_all_rows_can_be_compared_at_once():
    design = MemoryDesign(*FIELDS, rows=4)
    with Wired(design.layout, Pysim(Cog(associative.AssociativeMemory(design)))) as hardware:
        check_searches(hardware, design, [0, 4], 2)


def test_a_full_memory_and_a_bad_key_are_refused():
    memory = AssociativeMemory(MemoryDesign(*FIELDS, rows=2))
    assert [memory.store({"gear": gear}) for gear in (3, 1)] == [0, 1]
    for call, message in (
        (lambda: memory.store({"gear": 2}), "the memory is full"),
        (lambda: memory.search("nearest", {}), "did you mean 'nearest"),
        (lambda: memory.search("equal", {"geer": 1}), "did you mean 'gear'"),
        (lambda: memory.search("at most", {"speed": 4}), "outside the range of Q3.2"),
        (lambda: memory.search("between", {"speed": 1}), "give an upper end"),
    ):
        with pytest.raises(InputError, match=message):
            call()
    assert memory.search("at least", {"gear": 0}) == [0, 1]
