"""How much block RAM a learner takes, and the largest banks that its board holds."""

from cognimat.boards.catalogue import Board
from cognimat.errors import InputError
from cognimat.spec.actor_critic.schema import ActorCriticSpec
from cognimat.spec.actor_critic.sparse import banks_per_ram
from cognimat.spec.encoding import Tiling

#: A dense step visits every feature, so by default a tiling is hashed into this many.
DENSE_BANK = 1024
_COUNTERS = (1, 8, 64)


def resolve_memory(spec: ActorCriticSpec, board: Board) -> ActorCriticSpec:
    """Give each tiling a bank for all of its tiles, or else the largest that the board holds."""
    if spec.features.encoder == "raw":
        return spec
    grid = _tiling(spec).largest_grid
    # Below the shallowest block, a smaller bank saves nothing.
    sizes = [grid, *(rows for rows in (1 << n for n in range(24, 7, -1)) if rows < grid)]
    if spec.traces.store == "dense" and spec.features.tilings > 1:
        sizes = [rows for rows in sizes if rows <= DENSE_BANK]
    size = next((rows for rows in sizes if fits(spec, board, rows)), sizes[-1])
    spec = spec.defaulting({"features.bank_size": size})
    size = spec.features.bank_size
    if size < grid and size.bit_count() != 1:
        raise InputError(
            f"is less than the {grid:,} tiles of a tiling, so it must be a power of two",
            key="features.bank_size",
        )
    return spec


def fits(spec: ActorCriticSpec, board: Board, bank_size: int | None = None) -> bool:
    if spec.features.encoder == "raw":
        return True  # there is nothing to choose
    return ram_blocks(spec, board, bank_size or spec.features.bank_size) <= board.ram_blocks


def ram_blocks(spec: ActorCriticSpec, board: Board, bank_size: int) -> int:
    """The block RAM that the cog takes if every one of its memories is put there."""
    n, units = spec.numbers, spec.units
    store = _sparse if spec.traces.store == "sparse" else _dense
    memories = [*store(spec, units, bank_size), _COUNTERS]
    memories.append((units, 1 << n.preference.width, n.probability.width))
    blocks = sum(count * board.blocks_for(rows, bits) for count, rows, bits in memories)
    return blocks * len(spec.task.members or [None]) * spec.learners


def _tiling(spec: ActorCriticSpec, bank_size: int = 1) -> Tiling:
    return Tiling(spec.features.tiles, spec.features.tilings, spec.features.groups, bank_size)


def _sparse(spec: ActorCriticSpec, units: int, bank_size: int) -> list[tuple[int, int, int]]:
    """For each kind of memory: how many there are, their rows and their bits."""
    n, traces, tiling, shared = (
        spec.numbers,
        spec.traces,
        _tiling(spec, bank_size),
        banks_per_ram(spec),
    )
    cell, steps = tiling.cell.width * spec.task.inputs.size, traces.slots * traces.length
    banks = [
        (tiling.tilings // shared, tiling.rows(shared), n.critic_weight.width),
        (tiling.tilings // shared * units, tiling.rows(shared), n.actor_weight.width),
    ]
    if spec.hardware.pipelined:  # a copy for each of its three reads
        row = n.critic_weight.width + units * n.actor_weight.width
        banks = [(tiling.tilings, bank_size, bits) for bits in (row, row, n.critic_weight.width)]
    return [
        *banks,
        (1, steps, cell),
        (1, steps, n.value.width + units * (n.probability.width + 1)),
        (1, traces.delay, cell),
        (1, traces.delay, n.critic_weight.width + units * n.actor_weight.width),
    ]


def _dense(spec: ActorCriticSpec, units: int, bank_size: int) -> list[tuple[int, int, int]]:
    n, lanes, needs = spec.numbers, spec.hardware.lanes, len(spec.needs)
    rows = -(-spec.features.tilings * bank_size // lanes)
    critics = spec.task.actions.levels[0] if spec.actor.rule != "bernoulli" else 1
    actors = units * (needs if spec.meta else 1)
    memories = [
        (lanes * (critics + needs), rows, n.critic_weight.width),
        (lanes * actors, rows, n.actor_weight.width),
        (lanes * (critics + needs + actors), rows, n.trace.width),
    ]
    for count, section in ((critics, spec.critic), (needs, spec.values)):
        if section and section.director == "lagged":
            memories.append((lanes * count, rows, n.critic_weight.width + section.lag.bit_length()))
    return memories
