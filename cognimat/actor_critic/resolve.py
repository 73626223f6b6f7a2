"""Turning a user's actor–critic spec into one with every key filled in.

`docs/spec.md` states each default. They are written into checkpoints, so they may change freely.
"""

import logging
import math

from cognimat.actor_critic.resolve_features import resolve_features
from cognimat.actor_critic.resolve_task import resolve_actor, resolve_task
from cognimat.boards.catalogue import Board, find_board
from cognimat.errors import InputError
from cognimat.spec.actor_critic.design import COUNTERS, Design, banks_per_ram
from cognimat.spec.actor_critic.schema import ActorCriticSpec
from cognimat.spec.encoding import Tiling

log = logging.getLogger(__name__)

VALUE_BITS = 9  #: Rewards are scaled so that values stay well within ±256.


def resolve(spec: ActorCriticSpec) -> ActorCriticSpec:
    board = find_board(spec.hardware.board)
    spec, spread = resolve_task(spec)
    spec = resolve_actor(spec).defaulting({"hardware.lanes": board.lanes})

    def with_tilings(most: int) -> ActorCriticSpec:
        tiled = resolve_features(spec, spread, most)
        return _resolve_memory(_resolve_numbers(_resolve_rates(tiled)), board)

    fitting = (s for s in map(with_tilings, (32, 16, 8, 4, 2)) if _fits(s, board))
    spec = next(fitting, None) or with_tilings(32)
    spec = spec.parse(spec.everything(), spec.file)
    Design(spec)
    if spec.critic.alpha * spec.features.tilings * max(1, spec.traces.delay) > 1:
        log.warning(
            "critic.alpha × features.tilings × traces.delay is over 1, so the critic may "
            "diverge. Step sizes are per weight: lower critic.alpha, or traces.delay."
        )
    return spec


def _resolve_rates(spec: ActorCriticSpec) -> ActorCriticSpec:
    tilings = spec.features.tilings
    spec = spec.defaulting(
        {"critic.alpha": 0.125 / tilings, "actor.alpha": 0.125 / max(4, tilings)}
    )
    gain = spec.critic.alpha * tilings
    # Updates in flight all chase the same error, so a faster critic gets a shorter delay.
    spec = spec.defaulting({"traces.delay": 4 if gain <= 0.25 else 1 if gain <= 0.5 else 0})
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
    spare = 3 if shared else 6  # one bank is cheap enough to keep the smallest δ
    formats = {
        "critic_weight": signed(max(4, VALUE_BITS - shared), bits_for(critic.alpha, spare=spare)),
        "actor_weight": signed(max(3, 7 - shared), bits_for(actor.alpha, spare=4)),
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
    """Give each tiling a bank for all of its tiles, or else the largest that the board holds."""
    grid = _tiling(spec).largest_grid
    # Below the shallowest block, a smaller bank saves nothing.
    sizes = [grid, *(rows for rows in (1 << n for n in range(24, 7, -1)) if rows < grid)]
    size = next((rows for rows in sizes if _fits(spec, board, rows)), sizes[-1])
    spec = spec.defaulting({"features.bank_size": size})
    size = spec.features.bank_size
    if size < grid and size.bit_count() != 1:
        raise InputError(
            f"is less than the {grid:,} tiles of a tiling, so it must be a power of two",
            key="features.bank_size",
        )
    return spec


def _tiling(spec: ActorCriticSpec, bank_size: int = 1) -> Tiling:
    return Tiling(spec.features.tiles, spec.features.tilings, spec.features.groups, bank_size)


def _fits(spec: ActorCriticSpec, board: Board, bank_size: int | None = None) -> bool:
    return ram_blocks(spec, board, bank_size or spec.features.bank_size) <= board.ram_blocks


def ram_blocks(spec: ActorCriticSpec, board: Board, bank_size: int) -> int:
    """The block RAM that the cog takes if every one of its memories is put there."""
    n, traces, tilings = spec.numbers, spec.traces, spec.features.tilings
    units = spec.actor.units * spec.task.actions.size
    cell, steps = _tiling(spec).cell.width * spec.task.inputs.size, traces.slots * traces.length
    rams, rows = tilings // banks_per_ram(spec), _tiling(spec, bank_size).rows(banks_per_ram(spec))
    memories = [  # how many, their rows and their bits
        (rams, rows, n.critic_weight.width),
        (rams * units, rows, n.actor_weight.width),
        (units, 1 << n.preference.width, n.probability.width),
        (1, len(COUNTERS), 64),
        (1, steps, cell),
        (1, steps, n.value.width + units * (n.probability.width + 1)),
        (1, traces.delay, cell),
        (1, traces.delay, n.critic_weight.width + units * n.actor_weight.width),
    ]
    return sum(count * board.blocks_for(rows, bits) for count, rows, bits in memories)
