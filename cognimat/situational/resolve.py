"""Turning a user's situational spec into one with every key filled in."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from cognimat.boards.catalogue import find_board
from cognimat.errors import InputError
from cognimat.situational.tables import guessed_types, open_table, values_of
from cognimat.spec.refusals import one_for_each, refuse_keys
from cognimat.spec.schema import UNBOUNDED
from cognimat.spec.situational.design import RulesDesign
from cognimat.spec.situational.schema import MAX_RECEPTORS, MAX_RULES, Columns, SituationalSpec
from cognimat.spec.table import Table

_SIDES = ("inputs", "decisions")
_NEURAL = tuple(
    f"rules.{key}"
    for key in ("receptors", "known", "excitation", "threshold", "answer", "separate", "beyond")
)
#: With these, a spec is resolved already, and its table need not be at hand.
_FROM_TABLE = {
    *(f"task.{side}.{key}" for side in _SIDES for key in ("low", "high", "types")),
    *("task.steps", "rules.form", "rules.capacity", "rules.resolution"),
}


def resolve(spec: SituationalSpec) -> SituationalSpec:
    task, situations = spec.task, None
    if task.plant:
        spec = _with_plant(spec)
    else:
        refuse_keys(spec, "without a plant", "task.horizon", "score.episodes")
    if task.csv:
        refuse_keys(spec, "for a table, whose rows are its plan", "task.plan")
    if task.checkpoint and not (task.inputs.low and task.decisions.types):
        spec = _with_checkpoint(spec)
    table = None
    if task.csv and not spec.keys().keys() >= _FROM_TABLE:
        spec, table = _with_table(spec)
    for side in _SIDES:
        spec = _with_columns(spec, side, table)
    names = [name.strip().casefold() for side in _SIDES for name in _columns(spec, side).columns]
    if len(set(names)) < len(names):
        raise InputError("two columns have the same name; rename one", key="task")
    if table:
        situations = np.unique(values_of(table, spec.task.inputs), axis=0)
    spec = _with_sizes(spec, situations)
    if spec.rules.form == "neural":
        spec = _with_neurons(spec, situations)
    else:
        refuse_keys(spec, "for the bracket", *_NEURAL)
    spec = _with_settings(spec)
    spec = spec.parse(spec.everything(), spec.file)
    RulesDesign(spec)
    return spec


def _columns(spec: SituationalSpec, side: str) -> Columns:
    columns: Columns = getattr(spec.task, side)
    return columns


def _check_order(spec: SituationalSpec, side: str, names: Sequence[str], owner: str) -> None:
    """Columns match by position. They may have new names, but not each other's."""
    theirs = [name.strip().casefold() for name in names]
    for place, name in enumerate(_columns(spec, side).columns or ()):
        if name.strip().casefold() in theirs[:place] + theirs[place + 1 :]:
            message = f"{owner} has {', '.join(names)}; list them in that order"
            raise InputError(message, key=f"task.{side}")


def _with_plant(spec: SituationalSpec) -> SituationalSpec:
    from cognimat.tasks.predictive import find_process

    process = find_process(spec.task.plant or "")
    found: dict[str, Any] = {"task.horizon": process.horizon, "score.episodes": 100}
    for side, part in zip(_SIDES, (slice(-1), slice(-1, None)), strict=True):
        names = process.names[part]
        if len(_columns(spec, side).columns or names) != len(names):
            raise InputError(f"the plant has {', '.join(names)}; leave it out", key=f"task.{side}")
        _check_order(spec, side, names, "the plant")
        for key, values in (
            ("columns", process.names),
            ("low", process.low),
            ("high", process.high),
        ):
            found[f"task.{side}.{key}"] = list(values[part])
    return spec.defaulting(found)


