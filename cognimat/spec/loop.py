"""A cog in a closed loop with a plant on the same chip: ``hardware.source = "plant"``."""

import math
from copy import copy
from dataclasses import replace

import numpy as np

from cognimat.errors import InputError
from cognimat.spec import cart_pole
from cognimat.spec.formats import FLAG, WORD, Format, Narrowing
from cognimat.spec.schema import Spec
from cognimat.spec.state import Array, Layout, StateTable, counter, generator

PREFIX = "plant."
#: The steps that are left to take. At power-on it has more than any chip will last for.
BUDGET = f"{PREFIX}budget"
ENDLESS = WORD.max_code

_KEY = "hardware.source"
_FIELDS = ("observation", "reward", "first", "terminated", "truncated", "slot")


class LoopDesign:
    """What the golden twin, the RTL and the host share. `cog` is the learner's own layout."""

    def __init__(self, spec: Spec, cog: Layout) -> None:
        self.time_limit = _time_limit(spec)
        if tuple(cog.sample.fields) != _FIELDS or "action" not in cog.result.fields:
            raise InputError(
                "the plant on the chip needs one actor–critic with no [values] and no task.mask; "
                'use that, or feed the board from a host with "link"',
                key=_KEY,
            )
        self.sensors = _sensors(cog)
        reward = cog.sample.fields["reward"]
        earned = (np.array([0, cart_pole.REWARD]) - np.asarray(reward.origin)) / reward.lsb
        #: The reward's code at the start of an episode, and after a step.
        self.rewards: list[int] = reward.format.quantise(earned * reward.format.step).tolist()

        #: The plant's arrays, at addresses of their own.
        self.table = StateTable(
            *(Array(PREFIX + name, form) for name, form in cart_pole.STATE.items()),
            replace(generator("task", spec.seed), name=f"{PREFIX}generator"),
            Array(f"{PREFIX}action", FLAG, exact=True),
            Array(f"{PREFIX}age", Format.counting_to(self.time_limit), exact=True),
            Array(BUDGET, WORD, exact=True, initial=ENDLESS),
            counter(f"{PREFIX}steps"),
            counter(f"{PREFIX}episodes"),
        )
        both = cog.state.followed_by(self.table)
        #: Those of the plant's that a checkpoint holds, at their addresses in the loop.
        self.saved = copy(both)
        self.saved.arrays = {name: both[name] for name in self.table.arrays if name != BUDGET}
        wiring = repr((cog.wiring, self.sensors, self.rewards, self.time_limit))
        #: The loop as a whole.
        self.layout = replace(cog, state=both, wiring=wiring)


def loop_design(spec: Spec, cog: Layout) -> LoopDesign | None:
    """None where a host is the source of the samples."""
    return LoopDesign(spec, cog) if spec.hardware.source == "plant" else None


def _time_limit(spec: Spec) -> int:
    task = spec.given().get("task", {})
    if task.get("gym") != cart_pole.TASK:
        raise InputError(
            f'the one plant that can go on the chip is task.gym = "{cart_pole.TASK}"; use that, '
            'or feed the board from a host with "link"',
            key=_KEY,
        )
    options = dict(task.get("options", {}))
    limit = options.pop("max_episode_steps", cart_pole.TIME_LIMIT)
    for key in ["observe"] * ("observe" in task) + [f"options.{name}" for name in options]:
        raise InputError(
            'is unknown to the plant on the chip; drop it, or set hardware.source = "link"',
            key=f"task.{key}",
        )
    if not isinstance(limit, int) or not 1 <= limit < 1 << 48:
        raise InputError(
            f"is {limit!r}; the plant on the chip needs a whole number from 1 to 2⁴⁸ − 1",
            key="task.options.max_episode_steps",
        )
    return limit


def _sensors(cog: Layout) -> list[Narrowing]:
    """From each quantity of the plant to the code that the cog takes for it."""
    field = cog.sample.fields["observation"]
    bits = [-math.log2(lsb) for lsb in field.lsb]
    if np.any(field.origin) or not all(fraction.is_integer() for fraction in bits):
        raise InputError(
            "the plant on the chip can only shift its numbers to suit the cog; use tiles or boxes "
            "with ranges around 0",
            key="features",
        )
    return [
        Narrowing(form, Format(field.format.width - int(fraction), int(fraction)))
        for form, fraction in zip(cart_pole.STATE.values(), bits, strict=True)
    ]
