"""The patterns of a task, and cues for them. A row has −1, 0 or 1 for each atom of the net."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cognimat.errors import InputError
from cognimat.spec.ensemble_net.schema import MAX_PATTERNS, EnsembleNetSpec
from cognimat.spec.table import read_table

Patterns = NDArray[np.int8]

#: An inverting link's reverse current does not invert, so such patterns would overwrite each other.
INHIBITED_INPUT = "an input cannot be learnt as -1, since a cue could not tell it from 1; give 0"


def patterns_of(spec: EnsembleNetSpec, random: np.random.Generator | None = None) -> Patterns:
    """In the order in which they are shown. With `random`, others of the same sort."""
    net, task = spec.net, spec.task
    if task.csv:
        table = np.pad(read_patterns(spec), ((0, 0), (0, net.emotions)))
        return table if random is None else random.permutation(table)
    random, count = random or np.random.default_rng(spec.seed), task.patterns or 0
    rows = np.zeros((count, net.inputs + net.outputs + net.emotions), np.int8)
    sizes = random.integers(task.bits[0], task.bits[-1], count, endpoint=True)
    for row, size in zip(rows, sizes, strict=True):
        row[random.choice(net.inputs, size, replace=False)] = 1
        if net.outputs:
            row[net.inputs + random.integers(net.outputs)] = 1
    return rows


def read_patterns(spec: EnsembleNetSpec) -> Patterns:
    """The columns of `task.inputs`, and then those of `task.target`."""
    task = spec.task
    if not (task.csv and task.inputs and task.inputs.columns):
        raise InputError('a table needs `inputs = ["column", ...]`', key="task")
    names = [*task.inputs.columns, *(task.target or ())]
    if len({name.casefold() for name in names}) < len(names):
        raise InputError("names a column twice in `inputs` and `target`; drop one", key="task")
    table = read_table(file := task.folder_for(spec.file) / task.csv, names, labelled=True)
    if not 0 < len(table.lines) <= MAX_PATTERNS:
        raise InputError(f"has {len(table.lines):,} rows; give 1 to {MAX_PATTERNS:,}", file=file)
    values = np.column_stack([table.numbers(name) for name in names])
    lowest = np.where(np.arange(len(names)) < len(task.inputs.columns), 0, -1)
    for row, column in np.argwhere(~np.isin(values, (-1, 0, 1)) | (values < lowest))[:1]:
        no_bit = f"{table.columns[names[column]][row]!r:.40} is no bit; give 1 or 0"
        raise InputError(
            INHIBITED_INPUT if values[row, column] == -1 else no_bit,
            key=f"line {table.lines[row]}, column {names[column]}",
            file=file,
        )
    for row in np.flatnonzero(~(values[:, : len(task.inputs.columns)] > 0).any(axis=1))[:1]:
        raise InputError(
            "has no input that is 1, so nothing could recall it; remove the row",
            key=f"line {table.lines[row]}",
            file=file,
        )
    return values.astype(np.int8)


def cue_sizes(bits: Any, share: float) -> Any:
    """Rounded down, but never to 0."""
    return np.maximum(np.floor(np.multiply(bits, share) + 1e-9), 1)


def cues_for(spec: EnsembleNetSpec, rows: Patterns, random: np.random.Generator) -> Patterns:
    """Each keeps `task.cue` of its pattern's excited inputs, and nothing else."""
    cues = np.zeros_like(rows)
    excited = rows[:, : spec.net.inputs] > 0
    sizes = cue_sizes(excited.sum(axis=1), spec.task.cue).astype(int)
    for cue, inputs, size in zip(cues, excited, sizes, strict=True):
        cue[random.permutation(np.flatnonzero(inputs))[:size]] = 1
    return cues
