"""How well the rules do: in a loop with the plant, or else beside their teacher."""

import time
from functools import lru_cache
from typing import Any

import numpy as np

from cognimat.golden.cog import Backend
from cognimat.golden.jit import Numbers
from cognimat.search.journal import key_of
from cognimat.situational.tables import open_table, values_of
from cognimat.situational.teachers import Teacher
from cognimat.spec.situational.schema import SituationalSpec
from cognimat.tasks.predictive import closed_loop, find_process, optimiser

_PLANNING_EPISODES = 20
#: The last teacher's answers on the examination. Every point of a learning curve needs them.
_examination: dict[str, tuple[Numbers, Numbers]] = {}


def answers(model: Backend, situations: Numbers) -> dict[str, Numbers]:
    samples = np.zeros((len(situations), len(model.layout.sample.columns)))
    samples[:, : situations.shape[1]] = situations
    return model.layout.result.split(model.run_reals(samples))


def score(spec: SituationalSpec, model: Backend) -> float:
    if spec.task.plant:
        return -float(controlled(spec, model)[0].mean())
    return 0.0 - error(spec, model)


def controlled(spec: SituationalSpec, model: Backend) -> tuple[Numbers, Numbers]:
    """The cost of each of the score's episodes, and their points."""
    process, rule = find_process(spec.task.plant or ""), spec.score
    return closed_loop(process, lambda x: answers(model, x)["decision"], rule.episodes, rule.seed)


def optimised(spec: SituationalSpec) -> tuple[Numbers, Numbers, float]:
    """The same under the plant's optimiser, and the processor's seconds for one of its answers."""
    return _optimised(spec.task.plant, spec.task.horizon, spec.score.episodes, spec.score.seed)


def visited(spec: SituationalSpec) -> Numbers:
    """States that the plant passes through under its optimiser, from starts that no score has."""
    points = _optimised(spec.task.plant, spec.task.horizon, _PLANNING_EPISODES, (spec.seed, 1))[1]
    return points.reshape(-1, points.shape[-1])[:, :-1]


@lru_cache(128)
def _optimised(
    plant: str, horizon: int, episodes: int, seed: Any
) -> tuple[Numbers, Numbers, float]:
    process = find_process(plant)
    solve = optimiser(process, horizon)
    closed_loop(process, lambda x: x[:, 0], 1, 0)  # compiles, which must not be timed
    began = time.thread_time()
    costs, points = closed_loop(process, lambda x: np.array(list(map(solve, x))), episodes, seed)
    return costs, points, (time.thread_time() - began) / (episodes * process.steps)


def error(spec: SituationalSpec, model: Backend) -> float:
    """Root mean square, as a share of each decision's range. A miss counts with its fallback."""
    situations, taught = examination(spec)
    ranges = np.subtract(spec.task.decisions.high, spec.task.decisions.low)
    errors = ((answers(model, situations)["decision"] - taught) / ranges)[~np.isnan(taught)]
    return float(np.sqrt(np.square(errors).sum() / max(1, len(errors))))


def drawn(spec: SituationalSpec) -> Numbers:
    """The score's random situations."""
    inputs, random = spec.task.inputs, np.random.default_rng(spec.score.seed)
    top, shape = np.add(inputs.high, inputs.discrete), (spec.score.situations, len(inputs.low))
    situations = random.uniform(inputs.low, top, shape)
    return np.where(inputs.discrete, np.floor(situations), situations)


def examination(spec: SituationalSpec) -> tuple[Numbers, Numbers]:
    """Seeded situations with the teacher's decisions. A table can offer only its own rows."""
    task, count, random = spec.task, spec.score.situations, np.random.default_rng(spec.score.seed)
    file = task.folder_for(spec.file).resolve() / (task.csv or task.checkpoint or "")
    changed = file.is_file() and file.stat().st_mtime_ns
    if (key := key_of(task, spec.score, spec.rules.separate, file, changed)) in _examination:
        return _examination[key]
    if task.csv:
        table = open_table(file, task.inputs, task.decisions)
        rows = random.permutation(len(table.lines))[:count]
        situations = values_of(table, task.inputs)[rows]
        decisions = values_of(table, task.decisions, gaps=bool(spec.rules.separate))[rows]
    else:
        situations = drawn(spec)
        decisions = np.array(list(map(Teacher(spec).ask, situations)))
    _examination.clear()
    return _examination.setdefault(key, (situations, decisions))