def _with_checkpoint(spec: SituationalSpec) -> SituationalSpec:
    """The ranges that the other cog's spec gives, where they are finite."""
    from cognimat.situational.teachers import saved_teacher

    theirs, found = saved_teacher(spec).spec, {}
    keys = theirs.keys()
    for side, own in zip(_SIDES, ("inputs", "actions"), strict=True):
        space = getattr(getattr(theirs, "task", None), own, None)
        known = {key: keys.get(f"task.{side}.{key}") for key in ("columns", "types", "low", "high")}
        _check_order(spec, side, known["columns"] or (), "the checkpoint")
        if space is not None and hasattr(space, "bounds") and (space.low or space.levels):
            known |= dict(zip(("low", "high"), space.bounds, strict=True))
            known["types"] = ["ordinal" if space.levels else "real"]
        if side == "inputs" and "features.low" in keys and "net.neurons" not in keys:
            known |= {end: keys[f"features.{end}"] for end in ("low", "high")}
        for key, values in known.items():
            if values and (key in ("columns", "types") or np.abs(values).max() < UNBOUNDED):
                found[f"task.{side}.{key}"] = values
    return spec.defaulting(found)


def _with_table(spec: SituationalSpec) -> tuple[SituationalSpec, Table]:
    task = spec.task
    for side in (side for side in _SIDES if not _columns(spec, side).columns):
        raise InputError('name its columns, such as ["speed", "load"]', key=f"task.{side}")
    table = open_table(task.folder_for(spec.file) / (task.csv or ""), task.inputs, task.decisions)
    types = {f"task.{s}.types": guessed_types(table, _columns(spec, s).columns) for s in _SIDES}
    return spec.defaulting(types), table


def _with_columns(spec: SituationalSpec, side: str, table: Table | None) -> SituationalSpec:
    key, given = f"task.{side}", _columns(spec, side)
    count = len(given.columns or max(given.low or [], given.high or [], given.types or [], key=len))
    letter = "x" if side == "inputs" else "y"
    missing = InputError("give `low` and `high`, with an entry for each column", key=key)
    if not count:
        raise missing
    names = [f"{letter}{n}" for n in range(count)]
    spec = spec.defaulting({f"{key}.columns": names, f"{key}.types": ["real"]})
    spec = one_for_each(spec, count, side, *(f"{key}.{part}" for part in ("low", "high", "types")))
    columns, ends = _columns(spec, side), np.full((2, count), np.nan)
    if table:
        values = values_of(table, columns, gaps=side == "decisions" and bool(spec.rules.separate))
        ends = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
        ends += np.outer([-1, 1], ends[0] == ends[1]) * np.maximum(1, np.abs(ends))
    ends = np.array(
        [given or found for given, found in zip((columns.low, columns.high), ends, strict=True)]
    )
    for n, kind in enumerate(columns.types):
        if kind not in ("real", "ordinal"):
            ends[:, n] = 0, 1 if kind == "boolean" else len(kind) - 1
        if np.isnan(ends[:, n]).any():
            raise missing
        if not ends[1, n] - ends[0, n] > 1e-100 or (kind == "ordinal" and (ends[:, n] % 1).any()):
            raise InputError(
                f"{columns.columns[n]} runs from {ends[0, n]:g} to {ends[1, n]:g}; give a `low` "
                "below `high`, and whole numbers for an ordinal",
                key=key,
            )
    return spec.changed({f"{key}.low": ends[0].tolist(), f"{key}.high": ends[1].tolist()})


def _power_of_two(least: float) -> int:
    return 1 << max(1, math.ceil(math.log2(least)))


def _values_along(situations: Any) -> list[int]:
    return [len(np.unique(column)) for column in situations.T]


