"""The teacher loop. Each step is one sample: a situation, and perhaps what to learn from it."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from cognimat.golden.cog import Backend
from cognimat.golden.jit import Numbers
from cognimat.situational.plans import Planner
from cognimat.situational.tables import table_of
from cognimat.situational.teachers import Function, Teacher
from cognimat.spec.situational.design import ASK, CORRECT, SLACK, STORE, RulesDesign
from cognimat.spec.situational.schema import SituationalSpec
from cognimat.tasks.session import Session


def session_for(
    spec: SituationalSpec, cog: Backend, function: Function | None = None, step: int = 0
) -> Session:
    if spec.task.csv and not function:
        return _TableCourse(spec, cog, step)
    return _PlannedCourse(spec, cog, step, Teacher(spec, function))


def samples_of(design: RulesDesign, situations: Numbers, decisions: Numbers, teach: int) -> Numbers:
    """From codes. Nothing is learnt of a decision that is NaN."""
    given = ~np.isnan(decisions)
    taught = given if design.groups > 1 else given.all(1, keepdims=True)
    return np.hstack([situations, np.nan_to_num(decisions), teach * taught])


def run_codes(cog: Backend, samples: Numbers) -> tuple[Numbers, Numbers]:
    """The samples as the cog's arithmetic holds them, and their results."""
    samples = np.rint(samples).astype(np.int64) if cog.fixed else samples
    return samples, cog.run(samples)


class _Course(Session):
    def __init__(self, spec: SituationalSpec, cog: Backend, step: int) -> None:
        super().__init__(cog)
        self._spec, self._design, self._step = spec, RulesDesign(spec), step
        self._planner = Planner(spec, fixed=cog.fixed)

    @abstractmethod
    def _lessons(self, most: int) -> Iterator[Numbers]:
        """Blocks of samples: at least one sample in all, and at most `most`."""

    def _questions(self, count: int) -> Iterator[Numbers]:
        situations = self._planner.draws(
            np.random.default_rng([self._spec.seed, self._step]), count
        )
        yield samples_of(self._design, situations, np.zeros((count, self._design.outputs)), ASK)

    def _advance(self, steps: int, recording: Numbers) -> int:
        done = 0
        while done < steps:
            # A replay needs far more samples than a course has, and the teacher may be slow.
            spared = len(recording) and self._step >= self._spec.task.steps
            blocks = []
            try:
                for block in (self._questions if spared else self._lessons)(steps - done):
                    blocks.append(block)
            finally:  # what the teacher said before it failed is still learnt
                if blocks:
                    samples, _ = run_codes(self.cog, np.concatenate(blocks))
                    recording[done : done + len(samples)] = samples[: len(recording)]
                    done, self._step = done + len(samples), self._step + len(samples)
        return done

    def save(self) -> dict[str, Numbers]:
        return {"step": np.array([self._step])}

    def restore(self, saved: dict[str, Numbers]) -> None:
        self._step = int(saved["step"][0])


class _TableCourse(_Course):
    """A table that fits is stored as it stands. Of a longer one, the rows that surprise are."""

    def __init__(self, spec: SituationalSpec, cog: Backend, step: int) -> None:
        super().__init__(spec, cog, step)
        table = table_of(spec)
        fits = len(table.situations) <= self._design.capacity
        samples = samples_of(
            self._design, table.situations, table.decisions, (CORRECT, STORE)[fits]
        )
        self._samples = samples if fits else np.random.default_rng(spec.seed).permutation(samples)
        if fits and (stored := int(cog.read()["rule.count"])) < len(samples):
            self._step = stored  # not every checkpoint says where its course stood

    def _lessons(self, most: int) -> Iterator[Numbers]:
        yield self._samples[self._step % len(self._samples) :][:most]


class _PlannedCourse(_Course):
    def __init__(self, spec: SituationalSpec, cog: Backend, step: int, teacher: Teacher) -> None:
        super().__init__(spec, cog, step)
        self._teacher, self._queue = teacher, np.zeros((0, self._design.inputs + 1), np.int64)
        lessons = spec.task.model_dump_json(exclude={"steps", "folder"}) + str(spec.numbers)
        self._name = np.frombuffer(hashlib.sha256(lessons.encode()).digest(), np.uint8)

    def _lessons(self, most: int) -> Iterator[Numbers]:
        y, answers = self._design.decision, self._planner.answers
        if not len(self._queue):
            self._queue = self._planner.round(self.cog.read(), self._step)
        for *situation, teach in self._queue[:most].tolist():
            key = tuple(situation)
            decision = answers.get(key) if teach == STORE else None
            if decision is None:
                answer = self._teacher.ask(self._values(situation))
                decision = (answer - np.asarray(y.origin)) / y.lsb
            self._planner.hear(key, teach, decision)
            self._queue = self._queue[1:]
            yield samples_of(self._design, np.array([situation]), decision[None], teach)

    def _values(self, situation: list[int]) -> Numbers:
        """The ends of a range are exact, because a teacher may refuse anything beyond them."""
        x, inputs = self._design.situation, self._spec.task.inputs
        values = np.asarray(x.origin) + x.lsb * situation
        inside = values.clip(inputs.low, inputs.high)
        return np.asarray(np.where(np.abs(inside - values) < SLACK * x.lsb, inside, values))

    def save(self) -> dict[str, Numbers]:
        answers = self._planner.answers
        return super().save() | {
            "course": self._name,
            "queue": self._queue,
            "checks": self._planner.checks,
            "asked": np.array(list(answers), np.int64).reshape(-1, self._design.inputs),
            "answers": np.array(list(answers.values()), float).reshape(-1, self._design.outputs),
        }

    def restore(self, saved: dict[str, Numbers]) -> None:
        super().restore(saved)
        if np.array_equal(saved.get("course", ()), self._name):  # else it was another teacher's
            self._queue, self._planner.checks = saved["queue"], saved["checks"]
            asked = map(tuple, saved["asked"].tolist())
            self._planner.answers.update(zip(asked, saved["answers"], strict=True))
