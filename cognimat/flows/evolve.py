"""`cognimat evolve`: search for a spec's numbers and structure, in fixed point."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cognimat import progress
from cognimat.checkpoint import Checkpoint
from cognimat.errors import InputError
from cognimat.flows.train import require_task
from cognimat.kinds import find_kind
from cognimat.search.evolution import Evolution, evolves, genome_of
from cognimat.search.executor import Executor, executor_for
from cognimat.spec.evolve import Evolve
from cognimat.spec.schema import Spec
from cognimat.spec.state import state_sha256
from cognimat.spec.writer import write_spec

_HEADING = """From seed {seed}: a fitness of {fitness:.6g} after {evaluations:,} evaluations.
To search on from here, raise evolve.evaluations."""


def evolve(
    spec: Spec, out: Path, *, workers: int | None = None, scheduler: str | None = None
) -> dict[str, Any]:
    require_task(spec)
    spec = _with_budget(spec)
    with executor_for("evolve", spec, out, workers, scheduler) as executor:
        return evolve_on(executor, spec, out)[1]


def _with_budget(spec: Spec) -> Spec:
    settings = getattr(spec, "evolve", None)
    if evolves(spec) or not isinstance(settings, Evolve) or "evolve.evaluations" in spec.written:
        return spec
    return spec.changed({"evolve.evaluations": settings.on_request * settings.episodes})


def evolve_on(executor: Executor, spec: Spec, out: Path) -> tuple[Spec, dict[str, Any]]:
    """The evolved spec, and the result. An interruption still leaves the best so far in `out`."""
    with progress.bar("Preparing the fixed model"), genome_of(spec, True):
        if not evolves(spec):
            raise InputError(
                "is 0, so the net is taken as it is; raise it", key="evolve.evaluations"
            )
    with progress.bar("Evolving", spec.keys()["evolve.evaluations"]) as advance:
        search, began = Evolution(spec, True, executor, advance), time.perf_counter()
        try:
            search.run()
        finally:
            seconds = time.perf_counter() - began
            if search.evaluations:
                saved = _save(search, out)
    with progress.bar("Scoring"):
        score = search.score()
    return saved.spec, {
        "seed": spec.seed,
        "score": score,
        "fitness": search.fitness,
        "evaluations": search.evaluations,
        "rounds": search.rounds,
        "steps": search.steps,
        "steps_per_second": (search.steps - search.recalled_steps) / seconds,
        "state_sha256": state_sha256(saved.state),
        "spec": str(out / "evolved.toml"),
        "checkpoint": str(saved.file),
        "curve": search.curve,
    }


def _save(search: Evolution, out: Path) -> Checkpoint:
    best, kind = search.best.changed({"evolve.evaluations": 0}), find_kind(search.spec.kind)
    heading = _HEADING.format(
        seed=best.seed, fitness=search.fitness, evaluations=search.evaluations
    )
    file = out / "evolved.safetensors"
    checkpoint = Checkpoint(best, kind.layout(best).state.initial(), True, 0, file=file)
    write_spec(out / "evolved.toml", best, kind.found, heading, {file: checkpoint.to_bytes()})
    return checkpoint


def lines(r: dict[str, Any]) -> Iterator[str]:
    yield f"score {r['score']:.6g} after {r['evaluations']:,} evaluations"
    yield (
        f"fitness {r['fitness']:.6g}, in {r['rounds']} round(s) and {r['steps']:,} steps, at "
        f"{r['steps_per_second']:,.0f} steps/s"
    )
    yield r["spec"]
