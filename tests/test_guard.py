"""SymbiYosys proves the guard's rules, and each rule catches a fault that is planted for it."""

import pytest
from planting import planted
from support import MOTOR, resolved

from cognimat.hdl.io import guard
from cognimat.hdl.io.rules import RULES, Rules
from cognimat.pins.design import design_of
from cognimat.sim.proof import broken_rules
from cognimat.spec.io.timing import GuardDesign, Limits, Timing

#: So small that a search from power-on meets a reversal.
TINY = GuardDesign(Timing(1e6, 4, 1), 2, 3, (Limits(-3, 3, 2, 2, -2, 2, -3, 3),))
ONE_WAY = Limits(0, 600, 3, 0, *(-(2**23) - 1, 2**23) * 2)
SLOW = ("link", "duty", "dead_time")
FAULTS = {
    "reset": ("self.armed | asked) & ~tripped", "self.armed | asked | self.heard) & ~tripped"),
    "stop": ("timing.STOP: self.stopping[-1]", "timing.STOP: self.stopping.all()"),
    "fault": ("position > limits.highest", "position > limits.highest + 1"),
    "host": ("timing.HOST: self.disarm", "timing.HOST: self.disarm & self.hosted"),
    "missed": ("~self.tick & (self.answered | self.answer)", "self.answered | self.answer"),
    "link": ("self.heard | self.arm, 0", "self.heard | self.arm | self.answer, 0"),
    "duty": ("limits.least, limits.most)", "limits.least - 1, limits.most)"),
    "pulse": ("self.count < abs(duty)", "self.count <= abs(duty)"),
    "slew": ("duty + change, duty)", "aim, duty)"),
    "delay": ("drive.update.eq(self.update)", "drive.update.eq(self.answer)"),
    "travel": ("position >= limits.high)", "position > limits.high)"),
    "dead_time": ("Signal(reset_less=True)", "Signal()"),
}


def test_the_rules_hold_for_the_example_and_for_awkward_limits():
    example = design_of(resolved(MOTOR)).guard
    two = GuardDesign(example.timing, 1, 1, (example.limits[0]._replace(dead=1, step=1), ONE_WAY))
    for design in (example, two, TINY):
        assert broken_rules(Rules(guard.Guard(design))) == []


@pytest.mark.parametrize("rule", RULES)
def test_a_planted_fault_breaks_its_rule(rule):
    rules = Rules(planted(guard, *FAULTS[rule]).Guard(TINY))
    assert broken_rules(rules, search=19 if rule in SLOW else 13, only=rule) == [rule]


def test_a_fault_fails_the_proof_itself_where_no_search_could_reach_it():
    faulty = planted(guard, "turning & rested", "turning & (self.quiet == limits.dead - 1)")
    assert broken_rules(Rules(faulty.Guard(design_of(resolved(MOTOR)).guard)))
