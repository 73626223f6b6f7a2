"""Turning a user's cognitive-map spec into one with every key filled in, and its files read."""

import hashlib
import json
import math
from typing import Any

import numpy as np

from cognimat import kinds
from cognimat.boards.catalogue import find_board
from cognimat.cognitive_map.headings import check_headings
from cognimat.errors import InputError
from cognimat.spec.cognitive_map.design import NEGLIGIBLE, Folding, MapDesign
from cognimat.spec.cognitive_map.reading import DRAWING_KEYS, map_of_keys
from cognimat.spec.cognitive_map.roster import Roster, is_classical, scale_of
from cognimat.spec.cognitive_map.schema import Graph, MapSpec, Note
from cognimat.spec.formats import Format
from cognimat.spec.refusals import refuse_keys
from cognimat.spec.schema import Spec, assign
from cognimat.spec.table import plain

_OF_THE_TASK = ("csv", "plant", "folder", "options", "steps")
_LISTS_OF_TABLES = ("concepts", "scenarios", "map.fragments")
_CLASSICAL: dict[str, Any] = {"activation": "logistic", "steepness": 1.0, "limit": 1.0}
#: The keys that each rule has, and their defaults.
_RULES: dict[str, dict[str, Any]] = {
    "published": {"activation": "tanh", "steepness": 1.0, "a": 1.0, "b": 1.0, "limit": 7.0},
    "pulse": {"a": 0.0, "b": 1.0, "limit": 100.0},
}
#: A range that comes from a log reaches this share of the log's own beyond it, at either end.
_HEADROOM = 0.25


def resolved(spec: Spec) -> MapSpec:
    """For the Python interface, which takes a spec as `cognimat.load` gives it."""
    if not isinstance(spec, MapSpec):
        raise InputError('this is for a map; use kind = "cognitive-map"', key="kind")
    return kinds.resolve(spec)


def resolve(spec: MapSpec) -> MapSpec:
    # A large graph is dear to copy, so the other keys are worked out beside it.
    graph = spec.graph
    spec = spec.parse(spec.model_dump(exclude={"graph"}, exclude_unset=True), spec.file)
    for key in sorted(spec.task.model_fields_set - set(_OF_THE_TASK)):
        raise InputError(
            "has no meaning for a map, whose [[concepts]] name their columns; leave it out",
            key=f"task.{key}",
        )
    if spec.task.options and not spec.task.plant:
        raise InputError("needs task.plant; leave it out", key="task.options")
    own = _RULES.get(spec.map.rule, _CLASSICAL)
    others = (f"map.{key}" for key in _RULES["published"] if key not in own)
    refuse_keys(spec, f"under the {spec.map.rule} rule", *others)
    spec = spec.defaulting({f"map.{key}": value for key, value in own.items()})

    if graph is None:
        graph = _with_log(spec, _graph_of(spec))
    elif graph.keys_sha256 != _keys_sha256(spec):
        raise InputError(
            "holds the map that other keys of [map] gave; delete it to read the map afresh, or "
            "change graph.weights",
            key="graph",
        )
    whole = spec.model_copy(update={"graph": graph})
    roster = Roster(whole)
    for n, scenario in enumerate(spec.scenarios):  # now, and not at the end of a long run
        for name in (*scenario.clamp, *scenario.impulse):
            roster.finder.index(name, f"scenarios[{n}]")
    usual = {"hardware.lanes": find_board(spec.hardware.board).lanes}
    usual |= {"task.steps": _steps(whole, roster)}
    formats = {f"numbers.{key}": str(form) for key, form in _formats(whole, roster).items()}
    spec = spec.defaulting(usual | formats)
    # Lists of tables stay as they were written, so that a checkpoint knows its own spec again.
    tables = {key: each for key, each in spec.keys().items() if key in _LISTS_OF_TABLES}
    spec = spec.parse(assign(spec.everything(), tables) | {"graph": graph}, spec.file)
    MapDesign(spec)
    return spec


def _sha256(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:16]


def _keys_sha256(spec: MapSpec) -> str:
    return _sha256(spec.map.model_dump(include=DRAWING_KEYS, exclude_none=True))


def _graph_of(spec: MapSpec) -> Graph:
    drawn = map_of_keys(spec.map, spec.task.folder_for(spec.file))
    places = {name: j for j, name in enumerate(drawn.names)}
    weights = list(drawn.edges.values())
    lists = {
        "names": drawn.names,
        "sources": [places[source] for source, _ in drawn.edges],
        "targets": [places[target] for _, target in drawn.edges],
        "signs": "".join("?" if math.isnan(w) else "0+-"[(w > 0) - (w < 0)] for w in weights),
        "weights": np.nan_to_num(weights).tolist(),
    }
    return Graph.model_validate(
        {
            "keys_sha256": _keys_sha256(spec),
            "map_sha256": _sha256(lists),
            **lists,
            "offsets": [0.0] * len(places),
            "notes": [{"concept": places[name], **note} for name, note in drawn.notes.items()],
            "scenarios": [{"name": name, "clamp": c} for name, c in drawn.scenarios.items()],
        }
    )


