"""Turning a user's actor–critic spec into one with every key filled in.

`docs/spec.md` states each default. They are written into checkpoints, so they may change freely.
"""

import logging
import math

from cognimat.actor_critic.memory import fits, resolve_memory
from cognimat.actor_critic.population import learners_of, resolve_speed
from cognimat.actor_critic.resolve_encoder import resolve_encoder, take_codes
from cognimat.actor_critic.resolve_features import choose_encoder, resolve_features
from cognimat.actor_critic.resolve_numbers import resolve_numbers, resolve_rates
from cognimat.actor_critic.resolve_parts import resolve_actor, resolve_store
from cognimat.actor_critic.resolve_task import Seen, resolve_task
from cognimat.boards.catalogue import find_board
from cognimat.errors import InputError
from cognimat.spec.actor_critic.dense import DenseDesign
from cognimat.spec.actor_critic.schema import ActorCriticSpec
from cognimat.spec.actor_critic.sparse import SparseDesign
from cognimat.spec.chain import ENCODER_PATH
from cognimat.spec.dynamic_net.design import NetDesign

log = logging.getLogger(__name__)


def design_of(spec: ActorCriticSpec, path: str = "") -> SparseDesign | DenseDesign:
    return (SparseDesign if spec.traces.store == "sparse" else DenseDesign)(spec.learner(), path)


def encoder_of(spec: ActorCriticSpec) -> NetDesign:
    net, lanes = spec.net, spec.hardware.lanes
    assert net
    return NetDesign(net, net.numbers, None, seed=spec.seed, lanes=lanes, path=ENCODER_PATH)


def resolve(spec: ActorCriticSpec) -> ActorCriticSpec:
    spec, seen = resolve_task(resolve_speed(spec))
    if not spec.net:
        return _resolve_learner(spec, seen)
    spec = resolve_encoder(spec, seen)
    assert spec.net
    learner = _resolve_learner(take_codes(spec.learner(), spec.net.numbers.signal), None).given()
    whole = spec.everything()
    spec = spec.parse(learner | {"task": whole["task"], "net": whole["net"]}, spec.file)
    encoder_of(spec)
    return spec


def _resolve_learner(spec: ActorCriticSpec, seen: Seen | None) -> ActorCriticSpec:
    board = find_board(spec.hardware.board)
    spec = resolve_store(choose_encoder(resolve_actor(spec)))

    def with_tilings(most: int) -> ActorCriticSpec:
        tiled = resolve_features(spec, seen, most)
        # One lane lets two banks share their adders, without which so many will not route.
        banks = (tiled.features.tilings or 0) * (1 + tiled.units)
        crowded = tiled.traces.store == "sparse" and banks >= 64
        tiled = tiled.defaulting({"hardware.lanes": 1 if crowded else board.lanes})
        return resolve_memory(resolve_numbers(resolve_rates(tiled)), board)

    fitting = (s for s in map(with_tilings, (32, 16, 8, 4, 2)) if fits(s, board))
    spec = _resolve_meta(next(fitting, None) or with_tilings(32))
    spec = spec.parse(spec.everything(), spec.file)
    fastest = max(design_of(learner).spec.critic.alpha for learner in learners_of(spec))
    gain = fastest * (spec.features.tilings or 0) * max(1, spec.traces.delay or 0)
    if gain > 1:
        log.warning(
            "critic.alpha × features.tilings × traces.delay is over 1, so the critic may "
            "diverge. Step sizes are per weight: lower critic.alpha, or traces.delay."
        )
    return spec


def _resolve_meta(spec: ActorCriticSpec) -> ActorCriticSpec:
    """The meta level is resolved as a learner of its own."""
    if not spec.meta:
        return spec
    # Rewards are about 1 in size, so a tension is at most about its horizon.
    horizon = 1 / max(1 - max(spec.channels.gamma), 1 / 100)
    widest = 1 << max(0, spec.numbers.value.integer - 2)
    spec = spec.defaulting({"meta.spread": min(widest, 1 << max(0, round(math.log2(horizon)) - 1))})
    assert spec.meta
    if spec.meta.spread > widest:
        raise InputError(f"is beyond the range of a value; use {widest} at most", key="meta.spread")
    if spec.meta.critic.director != "average-reward":
        spec = spec.defaulting(
            {"meta.critic.gamma": min(spec.critic.gamma, 0.99) ** spec.meta.every}
        )
    try:
        resolved = resolve(spec.meta_learner()).given()
    except InputError as error:
        error.key = f"meta.{error.key}"
        raise
    return spec.changed({f"meta.{name}": resolved[name] for name in ("critic", "actor", "numbers")})
