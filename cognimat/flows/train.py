"""`cognimat train`: run the task on one back end, save a checkpoint, and score it."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from cognimat import progress
from cognimat.backends import has_verilator, open_backend
from cognimat.checkpoint import Checkpoint
from cognimat.errors import CognimatError, InputError
from cognimat.files import replace_keeping
from cognimat.flows.learning import (
    CURVE_POINTS,
    SPECIALISE_FROM,
    Run,
    check_finite,
    deferred_interrupt,
)
from cognimat.kinds import find_kind
from cognimat.spec.schema import Spec
from cognimat.spec.state import state_sha256

log = logging.getLogger(__name__)

SAVE_SECONDS = 60
#: By default, Amaranth's simulator takes this many steps and the fixed model the rest.
SLOW_STEPS = 500


def train(
    spec: Spec,
    out: Path,
    backend: str = "fixed",
    *,
    steps: int | None = None,
    resume: Path | None = None,
    port: str | None = None,
) -> dict[str, Any]:
    """Take `steps` more steps or, by default, those that are left of the spec's."""
    return trained(spec, out, backend, steps, resume, port)[1]


def trained(
    spec: Spec,
    out: Path,
    backend: str,
    steps: int | None = None,
    resume: Path | None = None,
    port: str | None = None,
) -> tuple[Checkpoint, dict[str, Any]]:
    """The checkpoint too, since another run may replace its file."""
    kind, saved = find_kind(spec.kind), Checkpoint.load(resume) if resume else None
    spec = saved.reconcile(spec) if saved else spec
    require_task(spec)
    run = Run(saved.steps if saved else 0)
    start, count = run.steps, max(0, kind.steps(spec) - run.steps) if steps is None else steps
    if not count:
        log.warning("The checkpoint has all of task.steps already; give --steps to learn more.")
    legs = [(backend, count)]
    if backend == "rtl" and not has_verilator() and steps is None and count > SLOW_STEPS:
        legs = [("rtl", SLOW_STEPS), ("fixed", count - SLOW_STEPS)]

    trainer = _Trainer(spec, run, out / "checkpoint.safetensors", port)
    ran_on = []
    for name, length in legs:
        saved, where = trainer.leg(
            name, length, saved, max(1, CURVE_POINTS * length // (count or 1))
        )
        ran_on.append(f"{length:,} steps on {where}")
    assert saved is not None

    with progress.bar("Scoring"):
        scores = kind.scores(spec, saved.state, fixed=saved.fixed)
    advice = kind.advice_for(spec, saved.state)
    for line in advice:
        log.warning(line)
    counters = [a.name for a in kind.layout(spec).state if a.counts]
    return saved, {
        "backend": backend,
        "ran_on": ", then ".join(ran_on),
        "seed": spec.seed,
        "steps": run.steps,
        **scores,
        "steps_per_second": (run.steps - start) / run.seconds if count else 0.0,
        "state_sha256": state_sha256(saved.state),
        "checkpoint": str(trainer.path),
        "counters": {name: int(saved.state[name]) for name in counters},
        "advice": advice,
        **kind.task_facts(spec),
        "curve": run.curve,
    }


def require_task(spec: Spec) -> None:
    if not find_kind(spec.kind).has_task(spec):
        otherwise = "add [io.test_plant]" if spec.io else "feed the agent from Python"
        raise InputError(
            f"declares its spaces but names nothing to learn from; name a task, or {otherwise} "
            "(`verify` and `build` need no task)",
            key="task",
        )


class _Trainer:
    def __init__(self, spec: Spec, run: Run, path: Path, port: str | None) -> None:
        self._spec, self._run, self.path, self._port = spec, run, path, port
        self._written: bytes | None = None

    def leg(
        self, backend: str, steps: int, saved: Checkpoint | None, points: int
    ) -> tuple[Checkpoint, str]:
        """Learn on one back end. Returns the last checkpoint, and what the back end was."""
        spec, run = self._spec, self._run
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with progress.bar(f"Preparing the {backend} back end"):
            state = saved.state_for(spec, fixed=backend != "float") if saved else None
            cog = open_backend(spec, backend, state, port=self._port)
            cog.switch(learn=True, explore=True)
            if steps >= SPECIALISE_FROM:
                cog.specialise()
        with cog, find_kind(spec.kind).session(spec, cog) as session:

            def snapshot() -> Checkpoint:
                state = check_finite(cog.read())
                return Checkpoint(spec, state, cog.fixed, run.steps, session.save())

            if saved and saved.spec.plant != spec.plant:
                log.warning("The checkpoint's plant was another, so a new episode starts.")
            elif saved and saved.task:
                session.restore(saved.task)
            began, saved_at = run.steps, time.monotonic()
            with progress.bar("Learning", steps) as advance, deferred_interrupt() as interrupted:
                try:
                    for count in run.advance(session, steps, points):
                        advance(count)
                        if interrupted.is_set():
                            break
                        if time.monotonic() - saved_at > SAVE_SECONDS:
                            self._save(snapshot())
                            saved_at = time.monotonic()
                except (InputError, KeyboardInterrupt):  # the task broke or hung; the cog is sound
                    if run.steps > began:
                        with suppress(CognimatError):
                            self._save(replace(snapshot(), task={}), say=True)
                    raise
                self._save(saved := snapshot(), say=interrupted.is_set())
            if interrupted.is_set():
                raise KeyboardInterrupt
        return saved, cog.description

    def _save(self, checkpoint: Checkpoint, *, say: bool = False) -> None:
        replace_keeping(self.path, data := checkpoint.to_bytes(), own=self._written)
        self._written = data
        if say:
            log.warning(
                "Saved %s steps; go on with --resume %s", f"{checkpoint.steps:,}", self.path
            )


def learner_lines(r: dict[str, Any]) -> Iterator[str]:
    for number, row in enumerate(r.get("learners", ())):
        yield f"  learner {number}: " + ", ".join(f"{key} {value:g}" for key, value in row.items())


def lines(r: dict[str, Any]) -> Iterator[str]:
    yield f"score {r['score']:.6g} after {r['steps']:,} steps"
    yield from learner_lines(r)
    yield f"{r['ran_on']}, at {r['steps_per_second']:,.0f} steps/s"
    if "gaps" in r:
        yield f"the log has {r['rows']:,} rows and {r['gaps']:,} gaps"
    yield f"{r['checkpoint']} (state {r['state_sha256'][:16]})"
