"""The host's side of a board that controls a plant."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from cognimat.errors import CheckFailed, InputError, suggest
from cognimat.golden import ports
from cognimat.golden.jit import Numbers
from cognimat.sim.serial_engine import SerialEngine
from cognimat.sim.wired import Wired, as_words
from cognimat.spec.io.design import ARMED, CAUSE, DROPPED, INDEX, STREAMING, IoDesign
from cognimat.spec.io.timing import CAUSES
from cognimat.spec.state import State

#: Codes by the name of each field of a record, with an entry for each sample.
Records = dict[str, Numbers]


class Operator:
    """Any request tells the guard that the host is still there."""

    def __init__(self, engine: SerialEngine, design: IoDesign) -> None:
        self._host, self._design, self.cog = engine.host, design, Wired(design.cog, engine)
        self._access = engine.register
        self._index: int | None = None
        self._decode([])  # compiled now, since a host that is in charge must not pause later

    @property
    def armed(self) -> bool:
        return bool(self._access(ARMED))

    @property
    def cause(self) -> str:
        """Why it was last disarmed, or would not arm."""
        return CAUSES[self._access(CAUSE)]

    @property
    def dropped(self) -> int:
        """The records that the chip has had no time to send, since its reset."""
        return self._access(DROPPED)

    def greet(self) -> None:
        self._access(ARMED)

    def try_arming(self) -> bool:
        self._access(ARMED, 1)
        return self.armed

    def arm(self) -> None:
        if not self.try_arming():
            raise CheckFailed(f"the guard will not arm, because of {self.cause}; clear that first")

    def disarm(self) -> None:
        self._access(ARMED, 0)

    def aim(self, name: str, value: float) -> None:
        """Move a set point that has a `value` in the spec."""
        points, key = self._design.io.set_point, f"--aim {name}"
        if name not in points:
            remedy = suggest(name, points) if points else "add an [io.set_point.NAME]"
            raise InputError(f"is no set point; {remedy}", key=key)
        low, high = points[name].range
        if points[name].value is None:
            raise InputError("each episode draws it; give it a `value`, and build again", key=key)
        if not low <= value <= high:
            raise InputError(f"is outside its range; use {low:g} to {high:g}", key=key)
        array = self._design.set_point(name)
        self._access(array.name, int(array.codes((value - array.meaning(0)) / array.lsb)))

    def snapshot(self) -> State:
        """The cog's state. Meanwhile it goes on controlling, but does not learn."""
        names = [array.name for array in self._design.switches if array.name.endswith("learn")]
        learning = {name: self._access(name) for name in names}
        try:
            for name in names:
                self._access(name, 0)
            state = self.cog.read()
        finally:
            for name, code in learning.items():
                self._access(name, code)
        return state | {name: np.array(code) for name, code in learning.items()}

    @contextmanager
    def streaming(self) -> Iterator[None]:
        self._host.records = []
        self._access(STREAMING, 1)
        try:
            yield
        finally:
            self._access(STREAMING, 0)

    def records(self, seconds: float = 0.0) -> Records:
        """All that have come since the last call, after a wait. Their indices no longer wrap."""
        self._host.listen(seconds)
        frames, self._host.records = self._host.records or [], []
        records = self._decode(frames)
        if frames:
            seen = records["sample.index"]
            last = int(seen[0]) if self._index is None else self._index
            seen[:] = last + np.cumsum(np.diff(seen, prepend=last) % (1 << INDEX.width))
            self._index = int(seen[-1])
        return records

    def _decode(self, frames: list[bytes]) -> Records:
        port = self._design.record
        words = as_words([int.from_bytes(f, "little") for f in frames], ports.word_count(port))
        return dict(zip(port.fields, ports.from_words(port, words).T, strict=True))
