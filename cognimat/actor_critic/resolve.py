"""Turning a user's actor–critic spec into one with every key filled in.

`docs/spec.md` states each default. They are written into checkpoints, so they may change freely.
"""

import itertools
import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from cognimat.boards.catalogue import Board, find_board
from cognimat.errors import InputError
from cognimat.spec.actor_critic.design import Design
from cognimat.spec.actor_critic.schema import MAX_UNITS, ActorCriticSpec
from cognimat.spec.encoding import Tiling
from cognimat.spec.schema import Space

log = logging.getLogger(__name__)

UNBOUNDED = 1e30  #: Some environments mark a missing bound with the largest float32.
MAX_CELLS = 1 << 12
VALUE_BITS = 9  #: Rewards are scaled so that values stay well within ±256.
QUEUE_BLOCKS = 14  #: Block RAM that is left for the queues, the tables and the counters.


def resolve(spec: ActorCriticSpec) -> ActorCriticSpec:
    board = find_board(spec.hardware.board)
    spec, spread = _resolve_task(spec)
    spec = _resolve_actor(spec)
    spec = _resolve_features(spec, board, spread)
    spec = _resolve_rates(spec)
    spec = _resolve_numbers(spec)
    spec = _resolve_memory(spec, board)
    spec = spec.defaulting({"hardware.lanes": board.lanes})
    spec = spec.parse(spec.everything(), spec.file)
    Design(spec)
    return spec


def _resolve_task(spec: ActorCriticSpec) -> tuple[ActorCriticSpec, Any]:
    """Fill in the spaces and the scale of rewards. Also returns how far each input spreads."""
    task, spread = spec.task, None
    found: dict[str, Any] = {
        "task.reward_scale": 1.0,
        "critic.offset": 0.0,
        "score.step_cap": 1000,
        "score.per_step": False,
    }
    if task.gym is None and None in (task.inputs, task.actions):
        raise InputError('give `gym = "an id"`, or declare `inputs` and `actions`', key="task")
    if task.gym and (None in (task.inputs, task.actions) or found.keys() - spec.keys()):
        from cognimat.tasks import environment

        with environment.opened(task, spec.file) as env, environment.guarded(task):
            for key, space in (("inputs", env.observation_space), ("actions", env.action_space)):
                described = environment.describe(space, actions=key == "actions")
                if getattr(task, key) is None:
                    spec = spec.changed({f"task.{key}": described})
                elif getattr(task, key).bounds != Space(**described).bounds:
                    raise InputError(
                        f"{task.gym} has {space}; leave this key out", key=f"task.{key}"
                    )
            _check_actions(spec.task.actions)
            seen = environment.probe(env)
            limit = env.spec and env.spec.max_episode_steps
        spread = seen.observations.std(axis=0)
        found |= _reward_defaults(seen.rewards, spec.critic.gamma, seen.longest_episode)
        found["score.step_cap"] = limit or (10_000 if seen.ends else 1000)
        found["score.per_step"] = not (seen.ends or limit)
    return spec.defaulting(found), spread


def _reward_defaults(rewards: Any, gamma: float, longest_episode: int) -> dict[str, float]:
    """A unit in which a typical reward is about 1, a rare one at most 16, and a return about 100."""
    if not rewards.any():
        log.warning(
            "A random policy met no reward, so rewards are taken to be about 1 in size. "
            "If they are not, set task.reward_scale."
        )
        return {"task.reward_scale": 1 / 16}
    horizon = 1 / (1 - gamma) if gamma < 1 else longest_episode
    size = np.abs(rewards)
    scale = max(size.mean() * max(1, horizon / 100), size.max() / 16)
    # A critic that starts too low praises whatever the actor happens to try first.
    hope = max(0.0, rewards.mean()) * min(horizon, 1.5 * longest_episode) * 0.64 + 0.0
    return {"task.reward_scale": float(f"{scale:.6g}"), "critic.offset": _whole(hope, scale)}


