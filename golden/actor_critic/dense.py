"""The actor–critic as the textbook has it, with a trace for every weight and no delay.

`docs/actor-critic.md` gives the equations, in the order in which `learn` takes them.
"""

from typing import Any, NamedTuple

import numpy as np

from cognimat.golden.actor import Actor, act
from cognimat.golden.chooser import choose_action
from cognimat.golden.columns import (
    NOW,
    OTHER,
    Columns,
    entry_for,
    follow,
    lagged_sum,
    set_step,
    sweep,
    update_weights,
)
from cognimat.golden.decoder import allowed_actions
from cognimat.golden.director import direct
from cognimat.golden.generator import draw
from cognimat.golden.jit import Numbers, inline
from cognimat.golden.probe import decided
from cognimat.golden.reinforcer import Reinforcer, reinforce
from cognimat.golden.rounding import Rounder, narrow
from cognimat.golden.scanner import load
from cognimat.golden.similarity import cosine

BEFORE, TARGET = OTHER, 2


class Critics(NamedTuple):
    columns: Columns
    reinforcer: Reinforcer
    offset: Numbers
    sum_gain: int
    offset_gain: int
    to_value: Rounder
    estimates: Numbers  #: Each column's v, then its value of x', then the director's value of x'.


class Policy(NamedTuple):
    columns: Columns
    actor: Actor
    goal: Numbers
    driver: int
    sum_gain: int
    correction_gain: int
    to_overlap: Rounder
    preferences: Numbers  #: As a column of weights,
    only: Numbers  #: and the one feature that reads them.


class ActionValues(NamedTuple):
    actions: int
    off_policy: bool
    epsilon: Numbers
    taken: Numbers
    greedy: Numbers


class Dense(NamedTuple):
    scanner: Any
    critic: Critics
    values: Critics
    policy: Policy
    q: ActionValues
    deltas: Numbers  #: The critic's, and then the value system's.
    reference: Numbers
    inputs: int
    learn: Numbers
    live: Numbers
    rounding: Numbers
    samples: Numbers

    def step(self, sample: Numbers, result: Numbers) -> bool:
        learn(self, sample, result)
        return True


@inline
def _estimate(c: Critics, scanner: Any, noise: Any) -> None:
    """The evaluator and the director both see w as it is before this step's update."""
    b = c.columns
    for k in range(len(b.w)):
        offset = entry_for(c.offset, k // b.per) * c.offset_gain
        for which in range(3):
            if which == TARGET and not len(b.lagged):
                c.estimates[TARGET, k] = c.estimates[NOW, k]
                continue
            total = lagged_sum(b, k, scanner.now) if which == TARGET else b.sums[k, which]
            c.estimates[which, k] = narrow(
                total * c.sum_gain + offset, c.to_value, noise, 3 * k + which
            )


@inline
def _act(p: Policy, allowed: int, noise: Any, result: Numbers) -> None:
    """Choose by θ·x' after the update, which is θ·x' + α·δ·z·x' with θ as it is before."""
    b, goal = p.columns, p.goal[0]
    first = goal * b.per
    for j in range(b.per):
        overlap = narrow(b.sums[first + j, OTHER], p.to_overlap, noise, 0)
        before = b.sums[first + j, NOW]
        p.preferences[j, 0] = before * p.sum_gain + b.steps[goal] * overlap * p.correction_gain
    for c in range(len(b.eligibility)):
        b.eligibility[c] = 0
    act(p.actor, p.preferences, p.only, allowed, noise, b.eligibility[first:], result)


@inline
def learn(d: Dense, sample: Numbers, result: Numbers) -> None:
    critic, values, policy, q, x = d.critic, d.values, d.policy, d.q, d.scanner
    reward, first, terminated, truncated = sample[-5], sample[-4], sample[-3], sample[-2]
    noise = draw(d.rounding, 0) if len(d.rounding) else np.uint64(0)
    linked = d.learn[0] != 0 and d.live[0] != 0 and first == 0
    d.live[0] = d.learn[0] != 0 and terminated == 0 and truncated == 0
    d.samples[0] += np.uint64(1)
    load(x, sample)

    for a in range(q.actions):
        critic.columns.eligibility[a] = a == q.taken[0]
    sweep(critic.columns, x, linked and q.greedy[0] != 0, linked, False)
    sweep(values.columns, x, linked, linked, False)
    sweep(policy.columns, x, linked, linked, True)
    _estimate(critic, x, noise)
    _estimate(values, x, noise)
    if d.learn[0]:
        follow(critic.columns)
        follow(values.columns)

    allowed = allowed_actions(policy.actor.decoder, sample[:-5])
    value, aim, best = critic.estimates[BEFORE, min(q.taken[0], len(critic.columns.w) - 1)], 0, 0
    if q.actions:
        chances, explore = draw(policy.actor.choice, 0), policy.actor.explore[0]
        aim, best, greedy = choose_action(
            critic.estimates[NOW], allowed, chances, q.epsilon[0], explore
        )
        tape = policy.actor.unit.tape
        result[0] = q.taken[0] = aim = decided(tape, aim)
        if q.off_policy:  # Watkins: learn the best action's value, and let no credit pass another
            aim, q.greedy[0] = best, decided(tape, greedy)

    target = direct(critic.estimates[TARGET, aim], terminated != 0)
    d.deltas[0] = reinforce(critic.reinforcer, 0, reward, target, value, linked, noise)
    set_step(critic.columns, 0, d.deltas[0], noise)
    needs, out = len(values.columns.w), policy.actor.decoder.outputs
    for k in range(needs):
        value, target = (
            values.estimates[BEFORE, k],
            direct(values.estimates[TARGET, k], terminated != 0),
        )
        d.deltas[1 + k] = reinforce(
            values.reinforcer, k, sample[d.inputs + k], target, value, linked, noise
        )
        set_step(values.columns, k, d.deltas[1 + k], noise)
        result[out + k] = values.estimates[NOW, k]
    for goal in range(len(policy.columns.steps)):
        set_step(policy.columns, goal, d.deltas[policy.driver + goal], noise)

    if len(policy.columns.w):
        _act(policy, allowed, noise, result)
    update_weights(critic.columns, x, noise)
    update_weights(values.columns, x, noise)
    update_weights(policy.columns, x, noise)
    if len(d.reference):
        result[out + needs] = cosine(values.estimates[NOW], d.reference)
    result[-1] = critic.estimates[NOW, best]
