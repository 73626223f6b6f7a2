"""Turning a user's ensemble-net spec into one with every key filled in."""

from typing import Any

from cognimat.boards.catalogue import find_board
from cognimat.ensemble_net import patterns
from cognimat.ensemble_net.margins import with_constants, with_formats
from cognimat.errors import InputError
from cognimat.spec.ensemble_net.design import EnsembleDesign
from cognimat.spec.ensemble_net.schema import MAX_NEURONS, MAX_VOLUME, EnsembleNetSpec

_TASK_KEYS = ("patterns", "bits", "cue", "steps", "csv", "folder", "inputs.columns", "target")
_USUAL_NEURONS, _USUAL_VOLUME = 64, 16


def resolve(spec: EnsembleNetSpec) -> EnsembleNetSpec:
    task = spec.task
    for key in spec.keys():  # noqa: SIM118 - a spec is no dictionary
        if key.startswith("task.") and key.removeprefix("task.") not in _TASK_KEYS:
            raise InputError(
                "has no meaning for an ensemble net; give `patterns` or `csv`, and sizes in [net]",
                key=key,
            )
    if task.csv and (task.patterns or task.bits):
        raise InputError("give `csv`, or `patterns` and `bits`, but not both", key="task")
    if not task.csv and (task.inputs or task.target):
        raise InputError("only a table has columns; give `csv`, or leave them out", key="task")
    if task.bits and not task.patterns:
        raise InputError("is required beside `bits`; say how many to draw", key="task.patterns")

    spec, count = _sized_for_table(spec) if task.csv else _sized(spec)
    net = spec.net
    if net.cue_bits > net.volume:
        raise InputError(f"is more than net.volume, {net.volume}; lower it", key="net.cue_bits")
    spec = with_formats(with_constants(spec, count))
    plain = {"task.steps": max(count, 1) * spec.constants.ticks}
    spec = spec.defaulting(plain | {"hardware.lanes": find_board(spec.hardware.board).lanes})
    spec.evolve.check()
    spec = spec.parse(spec.everything(), spec.file)
    EnsembleDesign(spec)
    return spec


def _sized(spec: EnsembleNetSpec) -> tuple[EnsembleNetSpec, int]:
    """For random patterns, or for none. Also returns their number."""
    if spec.net.inputs is None:
        raise InputError("is required; give the number of bits in a pattern", key="net.inputs")
    spec, inputs = spec.defaulting({"net.outputs": 0}), spec.net.inputs
    if not spec.task.patterns:
        atoms = inputs + spec.net.outputs + spec.net.emotions
        sizes = {"neurons": _USUAL_NEURONS, "volume": min(atoms, _USUAL_VOLUME), "cue_bits": 1}
        return spec.defaulting({f"net.{key}": size for key, size in sizes.items()}), 0
    spec = spec.defaulting({"task.bits": max(inputs // 8, min(inputs, 2)), "task.cue": 0.5})
    fewest, most = spec.task.bits[0], spec.task.bits[-1]
    if not fewest <= most <= inputs:
        raise InputError(
            f"give one number, or the least and the most, up to the {inputs} of net.inputs",
            key="task.bits",
        )
    count = spec.task.patterns or 0
    return _fitted(spec, count, fewest, most + bool(spec.net.outputs), "task.bits"), count


def _sized_for_table(spec: EnsembleNetSpec) -> tuple[EnsembleNetSpec, int]:
    table = patterns.read_patterns(spec)
    inputs = len(spec.task.inputs.columns or ())
    columns: dict[str, Any] = {"inputs": inputs, "outputs": table.shape[1] - inputs}
    for key, size in columns.items():
        if getattr(spec.net, key) not in (None, size):
            raise InputError(f"the task has {size} such columns; leave it out", key=f"net.{key}")
    keys = {f"net.{key}": size for key, size in columns.items()}
    spec = spec.defaulting(keys | {"task.cue": 1.0 if spec.task.target else 0.5})
    fewest, most = (table[:, :inputs] > 0).sum(axis=1).min(), (table != 0).sum(axis=1).max()
    return _fitted(spec, len(table), int(fewest), int(most), "task.csv"), len(table)


def _fitted(spec: EnsembleNetSpec, count: int, fewest: int, most: int, key: str) -> EnsembleNetSpec:
    """A neuron for each pattern, links for the largest, and time for the smallest one's cue."""
    if most > MAX_VOLUME:
        raise InputError(
            f"a pattern has {most} bits set, and the limit is {MAX_VOLUME}; use fewer", key=key
        )
    if most > (spec.net.volume or most):
        raise InputError(f"is less than the {most} bits of a pattern; raise it", key="net.volume")
    if count > MAX_NEURONS and spec.net.neurons is None:
        raise InputError(
            f"{count:,} patterns are more than the {MAX_NEURONS:,} that a net can hold; use fewer, "
            "or set this key, and the net keeps the latest",
            key="net.neurons",
        )
    cue = int(patterns.cue_sizes(fewest, spec.task.cue))
    return spec.defaulting({"net.neurons": count, "net.volume": most, "net.cue_bits": cue})