def _whole(value: float, unit: float) -> float:
    return float(f"{round(value / unit) * unit:.6g}")


def _check_actions(space: Space) -> None:
    if len(space.discrete or ()) > 1 or space.discrete == [1]:
        raise InputError("`discrete` must be one number, of at least 2", key="task.actions")
    for d, (low, high) in enumerate(zip(*space.bounds, strict=True)):
        if not -UNBOUNDED < low <= high < UNBOUNDED:
            raise InputError(
                f"action {d} runs from {low:g} to {high:g}; give it finite bounds",
                key="task.actions",
            )


def _resolve_actor(spec: ActorCriticSpec) -> ActorCriticSpec:
    space = spec.task.actions
    _check_actions(space)
    spec = spec.defaulting({"actor.decoder": "code" if space.discrete else "sum"})
    gaps = space.levels[0] - 1 if space.levels else 0
    if spec.actor.decoder == "code":
        if not space.discrete:
            raise InputError('"code" needs discrete actions; use "sum"', key="actor.decoder")
        allowed: Sequence[int] = [gaps.bit_length()]
    else:
        allowed = [n for n in range(1, MAX_UNITS + 1) if gaps % n == 0]
    spec = spec.defaulting({"actor.units": allowed[-1] if gaps else 1})
    if spec.actor.units not in allowed:
        choices = " or ".join(map(str, allowed))
        raise InputError(f"cannot be decoded into these actions; use {choices}", key="actor.units")
    if spec.actor.units * space.size > MAX_UNITS:
        raise InputError(
            f"these actions take {spec.actor.units * space.size} units, and the limit is "
            f"{MAX_UNITS}; use fewer units or fewer actions",
            key="actor.units",
        )
    return spec


def _resolve_features(spec: ActorCriticSpec, board: Board, spread: Any) -> ActorCriticSpec:
    space, given = spec.task.inputs, spec.features
    tiled = given.tilings or given.tiles or not space.levels or space.size > 4
    spec = spec.defaulting(
        {"features.encoder": "boxes" if given.edges else "tiles" if tiled else "one-hot"}
    )
    if given.tiles is not None and len(given.tiles) == 1:
        spec = spec.changed({"features.tiles": given.tiles * space.size})
    for key in ("tiles", "low", "high", "edges"):
        if len(getattr(spec.features, key) or range(space.size)) != space.size:
            raise InputError(
                f"give one entry for each of the {space.size} inputs", key=f"features.{key}"
            )

    encoder = spec.features.encoder
    if given.edges is not None and encoder != "boxes":
        raise InputError('needs `encoder = "boxes"`', key="features.edges")
    if encoder == "tiles":
        return _resolve_tiles(_resolve_ranges(spec), board, spread)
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


