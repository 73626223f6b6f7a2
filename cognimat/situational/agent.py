"""A situational controller's agent."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cognimat.agent import Agent
from cognimat.errors import InputError
from cognimat.files import replace_keeping
from cognimat.golden.cog import Backend
from cognimat.golden.rule_neurons import RuleNeurons
from cognimat.golden.situational import SituationalModel
from cognimat.report.tables import csv_of
from cognimat.situational.advice import ADVICE, advice, table_advice
from cognimat.situational.session import run_codes, samples_of, session_for
from cognimat.situational.tables import cells_of, read_examples, rule_rows
from cognimat.situational.teachers import Function, checked, numbers_of
from cognimat.spec.situational.design import ASK, CORRECT, OUTCOMES, STORE, RulesDesign, codes_of
from cognimat.spec.situational.schema import SituationalSpec
from cognimat.tasks.session import Session

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]
_LOSSES = ("refused", "replaced", "crowded")
_ANY_REACH = 1e100


class Answer(NamedTuple):
    decision: NDArray[np.float64]  #: After a miss, `rules.fallback`.
    miss: bool
    edge: bool
    rules: tuple[int, ...]  #: The strongest, or the two of a bracket.


class Lesson(NamedTuple):
    outcome: str
    rule: int | None  #: The one that was added, revised or replaced.


class Explanation(NamedTuple):
    weights: dict[int, float]  #: By rule, the heaviest first. They sum to 1.
    rules: list[dict[str, Any]]  #: Their rows of the table.
    receptors: dict[str, dict[Any, float]]  #: By input, the certainty of each receptor.


class SituationalAgent(Agent):
    spec: SituationalSpec

    def __init__(self, spec: SituationalSpec, cog: Backend) -> None:
        super().__init__(spec, cog)
        self._design = RulesDesign(spec)
        self._told: set[str] = set()
        self._course: tuple[SituationalSpec, Function | None, Session] | None = None
        self._spans = [cog.layout.result.span(name) for name in ("miss", "edge", "rule")]

    def step(self, situation: Any) -> Answer:
        design, (miss, edge, rule) = self._design, self._spans
        sample, result = self.cog.wiring.sample.reals, self.cog.wiring.result.reals
        sample[: design.inputs] = numbers_of(situation, self.spec.task.inputs, "situation")
        sample[-design.groups :] = ASK
        self.cog.answer()
        self.steps += 1
        cells = result.tolist()
        misses, named = cells[miss], enumerate(cells[rule])
        rules = dict.fromkeys(int(number) for n, number in named if not misses[n % design.groups])
        return Answer(result[: design.outputs].copy(), any(misses), any(cells[edge]), tuple(rules))

    def run(self, samples: Mapping[str, ArrayLike]) -> dict[str, NDArray[np.float64]]:
        """`taught` is needed only with `teach`. The first loss of each sort is logged."""
        design = self._design
        if "teach" in samples:
            port = self.cog.layout.sample
            rows = port.join(samples)
            lessons = port.split(rows[rows[:, port.span("teach")].any(1)])
            for name, field in (("observation", design.situation), ("taught", design.decision)):
                codes_of(field, lessons[name], name)
        elif "taught" in samples:
            raise InputError(
                "is missing, so `taught` would be ignored; give 1 to learn", key="teach"
            )
        else:
            count = len(np.atleast_1d(samples.get("observation", ())))
            samples = {"taught": np.zeros((count, design.outputs)), **samples}
        results = super().run(samples)
        for name in _LOSSES if "teach" in samples else ():
            count = int((results["lesson"] == OUTCOMES.index(name)).sum())
            if count and name not in self._told:
                log.warning(ADVICE[name].format(count))
                self._told.add(name)
        return results

    def teach(self, situation: Any, decision: Any, *, always: bool = False) -> Lesson:
        """Learn the decision if the answer is wrong or, with `always`, in any case."""
        task, design = self.spec.task, self._design
        x = checked(situation, task.inputs, design.situation, "situation")
        y = checked(decision, task.decisions, design.decision, "decision")
        teach = np.full((1, design.groups), STORE if always else CORRECT)
        result = self.run({"observation": [x], "taught": [y], "teach": teach})
        outcome, slot = OUTCOMES[int(result["lesson"][0])], int(result["slot"][0])
        rule = slot if outcome in ("added", "revised", "replaced") else None
        return Lesson(outcome, rule)

    def learn(self, steps: int | None = None, teacher: Function | None = None) -> None:
        """Run the teacher loop, by default for `task.steps` and with the spec's teacher."""
        if not (steps is None or (isinstance(steps, int | np.integer) and steps >= 0)):
            raise InputError("give a whole number, and a function as `teacher=`", key="steps")
        if not (teacher or self.spec.task.source):
            raise InputError("the spec names none; pass a function", key="teacher")
        # A new course first checks every rule, which may take all of `steps`. A table may have
        # been edited, and finds its own place.
        afresh = steps is None or (self.spec.task.csv and not teacher)
        if afresh or not self._course or self._course[:2] != (self.spec, teacher):
            self._course = self.spec, teacher, session_for(self.spec, self.cog, teacher, self.steps)
        steps = self.spec.task.steps if steps is None else int(steps)
        self._course[2].advance(steps)
        self.steps += steps
        for line in advice(self.cog.read()):
            log.warning(line)

    def explain(self, situation: Any) -> Explanation:
        """Every rule that has a part in the answer, as the golden model finds. It takes no step."""
        state, inputs, field = self.cog.read(), self.spec.task.inputs, self._design.situation
        model = self._model()
        model.write(state)
        answer = SituationalAgent(self.spec, model).step(situation)
        weights = model.rules.weights[: model.rules.heard[0]]
        order = [k for k in np.argsort(-weights, kind="stable") if weights[k] and weights.sum() > 0]
        shares = {int(model.rules.names[k]): float(weights[k] / weights.sum()) for k in order}
        if not any(self._design.blended):  # each decision is that of one rule
            givers = answer.rules[: self._design.groups]
            shares = {rule: 1 / len(givers) for rule in givers}
        receptors: dict[str, dict[Any, float]] = {}
        if isinstance(model.form, RuleNeurons):
            r = model.form.receptors
            for d, name in enumerate(inputs.columns):
                excited = dict(zip(r.slots[d], (r.certainties[d] / r.one).tolist(), strict=True))
                receptors[name] = {
                    cells_of(inputs, field, r.low[slot])[d]: excited.get(slot, 0.0)
                    for slot in r.order[d, : r.used[d]]
                }
        return Explanation(shares, _by_heading(rule_rows(self.spec, state, shares)), receptors)

    def tune(self, keys: Mapping[str, Any]) -> None:
        spec = self.spec
        if "rules.reach" in keys and not self._design.neural and spec.rules.reach is None:
            self.spec = spec.changed({"rules.reach": _ANY_REACH})  # the same, with a key to tune
        try:
            super().tune(keys)
        except BaseException:
            self.spec = spec
            raise

    def rules(self) -> list[dict[str, Any]]:
        return _by_heading(rule_rows(self.spec, self.cog.read()))

    def save_rules(self, path: PathLike) -> None:
        """A file that this replaces moves to ``earlier/``."""
        replace_keeping(Path(path), csv_of(rule_rows(self.spec, self.cog.read())).encode())

    def load_rules(self, path: PathLike) -> None:
        """Put a table's rows in place of all rules. If any would be lost, nothing changes."""
        table, model = read_examples(Path(path), self.spec), self._model()
        model.write({"resolution": self.cog.read()["resolution"]})
        run_codes(model, samples_of(self._design, table.situations, table.decisions, STORE))
        state, rows = model.read(), int((~np.isnan(table.decisions)).any(1).sum())
        if state["rule.count"] < rows:
            raise InputError(
                f"its {rows:,} situations do not all fit; delete rows, raise rules.capacity or "
                "rules.receptors, or lower rules.resolution",
                file=Path(path),
            )
        for line in table_advice(self.spec, table):
            log.warning(line)
        self.cog.write({n: a for n, a in state.items() if n.startswith(("rule.", "receptor."))})
        self._course = None

    def _model(self) -> SituationalModel:
        return SituationalModel(RulesDesign(self.spec), fixed=self.cog.fixed)


def _by_heading(rows: list[list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
