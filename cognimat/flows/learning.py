"""The loop that every learning run shares: it advances a session and keeps its curve."""

import logging
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from cognimat.errors import CheckFailed
from cognimat.spec.schema import Spec
from cognimat.spec.state import State
from cognimat.tasks.session import Session

log = logging.getLogger(__name__)

CURVE_POINTS = 100
#: From here on, compiling the spec's sizes into the model saves more time than it takes.
SPECIALISE_FROM = 5_000_000
_PAUSE_SECONDS = 0.2
_DIVERGED = 1e30  # in codes


@dataclass
class Run:
    """`steps` counts from the start of learning, so it includes those of a checkpoint."""

    steps: int = 0
    seconds: float = 0.0  #: In the loop itself.
    #: Rows of: the step, and since the last row the episodes, their mean return, reward per step.
    curve: list[tuple[int, int, float | None, float | None]] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)  #: The steps at which this call adds those rows.

    def advance(self, session: Session, steps: int, points: int = CURVE_POINTS) -> Iterator[int]:
        """Pauses a few times a second, to yield how many steps it took since the last pause."""
        start, stride = self.steps, 1
        self.ends = sorted({start + steps * n // points for n in range(1, points + 1)} - {start})
        for end in self.ends:
            length, totals = end - self.steps, np.zeros(3)
            while self.steps < end:
                count, began = min(stride, end - self.steps), time.perf_counter()
                totals += session.advance(count)[:3]
                seconds = time.perf_counter() - began
                self.steps, self.seconds = self.steps + count, self.seconds + seconds
                stride = max(1, min(8 * stride, int(count * _PAUSE_SECONDS / (seconds + 1e-9))))
                yield count
            episodes, returns, rewards = totals.tolist()
            mean = returns / episodes if episodes else None
            self.curve.append(
                (end, int(episodes), mean, rewards / length if np.isfinite(rewards) else None)
            )


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C and SIGTERM only set the event, so that the run stops between two steps.

    A second one stops it at once.
    """
    event = threading.Event()

    def handle(*_: object) -> None:
        if event.is_set():
            raise KeyboardInterrupt
        event.set()

    is_main = threading.current_thread() is threading.main_thread()
    before = {s: signal.signal(s, handle) for s in (signal.SIGINT, signal.SIGTERM) if is_main}
    try:
        yield event
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def warn_if_unevolved(spec: Spec) -> None:
    if spec.keys().get("evolve.evaluations"):
        log.warning(
            "This is the net from which evolution would start. For the evolved one, use `run`, or "
            "the spec that `evolve` writes."
        )


def check_finite(state: State) -> State:
    """Fixed point saturates, but the float model can diverge."""
    for name, array in state.items():
        if array.dtype.kind == "f" and not (np.abs(array) < _DIVERGED).all():
            raise CheckFailed(
                f"the float model diverged: {name} grew without bound; lower the step sizes"
            )
    return state
