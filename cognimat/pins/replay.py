"""Recorded samples through the golden model, which must give all that the board gave."""

import numpy as np

from cognimat.errors import CheckFailed
from cognimat.golden.cog import Backend
from cognimat.golden.io.loop import Loop, act_rows, sense_rows
from cognimat.golden.jit import Numbers
from cognimat.pins.operator import Records
from cognimat.sim.lockstep import Mismatch
from cognimat.spec.io.design import IoDesign


class Replay:
    """`model` is in the state that the board had while it was still disarmed.

    Of a record it takes the readings, the cog's switches, and whether the guard let the step count.
    """

    def __init__(self, design: IoDesign, model: Backend) -> None:
        self._design, self._loop, self.model = design, Loop.of(design), model
        self.samples = self.steps = 0
        self._last: Records = {}

    def take(self, records: Records) -> Mismatch | None:
        """The first difference, with the index of its sample as the step."""
        index = records["sample.index"]
        if not len(index):
            return None
        before = self._last.get("sample.index", index[:1] - 1)
        for row in np.flatnonzero(np.diff(index, prepend=before) != 1)[:1]:
            raise CheckFailed(
                f"samples are missing before sample {index[row]}, so the model cannot follow from "
                "there; lengthen io.period, or record on a host with less to do"
            )
        expected = self._expect(records)
        differences = [
            Mismatch(int(index[row]), name, int(codes[row]), int(records[name][row]))
            for name, codes in expected.items()
            for row in np.flatnonzero(codes != records[name])[:1]
        ]
        self.samples += len(index)
        return min(differences, key=lambda found: found.step, default=None)

    def _expect(self, records: Records) -> Records:
        design, io, stepped = self._design, self._design.io, records["sample.stepped"] != 0
        steps = {name: codes[stepped] for name, codes in records.items()}
        names = [f"before.{name}" if name in io.pwm else name for name in design.readings.fields]
        readings = np.column_stack([steps[name] for name in names])
        samples = np.zeros((len(readings), len(design.cog.sample.columns)), np.int64)
        told = np.zeros((len(readings), 3), np.int64)
        sense_rows(self._loop, readings, steps["sample.restarted"], samples, told)
        results = self._run(samples, steps)
        duties = np.column_stack([steps[f"before.{name}"] for name in io.pwm])
        act_rows(self._loop, results, duties)
        self.steps += len(samples)

        def among(others: Numbers, codes: Numbers) -> Numbers:
            column = np.array(others)
            column[stepped] = codes
            return column

        labels = [f"sample.{name}" for name in ("reward", "terminated", "truncated")]
        labels += [f"result.{design.cog.result.label(column)}" for column in design.shown]
        columns = zip(labels, [*told.T, *results.T[design.shown]], strict=True)
        expected = {label: among(records[label], codes) for label, codes in columns}
        #: By the field that must have it next: what each sample hands on.
        handed = {"sample.index": records["sample.index"]}
        for name, point in io.set_point.items():
            if point.value is None:
                handed[name] = among(records[name], readings[:, design.place(name)])
        for name, duty in zip(io.pwm, duties.T, strict=True):
            after = handed[f"before.{name}"] = records[f"after.{name}"]
            followed = among(np.zeros_like(after), duty)
            expected[f"after.{name}"] = np.where(records[f"cut.{name}"] & stepped, after, followed)
        for name, codes in list(handed.items())[1:]:
            previous = np.concatenate([self._last.get(name, records[name][:1]), codes[:-1]])
            cut = records.get(name.replace("before.", "cut."), 0) if "." in name else 0
            expected[name] = np.where(cut & (records[name] == 0), 0, previous)
        self._last = {name: codes[-1:] for name, codes in handed.items()}
        return expected

    def _run(self, samples: Numbers, steps: Records) -> Numbers:
        """In stretches, between the host's turns of the cog's switches."""
        switches = {array.name: steps[f"cog.{array.name}"] for array in self._design.switches}
        turns = {
            0,
            *(int(row) + 1 for s in switches.values() for row in np.flatnonzero(np.diff(s))),
        }
        starts, results = sorted(turns), []
        for start, stop in zip(starts, [*starts[1:], len(samples)], strict=True):
            if stop > start:
                self.model.write({name: codes[start] for name, codes in switches.items()})
            results.append(self.model.run(samples[start:stop]))
        return np.concatenate(results)
