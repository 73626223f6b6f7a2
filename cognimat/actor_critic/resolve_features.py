"""Defaults of the encoder: which one, over what ranges, and how fine."""

import itertools
import math

import numpy as np

from cognimat.actor_critic.resolve_task import Seen
from cognimat.errors import InputError
from cognimat.spec.actor_critic.schema import MAX_TILED_INPUTS, ActorCriticSpec
from cognimat.spec.encoding import Tiling
from cognimat.spec.refusals import one_for_each, refuse_keys
from cognimat.spec.schema import UNBOUNDED

MAX_CELLS = 1 << 12
#: Beyond this, tiles that see every input are too many to fill, and too small to generalise.
LARGEST_JOINT_GRID = 1 << 16


def choose_encoder(spec: ActorCriticSpec) -> ActorCriticSpec:
    space, given = spec.task.inputs, spec.features
    if given.edges:
        encoder = "boxes"
    elif given.tilings or given.tiles:
        encoder = "tiles"
    elif (spec.task.actions is None and not space.levels) or space.size > MAX_TILED_INPUTS:
        encoder = "raw"
    else:
        encoder = "one-hot" if space.levels and space.size <= 4 else "tiles"
    return spec.defaulting({"features.encoder": encoder})


def resolve_features(
    spec: ActorCriticSpec, seen: Seen | None, most_tilings: int
) -> ActorCriticSpec:
    if spec.features.encoder == "raw":
        return _resolve_raw(spec, seen)
    space, given = spec.task.inputs, spec.features
    refuse_keys(
        spec, 'unless the encoder is "raw"', "features.centre", "features.spread", "features.bias"
    )
    if space.size > MAX_TILED_INPUTS:
        raise InputError(
            f'takes {MAX_TILED_INPUTS} inputs at most; use "raw"', key="features.encoder"
        )
    if given.tiles is not None and len(given.tiles) == 1:
        spec = spec.changed({"features.tiles": given.tiles * space.size})
    for key in ("tiles", "low", "high", "edges"):
        if len(getattr(spec.features, key) or range(space.size)) != space.size:
            raise InputError(
                f"give one entry for each of the {space.size} inputs", key=f"features.{key}"
            )

    encoder: str = spec.features.encoder
    if given.edges and encoder != "boxes":
        raise InputError('needs `encoder = "boxes"`', key="features.edges")
    if encoder == "tiles":
        return _resolve_tiles(_resolve_ranges(spec), seen, most_tilings)
    if encoder == "boxes":
        spec = _resolve_boxes(spec)
    elif not space.levels:
        raise InputError(
            '"one-hot" needs discrete inputs; use "tiles" or "boxes"', key="features.encoder"
        )
    elif given.low or given.high:
        raise InputError('"one-hot" takes no `low` or `high`; leave them out', key="features")

    counts = space.levels if encoder == "one-hot" else [len(row) + 1 for row in spec.features.edges]
    implied = {"tiles": counts, "tilings": 1, "groups": [list(range(space.size))]}
    for key, value in implied.items():
        if getattr(spec.features, key) not in (None, value):
            raise InputError(f"is {value} for this encoder; leave it out", key=f"features.{key}")
    return spec.defaulting({f"features.{key}": value for key, value in implied.items()})


def _resolve_raw(spec: ActorCriticSpec, seen: Seen | None) -> ActorCriticSpec:
    """x = (input − centre) / spread, which should lie mostly within ±1."""
    unused = ("tilings", "tiles", "edges", "groups", "bank_size")
    refuse_keys(spec, "for raw features", *(f"features.{key}" for key in unused))
    size, given = spec.task.inputs.size, spec.features
    lists = (f"features.{key}" for key in ("centre", "spread", "low", "high"))
    spec = one_for_each(spec, size, "inputs", *lists)
    spec = spec.defaulting({"features.bias": spec.task.source is not None})
    if given.centre and given.spread:
        return spec
    if seen and spec.task.csv and not (given.low or given.high):
        centre, spread = seen.centre, 2 * seen.deviation
    else:
        spec = _resolve_ranges(spec)
        low, high = np.array(spec.features.low), np.array(spec.features.high)
        # A vector that is about 1 in size already is taken to be the caller's own features.
        reach = np.maximum(-low, high)
        own = reach.max() <= 2 and reach.min() >= 1 / 4
        centre, spread = (
            (np.zeros(size), np.ones(size)) if own else ((low + high) / 2, (high - low) / 2)
        )
    return spec.defaulting({"features.centre": centre.tolist(), "features.spread": spread.tolist()})


