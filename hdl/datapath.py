"""The base of a kind's whole datapath."""

from collections.abc import Mapping

from amaranth import Module, Value

from cognimat.hdl.block import Block, layout_of
from cognimat.hdl.bus import Decoder
from cognimat.hdl.counters import Counters, add_counters
from cognimat.spec.state import Layout


class Datapath(Block):
    """A block with a cog's ports and state. It is done with a sample before it takes the next."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout.state, layout_of(layout.sample), layout_of(layout.result))
        self._counters = sum(array.counts for array in layout.state)
        # A reset must clear the counters' RAM too.
        self.rows = max(self.rows, sum(array.counts and not array.kept for array in layout.state))

    @property
    def depth(self) -> int:
        counting = Counters.depth(self._counters) if self._counters else 0
        return max(self.latency, self.interval) + counting

    def count(self, m: Module, state: Decoder, events: Mapping[str, Value]) -> None:
        """Add the high bits of each event to its counter, in every cycle. It takes two or more."""
        add_counters(m, state, self.table, events)