def _with_sizes(spec: SituationalSpec, situations: Any) -> SituationalSpec:
    """The neural form suits situations on a grid, and the bracket those that are scattered."""
    inputs = len(spec.task.inputs.columns)
    if situations is None:
        spec = spec.defaulting({"rules.capacity": 256})
        capacity = spec.rules.capacity
        gridded = bool(spec.task.source or spec.task.plan) and 3**inputs <= capacity
        steps = (inputs + 2) * capacity + 64
    else:
        rows = len(situations)
        if rows > MAX_RULES and not spec.rules.capacity:
            raise InputError(
                f"the table has {rows:,} situations, and a cog holds up to {MAX_RULES:,}; say how "
                "many rules to thin it out to",
                key="rules.capacity",
            )
        spec = spec.defaulting({"rules.capacity": _power_of_two(max(rows, 16))})
        fits = rows <= spec.rules.capacity
        along = _values_along(situations)
        gridded = fits and math.prod(along) <= 1.25 * rows and max(along) <= MAX_RECEPTORS
        steps = rows if fits else min(2 * rows, 32 * spec.rules.capacity)
    neural = spec.rules.reach is None and (gridded or spec.keys().keys() & set(_NEURAL))
    spec = spec.defaulting({"rules.form": "neural" if neural else "bracket", "task.steps": steps})
    if spec.task.csv:
        return spec.defaulting({"task.conflicts": "refuse"})
    return spec.defaulting({"task.plan": "refine" if spec.rules.form == "neural" else "random"})


def _with_neurons(spec: SituationalSpec, situations: Any) -> SituationalSpec:
    refuse_keys(spec, "for the neural form", "rules.reach")
    inputs, capacity, known = spec.task.inputs, spec.rules.capacity, spec.rules.known
    count = len(inputs.columns)
    if known and len(known) != count:
        raise InputError(f"give a list for each of the {count} inputs", key="rules.known")
    listed, even = max(map(len, known or [[]])), capacity ** (1 / count)
    if situations is not None:
        receptors = min(capacity, _power_of_two(max(_values_along(situations)) + listed))
    elif spec.task.plan == "random":
        receptors = int(even + 1e-9)
    else:
        receptors = min(capacity, _power_of_two(2 * even))
    plain = {"excitation": "product", "answer": "mean", "separate": False, "beyond": "hold"}
    plain |= {"receptors": min(MAX_RECEPTORS, max(2, listed, receptors))}
    spec = spec.defaulting({f"rules.{key}": value for key, value in plain.items()})
    rules, summed = spec.rules, spec.rules.excitation == "sum"
    if rules.receptors < listed:
        raise InputError(
            f"is less than the {listed} in rules.known; raise it", key="rules.receptors"
        )
    if rules.beyond == "extrapolate" and (summed or rules.answer != "mean"):
        raise InputError('needs excitation = "product" and answer = "mean"', key="rules.beyond")
    if (rules.threshold or 0) >= (most := count if summed else 1):
        raise InputError(f"no rule can pass it; give less than {most}", key="rules.threshold")
    found: dict[str, Any] = {"rules.threshold": most - 1.0}
    if spec.task.plan == "random":  # random points jam a line at three quarters of even spacing
        apart = 0.7 * np.subtract(inputs.high, inputs.low) / (rules.receptors - 1)
        found["rules.resolution"] = [float(f"{each:.4g}") for each in apart]
    return spec.defaulting(found)


def _with_settings(spec: SituationalSpec) -> SituationalSpec:
    decisions, rules, board = spec.task.decisions, spec.rules, find_board(spec.hardware.board)
    inputs, outputs = len(spec.task.inputs.columns), len(decisions.columns)
    low, high = np.array([decisions.low, decisions.high])
    tolerance = [
        float(f"{each:.4g}") for each in np.where(decisions.discrete, 0, (high - low) / 100)
    ]
    # A lane has a multiplier for each input and decision, at most. Small parts lack the logic.
    lanes = min(16, board.dsp_blocks // (inputs + outputs)) if board.lanes > 1 else 1
    spec = spec.defaulting(
        {
            "rules.tolerance": tolerance,
            "rules.resolution": [0.0],
            "rules.fallback": np.where(decisions.discrete, low, (low + high) / 2).tolist(),
            "numbers.situation": "Q2.14",
            "numbers.decision": "Q2.14",
            "numbers.certainty": "UQ1.12" if inputs < 4 else "UQ1.15",
            "hardware.lanes": max(1, min(lanes, rules.capacity // 16)),
            "score.situations": 1000,
        }
    )
    spec = one_for_each(spec, outputs, "decisions", "rules.tolerance", "rules.fallback")
    return one_for_each(spec, inputs, "inputs", "rules.resolution")