def _resolve_ranges(spec: ActorCriticSpec) -> ActorCriticSpec:
    low, high = spec.task.inputs.bounds
    high = [top + (top == bottom) for bottom, top in zip(low, high, strict=True)]
    spec = spec.defaulting({"features.low": low, "features.high": high})
    ranges = list(enumerate(zip(spec.features.low, spec.features.high, strict=True)))
    if open_ended := [d for d, ends in ranges if not all(abs(end) < UNBOUNDED for end in ends)]:
        raise InputError(
            f"the observation has no finite range in dimension {', '.join(map(str, open_ended))}; "
            f"give features.low and features.high, each with {len(ranges)} numbers",
            key="features.low",
        )
    for d, (bottom, top) in ranges:
        if top - bottom < 1 / UNBOUNDED:
            raise InputError(
                f"must be above features.low[{d}], {bottom:g}", key=f"features.high[{d}]"
            )
    return spec


def _resolve_boxes(spec: ActorCriticSpec) -> ActorCriticSpec:
    size, edges = spec.task.inputs.size, spec.features.edges
    if edges is None:
        features = (spec := _resolve_ranges(spec)).features
        counts = features.tiles or [max(2, min(16, round(1296 ** (1 / size))))] * size
        if max(counts) > 256:
            raise InputError("an input can have 256 boxes at most", key="features.tiles")
        rows = zip(features.low, features.high, counts, strict=True)
        edges = [np.linspace(low, high, n + 1)[1:-1].tolist() for low, high, n in rows]
    if not any(edges) or any(a >= b for row in edges for a, b in itertools.pairwise(row)):
        raise InputError(
            "give at least one edge, and each input's in rising order", key="features.edges"
        )
    # The outer boxes have no end, so the inputs' codes need only reach past the outer edges.
    margins = [(row[-1] - row[0] or abs(row[0]) or 1.0) if row else 1.0 for row in edges]
    low = [min(row, default=0.0) - margin for row, margin in zip(edges, margins, strict=True)]
    high = [max(row, default=0.0) + margin for row, margin in zip(edges, margins, strict=True)]
    spec = spec.defaulting({"features.edges": edges, "features.low": low, "features.high": high})
    spec = _resolve_ranges(spec)
    for d, row in enumerate(edges):
        if row and not spec.features.low[d] <= row[0] <= row[-1] <= spec.features.high[d]:
            raise InputError(
                "must lie between features.low and features.high", key=f"features.edges[{d}]"
            )
    return spec


def _resolve_tiles(spec: ActorCriticSpec, seen: Seen | None, most_tilings: int) -> ActorCriticSpec:
    space, given = spec.task.inputs, spec.features
    size = space.size
    joint = size <= 4 or (given.tiles is not None and math.prod(given.tiles) <= LARGEST_JOINT_GRID)
    tilings = min(8 if joint else 32, most_tilings)
    spec = spec.defaulting({"features.tilings": max(tilings, len(given.groups or ()))})
    tilings = spec.features.tilings
    spec = spec.defaulting(
        {"features.groups": _cover(size, size if joint else 3 if size < 8 else 4, tilings)}
    )
    groups = spec.features.groups
    if len(groups) > tilings or not all(
        group and len(set(group)) == len(group) and set(group) <= set(range(size))
        for group in groups
    ):
        raise InputError(
            f"give at most {tilings} lists, each of different inputs from 0 to {size - 1}",
            key="features.groups",
        )

    across = {1: 32, 2: 12, 3: 10}.get(max(map(len, groups)), 8)
    tiles = [min(across, count) for count in space.levels] or [across] * size
    if seen and not joint and not space.levels:
        # Declared bounds can be far wider than what occurs, so fit the tiles to the latter.
        span = np.subtract(given.high, given.low)
        fine = np.clip(1.25 * span / np.maximum(seen.deviation, span / 100), across, 32)
        tiles = np.where(seen.at_bounds, 2, fine).astype(int).tolist()
    spec = spec.defaulting({"features.tiles": tiles})
    tiling = Tiling(spec.features.tiles, tilings, groups, bank_size=1)
    if max(tiling.last_cells) >= MAX_CELLS:
        most = MAX_CELLS >> tiling.cell_bits
        raise InputError(f"with {tilings} tilings, use {most} at most", key="features.tiles")
    return spec


def _cover(inputs: int, size: int, count: int) -> list[list[int]]:
    """Up to `count` groups of `size` inputs, which use each input and each pair about as often."""
    if size == inputs:
        return [list(range(inputs))]
    size = max(size, -(-inputs // count))
    together, random = np.zeros((inputs, inputs)), np.random.RandomState(0)
    groups: list[list[int]] = []
    for _ in range(count):
        group: list[int] = []
        while len(group) < size:
            use = together.diagonal()
            # The noise keeps the same few groups from coming round again and again.
            cost = (
                together[group].sum(axis=0)
                + use
                + inputs * count * (use > 0)
                + 3 * random.rand(inputs)
            )
            cost[group] = np.inf
            group.append(int(cost.argmin()))
        together[np.ix_(group, group)] += 1
        groups.append(sorted(group))
    return groups
