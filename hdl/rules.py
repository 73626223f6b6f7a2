"""The table of rules, and what either way to answer makes of it."""

from typing import NamedTuple

from amaranth import Module, Value

from cognimat.hdl.block import Timeline
from cognimat.hdl.bus import Decoder
from cognimat.hdl.rows import Rows


class Rules(NamedTuple):
    """What the controller gives a form. The form starts the scans, and adds columns of its own."""

    m: Module
    state: Decoder
    time: Timeline
    rows: Rows
    decisions: list[list[Value]]  #: By output and lane.
    serves: list[list[Value]]  #: By group and lane.
    entering: Value  #: High while a new rule for the situation is written to ``rows.slot``.


class Reply(NamedTuple):
    """Steady from the form's `latency` on. After a miss, decisions and rules mean nothing."""

    decisions: list[Value]
    misses: list[Value]  #: By group.
    edge: Value
    rules: list[Value]
    stands: Value  #: Whether a rule stands where the situation is,
    twin: Value  #: and which.
    crowded: Value  #: Whether a rule there would lack a receptor.