def _with_log(spec: MapSpec, graph: Graph) -> Graph:
    """A concept that has a column is measured. Its range comes from the rows for `fit` alone."""
    if not spec.task.source:
        return graph
    from cognimat.tasks.measurements import held_out, log_headings, whole_log

    notes = {note.concept: note.model_dump(exclude_none=True) for note in graph.notes}

    def noted() -> Graph:
        made = [Note.model_validate(note | {"concept": j}) for j, note in sorted(notes.items())]
        return graph.model_copy(update={"notes": made})

    columns = [concept.column for concept in spec.concepts if concept.column]
    headings = {plain(each): each for each in log_headings(spec, [*graph.names, *columns])}
    in_log = {j for j, name in enumerate(graph.names) if plain(name) in headings}
    notes |= {j: notes.get(j, {}) | {"logged": True} for j in in_log}
    # An initial value in a concept's units cannot be judged before its range is known.
    concepts = [concept.model_copy(update={"initial": None}) for concept in spec.concepts]
    roster = Roster(spec.model_copy(update={"graph": noted(), "concepts": concepts}))
    if not roster.measured:
        raise InputError(
            "has no column with a concept's name; give some of [[concepts]] their `column`",
            key=f"task.{spec.task.source}",
        )
    for concept in spec.concepts:
        j = roster.finder.index(concept.name, "concepts")
        is_sensor = concept.tolerance or concept.fusion or concept.k1 or concept.k2
        if is_sensor and concept.measured is None and not (concept.column or j in in_log):
            raise InputError(
                f"has no column for {concept.name!r:.60}, which has a tolerance or a fusion; give "
                "the concept its `column`, or set its `measured` to false",
                key=f"task.{spec.task.source}",
            )
    rows = whole_log(spec, roster)
    if spec.task.csv:
        used = {*map(plain, (*graph.names, *columns))}
        left_out = sorted({*range(len(graph.names))} - {*roster.measured})
        check_headings(
            [heading for folded, heading in headings.items() if folded not in used],
            [graph.names[j] for j in left_out if roster.said(j, "measured") is None],
        )
    early = np.ma.masked_invalid(rows[: held_out(len(rows))])
    open_ended = {
        j: (float(early[:, k].min()), float(early[:, k].max()))
        for k, j in enumerate(roster.measured)
        if not roster.said(j, "range") and early[:, k].count()
    }
    bottom, top = scale_of(spec.map)
    if not all(bottom <= low and high <= top for low, high in open_ended.values()):
        for j, (low, high) in open_ended.items():
            room = _HEADROOM * (high - low) or abs(low) or 1.0
            notes[j] = notes.get(j, {}) | {"range": [low - room, high + room]}
    return noted()


def _steps(spec: MapSpec, roster: Roster) -> int:
    if spec.task.steps or not spec.task.source:
        return spec.task.steps or 1000
    from cognimat.tasks.measurements import whole_log

    return len(whole_log(spec, roster)) * roster.ticks - 1


def _formats(spec: MapSpec, roster: Roster) -> dict[str, Format]:
    """16 bits where a multiplier takes them, and wider as far as the map or `fit` needs."""

    def holding(largest: float, least_fraction: int) -> Format:
        integer = max(2, 1 + int(largest).bit_length())
        return Format(integer, max(16 - integer, least_fraction))

    folding, keys = Folding(spec), spec.map
    weights, biases = map(np.abs, folding.fold(spec.graph.weights, roster.biases))
    finest = math.ceil(-math.log2(weights[weights >= NEGLIGIBLE].min(initial=1)))
    if spec.task.source and spec.fit.iterations:
        reach = np.maximum(np.abs(spec.graph.weights), spec.fit.max_weight)
        weights, biases = folding.fold(reach, np.abs(roster.biases) + bias_reach(spec))
    value = holding(keys.limit + (keys.rule == "rescaled") / 2, 12)
    gains = [keys.a, keys.b, keys.steepness] * (not is_classical(keys))
    return {
        "value": value,
        "weight": holding(weights.max(), max(10, finest)),
        "bias": holding(biases.max(), 14),
        "gain": holding(max(filter(None, gains), default=1), 10),
        "potential": Format(5, 13),
    }


def bias_reach(spec: MapSpec) -> Any:
    """How far `fit` may move each bias: enough to offset all of the concept's edges."""
    return spec.fit.max_weight * np.bincount(spec.graph.targets, minlength=len(spec.graph.names))