def _resolve_tiles(spec: ActorCriticSpec, board: Board, spread: Any) -> ActorCriticSpec:
    space, given = spec.task.inputs, spec.features
    size, columns = space.size, 1 + spec.actor.units * spec.task.actions.size
    affordable = 1 << max(1, (board.ram_blocks - QUEUE_BLOCKS) // columns).bit_length() - 1
    joint = size <= 4 or given.tiles is not None
    tilings = min(8 if joint else 32, affordable)
    spec = spec.defaulting({"features.tilings": max(tilings, len(given.groups or ()))})
    tilings = spec.features.tilings
    spec = spec.defaulting({"features.groups": _cover(size, size if joint else 3, tilings)})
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
    together = np.zeros((inputs, inputs))
    groups: list[list[int]] = []
    for _ in range(count):
        group: list[int] = []
        while len(group) < size:
            use = together.diagonal()
            cost = together[group].sum(axis=0) + use + inputs * count * (use > 0)
            cost[group] = np.inf
            group.append(int(cost.argmin()))
        together[np.ix_(group, group)] += 1
        groups.append(sorted(group))
    return groups


def _resolve_rates(spec: ActorCriticSpec) -> ActorCriticSpec:
    tilings = spec.features.tilings
    spec = spec.defaulting({"critic.alpha": 0.125 / tilings, "actor.alpha": 0.125 / tilings})
    gain = spec.critic.alpha * tilings
    # Updates in flight all chase the same error, so a faster critic gets a shorter delay.
    spec = spec.defaulting({"traces.delay": 4 if gain <= 0.25 else 1 if gain <= 0.5 else 0})
    if gain * max(1, spec.traces.delay) > 1:
        log.warning(
            "critic.alpha × features.tilings × traces.delay is over 1, so the critic may "
            "diverge. Step sizes are per weight: lower critic.alpha, or traces.delay."
        )
    if spec.traces.store == "dense" and spec.traces.slots > 1:
        raise InputError("the dense store has one slot; leave this key out", key="traces.slots")
    return spec


def _resolve_numbers(spec: ActorCriticSpec) -> ActorCriticSpec:
    critic, actor = spec.critic, spec.actor
    shared = (spec.features.tilings - 1).bit_length()  # the tilings share each sum among them

    def bits_for(*values: float, spare: int) -> int:
        """Fraction bits that leave `spare` bits of the smallest value, as far as is sensible."""
        return min(30, spare + round(-math.log2(min((v for v in values if v > 0), default=1))))

    def signed(integer: int, fraction: int) -> str:
        return f"Q{integer}.{max(fraction, 16 - integer)}"

    decays = [critic.gamma * critic.lambda_, critic.gamma * actor.lambda_]
    alpha_range = 2 + int(max(critic.alpha, actor.alpha, 1)).bit_length() - 1
    formats = {
        "critic_weight": signed(max(4, VALUE_BITS - shared), bits_for(critic.alpha, spare=3)),
        "actor_weight": signed(max(3, 7 - shared), bits_for(actor.alpha, spare=5)),
        "reward": "Q11.7",  # wider than δ, so that an outsize reward saturates where it is counted
        "value": signed(VALUE_BITS, 0),
        "delta": signed(VALUE_BITS, 0),
        "preference": "Q4.4",
        "probability": "UQ1.8",
        "alpha": signed(alpha_range, bits_for(critic.alpha, actor.alpha, spare=4)),
        "gamma": signed(2, bits_for(critic.gamma, 1 - critic.gamma, spare=4)),
        "decay": f"UQ1.{max(7, bits_for(*decays, *(1 - decay for decay in decays), spare=1))}",
    }
    if spec.numbers.weight is not None:
        formats |= dict.fromkeys(("critic_weight", "actor_weight"), str(spec.numbers.weight))
    return spec.defaulting({f"numbers.{key}": form for key, form in formats.items()})


def _resolve_memory(spec: ActorCriticSpec, board: Board) -> ActorCriticSpec:
    """Give each tiling a bank for all of its tiles, or else the largest one that the board holds."""
    features, numbers = spec.features, spec.numbers
    grid = Tiling(features.tiles, features.tilings, features.groups, bank_size=1).largest_grid
    units = spec.actor.units * spec.task.actions.size

    def fits(rows: int) -> bool:
        critic = board.blocks_for(rows, numbers.critic_weight.width)
        actor = board.blocks_for(rows, numbers.actor_weight.width)
        return features.tilings * (critic + units * actor) <= board.ram_blocks - QUEUE_BLOCKS

    # Below the shallowest block, a smaller bank saves nothing.
    sizes = [rows for rows in (1 << n for n in range(24, 7, -1)) if rows < grid]
    size = grid if fits(grid) else next(filter(fits, sizes), min(grid, 256))
    spec = spec.defaulting({"features.bank_size": size})
    size = spec.features.bank_size
    if size < grid and size.bit_count() != 1:
        raise InputError(
            f"is less than the {grid:,} tiles of a tiling, so it must be a power of two",
            key="features.bank_size",
        )
    return spec
