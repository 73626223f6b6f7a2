"""Watching the arithmetic of one run: in a closed loop, and in an open one beside float."""

import itertools
from collections import defaultdict
from typing import Any

import numpy as np

from cognimat.golden import probe
from cognimat.golden.cog import Backend
from cognimat.kinds import find_kind
from cognimat.search.evolution import Evolution, evolves
from cognimat.spec.formats import Narrowing
from cognimat.spec.schema import Spec

WINDOWS, WINDOW_STEPS = 10, 2_000


def watch(spec: Spec, fixed: bool) -> dict[str, Any]:
    """A model runs the task, and a probed one takes the same samples.

    Returns the `tallies` of the probes and, beside float, the `replay`.
    """
    spec = Evolution(spec).run().best if evolves(spec) else spec
    kind, tape = find_kind(spec.kind), probe.Tape()
    spec = kind.fitted(spec)
    model, steps = kind.model(spec, fixed=fixed), kind.steps(spec)
    with probe.probing(tape) as tallies:
        probed = kind.model(spec, fixed=fixed)
    with probe.probing(tape):
        replay = None if fixed else _Replay(probed, kind.model(spec, fixed=True), tape)
    with kind.session(spec, model) as session, np.errstate(all="ignore"):
        for start, end in itertools.pairwise(steps * n // WINDOWS for n in range(WINDOWS + 1)):
            probed.write(model.read())
            for done in range(start, end, WINDOW_STEPS):
                samples = session.advance(min(WINDOW_STEPS, end - done), record=True).samples
                (replay.window if replay and done == start else probed.run)(samples)
    return {"tallies": _by_key(tallies), "replay": replay and replay.result()}


def _by_key(tallies: dict[Narrowing, Any]) -> dict[str, dict[str, Any]]:
    """Several narrowings may lead to one quantity. Their tallies join."""
    joined: dict[str, dict[str, Any]] = {}
    for how, tally in tallies.items():
        if how.key and tally.any():
            fresh = {"role": how.role, "rounding": how.rounding} | dict.fromkeys(probe.ENTRIES, 0.0)
            row = joined.setdefault(how.key, fresh)
            for name, value in zip(probe.ENTRIES, np.nan_to_num(tally).tolist(), strict=True):
                row[name] = max(row[name], value) if name == "peak" else row[name] + value
    return joined


class _Replay:
    """In each window, the fixed model starts from float's state, gets float's samples, and is
    made to take float's actions. So the two differ by their arithmetic alone."""

    def __init__(self, ideal: Backend, fixed: Backend, tape: probe.Tape) -> None:
        self._ideal, self._fixed, self._tape = ideal, fixed, tape
        self._sums: dict[str, Any] = defaultdict(lambda: np.zeros(3))
        self._samples = 0

    def window(self, samples: Any) -> None:
        layout, ideal, fixed = self._ideal.layout, self._ideal, self._fixed
        start = ideal.read()
        with self._tape.running(follow=False):
            expected = ideal.run(samples)
        end = ideal.read()
        if not all((np.abs(array) < 1e100).all() for array in (*start.values(), *end.values())):
            return  # float has diverged
        fixed.write({array.name: array.codes(start[array.name]) for array in layout.state})
        ranges = np.array(
            [(f.format.min_code, f.format.max_code) for f, _ in layout.sample.columns]
        )
        with self._tape.running(follow=True):
            actual = fixed.run(np.rint(samples).clip(*ranges.T).astype(np.int64))
        reached = fixed.read()
        self._samples += len(samples)
        for field in layout.result:
            span = layout.result.span(field.name)
            self._add(f"result {field.name}", field, expected[:, span], actual[:, span])
        for array in layout.state:
            self._add(array.name, array, end[array.name], reached[array.name])

    def _add(self, name: str, field: Any, expected: Any, actual: Any) -> None:
        if not field.exact:
            used = (expected != 0) | (actual != 0)
            self._sums[name] += (
                np.square(actual - expected).sum(),
                np.square(expected).sum(),
                used.sum(),
            )

    def result(self) -> dict[str, Any]:
        """Root-mean-square errors, in steps of the format and as a share of float's own size."""
        errors = [
            {"name": name, "steps": np.sqrt(error / count), "relative": np.sqrt(error / size)}
            for name, (error, size, count) in self._sums.items()
            if size
        ]
        share = self._tape.differing / max(1, self._tape.decisions)
        return {"samples": self._samples, "differing_decisions": share, "errors": errors}
