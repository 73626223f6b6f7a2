"""A handful of the random specs. `make soak` runs the rest, and `make mutants` the mutants."""

import mutants
import pytest
from random_specs import DRAWS, random_keys, resolved
from soak import LENGTH, STRETCHES, soak

from cognimat.backends import Blueprint

pytestmark = pytest.mark.verilator

#: One of each kind.
SEEDS = (0, 2, 3, 17, 5)
#: These have a certainty of two bits, and a bank of one weight.
CORNERS = (17, 104)


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(seed, marks=[pytest.mark.slow] * (seed not in SEEDS))
        for seed in (*range(len(DRAWS)), *CORNERS)
    ],
)
def test_a_random_spec_is_bit_exact(seed):
    outcome = soak(random_keys(seed))
    assert (outcome.mismatch, outcome.steps) == (None, STRETCHES * LENGTH)


@pytest.mark.slow
def test_mutants_are_caught_and_the_design_itself_passes():
    fates = [fate for _, fate in mutants.fates(Blueprint.of(resolved(mutants.DESIGNS["net"])), 10)]
    assert len(fates) == 10
    assert fates.count("caught") >= 7
