"""`cognimat watch`: show and record the telemetry of a board that controls a plant."""

import logging
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from cognimat import progress
from cognimat.backends import Blueprint
from cognimat.checkpoint import Checkpoint
from cognimat.flows.fetch import save_fetched
from cognimat.flows.learning import deferred_interrupt
from cognimat.pins.design import design_of
from cognimat.pins.operator import Operator, Records
from cognimat.pins.recording import Recorder, start_of
from cognimat.sim.serial_engine import connect
from cognimat.spec.io.design import IoDesign
from cognimat.spec.io.timing import CAUSES
from cognimat.spec.schema import Spec
from cognimat.spec.state import State

log = logging.getLogger(__name__)

_LINE_SECONDS = 0.5
_LISTENING_SECONDS = 0.02


def watch(
    spec: Spec,
    out: Path,
    *,
    port: str,
    arm: bool = False,
    seconds: float | None = None,
    aims: Mapping[str, float] = {},
    save_every: float | None = None,
    checkpoint: Path | None = None,
    frozen: bool = False,
) -> dict[str, Any]:
    """`seconds` and `save_every` are the plant's. With `arm`, the host is in charge."""
    blueprint = Blueprint.of(spec, checkpoint, frozen=frozen)
    spec, cog = blueprint.spec, blueprint.cog()
    design = design_of(spec, cog)
    with progress.bar("Reaching the board"):
        engine = connect(port, spec, cog)
    with closing(engine), ThreadPoolExecutor(1) as disk, deferred_interrupt() as interrupted:
        operator, saves = Operator(engine, design), []
        held = {n: p.value for n, p in design.io.set_point.items() if arm and p.value is not None}
        for name, value in {**held, **aims}.items():
            operator.aim(name, value)

        def state() -> State:
            return blueprint.table.initial() if frozen else operator.snapshot()

        stamp, dropped = time.strftime("%Y%m%d-%H%M%S"), operator.dropped
        names = (out / f"watch-{stamp}{'+' * again}.csv" for again in range(100))
        view = _View(design, next(name for name in names if not name.exists()))
        with operator.streaming():
            start = None if operator.armed else state()
            view.add(operator.records(2 * design.timing.seconds))
            if replayable := start is not None and not view.steps:
                task = {"frozen": np.array(frozen)}
                Checkpoint(spec, start or {}, True, 0, task).save(start_of(view.file))
            else:
                log.warning("The plant is running already, so this recording will not replay.")
            began, saved_at, tripped = view.seconds, view.seconds, False
            try:
                if arm and not interrupted.is_set():
                    operator.arm()
                while not interrupted.is_set() and view.seconds - began < (seconds or np.inf):
                    if tripped := not operator.armed and arm:
                        break
                    pause = min(_LISTENING_SECONDS, design.io.guard.link_timeout / 4)
                    view.add(operator.records(pause))
                    if view.seconds - saved_at > (save_every or np.inf):
                        interrupted.set()  # so that Ctrl-C does not wait, with the motor running
                        saves.append(disk.submit(save_fetched, spec, out, state()))
                        interrupted.clear()
                        view.add(operator.records())
                        saved_at = view.seconds
            except KeyboardInterrupt:
                pass
            finally:
                if arm:
                    operator.disarm()
            cause = operator.cause
            view.add(operator.records(2 * design.timing.seconds))
        dropped = operator.dropped - dropped
        with progress.bar("Reading the board"):
            saves.append(disk.submit(save_fetched, spec, out, state()))
        checkpoints = [save.result() for save in saves]
    result = {
        "read_from": engine.description,
        "recording": str(view.file),
        "samples": view.samples,
        "steps": view.steps,
        "missing": view.missing,
        "dropped": dropped,
        "replayable": replayable and not view.missing,
        "checkpoints": [saved["checkpoint"] for saved in checkpoints],
        **checkpoints[-1],
    }
    return result | ({"error": f"the guard tripped: {cause}"} if tripped else {})


class _View:
    """Keeps the records, and prints a line of them twice in a second of the plant's time."""

    def __init__(self, design: IoDesign, file: Path) -> None:
        self._design, self.file, self._recorder = design, file, Recorder(file, design)
        self.samples = self.steps = self.missing = 0
        self.seconds, self._shown_at, self._first = 0.0, -np.inf, -1
        self._rewards: list[int] = []

    def add(self, records: Records) -> None:
        if not len(index := records["sample.index"]):
            return
        self._recorder.add(records)
        self._first = int(index[0]) if self._first < 0 else self._first
        self.samples += len(index)
        self.steps += int(records["sample.stepped"].sum())
        self.missing = int(index[-1]) - self._first + 1 - self.samples
        self.seconds = (int(index[-1]) - self._first) * self._design.timing.seconds
        self._rewards += records["sample.reward"].tolist()
        if self.seconds - self._shown_at >= _LINE_SECONDS:
            progress.say(self._line(records))
            self._shown_at, self._rewards = self.seconds, []

    def _line(self, records: Records) -> str:
        design = self._design
        shown = {name: name for name in design.readings.fields}
        shown |= {name: f"after.{name}" for name in design.io.pwm}
        codes = {label: (name, records[name][-1]) for label, name in shown.items()}
        codes["mean reward"] = "sample.reward", np.mean(self._rewards)
        parts = [f"{self.seconds:8.1f} s"]
        for label, (name, code) in codes.items():
            field = design.record.fields[name]
            parts.append(f"{label} {float(field.meaning(code)):<9.4g}")
        off = f"off: {CAUSES[records['guard.cause'][-1]]}"
        parts.append("armed" if records["guard.armed"][-1] else off)
        return "  ".join(parts + [f"{self.missing:,} missing"] * bool(self.missing))


def lines(r: dict[str, Any]) -> Iterator[str]:
    yield f"{r['read_from']}: {r['samples']:,} samples, of which {r['steps']:,} were steps"
    if r["missing"]:
        yield f"{r['missing']:,} more are missing; the chip dropped {r['dropped']:,}"
    yield r["recording"] + ("" if r["replayable"] else " (it will not replay)")
    yield f"{r['checkpoint']} (state {r['state_sha256'][:16]})"
