"""SymbiYosys proves each rule, and each rule catches a fault that is planted for it."""

from functools import partial

import pytest
from planting import planted
from proofs.handshakes import Handshakes
from proofs.hazards import Forwarding, Pipelined, Weights
from proofs.link import Conversation, ExactlyOnce
from proofs.rounding import FORMATS, Rounding, Stages

from cognimat.boards import link as serial_link
from cognimat.boards.protocol import Frames
from cognimat.hdl import banks, cog, evaluator, link_lane, rounding, stages
from cognimat.sim.proof import broken_rules

PROOFS = {
    "rounding": Rounding,
    "stages": Stages,
    "handshakes": partial(Handshakes, (4, 2, 5, 3)),
    "handshakes of one cycle": partial(Handshakes, (1, 1, 1, 3)),
    "handshakes of a deep pipeline": partial(Handshakes, (3, 1, 4, 6)),
    "handshakes with an early result": partial(Handshakes, (2, 3, 2, 3)),
    "forwarding": Forwarding,
    "weights": partial(Weights, beats=1),
    "weights in shared RAMs": partial(Weights, beats=2),
    "bank": Pipelined,
    "link": lambda: ExactlyOnce(Frames(9, 8, fingerprint=0x89ABCDEF)),
}
#: For each module: its bench at a size that a search from power-on can cover, and the cycles.
SEARCHES = {
    rounding: (lambda faulty: Rounding(faulty, FORMATS[:1]), 1),
    stages: (lambda faulty: Stages(faulty, FORMATS[:1]), 3),
    cog: (lambda faulty: Handshakes((1, 2, 2, 3), faulty), 9),
    link_lane: (Forwarding, 12),
    evaluator: (lambda faulty: Weights(1, faulty), 10),
    banks: (Pipelined, 10),
    serial_link: (Conversation, Conversation.CYCLES),
}
FAULTS = {
    "floor": (rounding, "kept.shift_left(how.added), Const(0, 1)", "kept, lost.all()"),
    "toward_zero": (rounding, "exact[-1] & lost.any()", "exact[-1] & lost[1:].any()"),
    "nearest_even": (rounding, " | kept[0])", " | ~kept[0])"),
    "stochastic": (rounding, "(lost + noise)", "(lost + noise + 1)"),
    "saturation": (rounding, "wide[form.width - 1 :]", "wide[form.width :]"),
    "counted": (rounding, "return value, over", "return value, over | (value == limit)"),
    "staged": (stages, "up[0] & ~tie", "up[0] | tie"),
    "taken": (cog, "pause == 1 if", "started if"),
    "paced": (cog, "self.i.valid & (pause == 0)", "self.i.valid & (pause <= 1)"),
    "answered": (cog, "(owed < capacity)", "(owed <= capacity)"),
    "in_order": (cog, "r_en.eq(self.o.ready)", "r_en.eq(self.o.ready | datapath.o.valid)"),
    "steady": (cog, "o.valid.eq(results.r_rdy)", "o.valid.eq(results.r_rdy & ~self.bus.hold)"),
    "drained": (cog, "drained=settling == 0", "drained=settling <= 2"),
    "held": (cog, "self.bus.hold | self.bus.request", "self.bus.request"),
    "served": (cog, "phase[-1] & ~clearing", "phase[-2] & ~clearing"),
    "summed": (link_lane, "adding & (reading == writing)", "adding & (reading > writing)"),
    "current": (evaluator, "2 + beats, 2 * beats", "2 + beats, 2 * beats - 1"),
    "added": (banks, "same[n] & ~same[:n].any()", "same[n]"),
    "forwarded": (banks, "results[1 + _READ]", "results[_READ]"),
    "at_most_once": (serial_link, "~greeted | (header == last_header)", "~greeted"),
    "at_least_once": (serial_link, "(header == last_header)", "(header[2:] == last_header[2:])"),
    "as_asked": (serial_link, "operation == protocol.WRITE", "operation[1]"),
    "replied": (serial_link, "m.If(~crc.match_detected)", "m.If(0)"),
    "same_reply": (serial_link, "reply.rotate_right(8)", "reply >> 8"),
}
#: The rest are left to `make test-all`.
QUICK = ("rounding", "handshakes", "forwarding", "bank", "link", "nearest_even", "answered")


def cases(names):
    return [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK)) for name in names]


@pytest.mark.parametrize("proof", cases(PROOFS))
def test_the_rules_hold(proof):
    assert broken_rules(PROOFS[proof]()) == []


@pytest.mark.parametrize("rule", cases(FAULTS))
def test_a_planted_fault_breaks_its_rule(rule):
    bench, cycles = SEARCHES[FAULTS[rule][0]]
    assert broken_rules(bench(planted(*FAULTS[rule])), search=cycles, only=rule) == [rule]


@pytest.mark.slow
def test_the_sound_link_breaks_no_rule_in_that_conversation():
    assert broken_rules(Conversation(), search=Conversation.CYCLES) == []
