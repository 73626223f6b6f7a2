"""A cog in a closed loop with a plant on the same chip, or with a plant for each of its slots."""

import math
from copy import copy
from dataclasses import replace

import numpy as np

from cognimat.errors import InputError
from cognimat.spec import cart_pole
from cognimat.spec.formats import FLAG, WORD, Format, Narrowing
from cognimat.spec.ports import Port
from cognimat.spec.schema import Spec
from cognimat.spec.state import Array, Layout, StateTable, counter, generator, within
from cognimat.spec.team import member_path

PREFIX = "plant."
#: The steps that are left to take. At power-on it has more than any chip will last for.
BUDGET = f"{PREFIX}budget"
STEPS = f"{PREFIX}steps"
ENDLESS = WORD.max_code

_KEY = "hardware.source"
_FIELDS = ("observation", "reward", "first", "terminated", "truncated", "slot")


class LoopDesign:
    """What the golden twin, the RTL and the host share. `cog` is the learner's own layout.

    Where the plants are `interleaved`, their arrays have a slot axis, and each learner of a
    population has its own under one of the `paths`.
    """

    def __init__(self, spec: Spec, cog: Layout) -> None:
        self.time_limit = _time_limit(spec)
        self.interleaved = spec.hardware.source == "plants"
        members = [member_path(n) for n in range(spec.learners)] if spec.learners > 1 else [""]
        self.paths = [PREFIX + member for member in members]
        #: Of one learner.
        self.sample, self.result = (_part(port, members[0]) for port in (cog.sample, cog.result))
        if tuple(self.sample.fields) != _FIELDS or "action" not in self.result.fields:
            raise InputError(
                "the plant on the chip needs one actor–critic with no [values] and no task.mask; "
                'use that, or feed the board from a host with "link"',
                key=_KEY,
            )
        self.sensors = _sensors(self.sample)
        self.slots = self.sample.fields["slot"].format.max_code + 1
        reward = self.sample.fields["reward"]
        earned = (np.array([0, cart_pole.REWARD]) - np.asarray(reward.origin)) / reward.lsb
        #: The reward's code at the start of an episode, and after a step.
        self.rewards: list[int] = reward.format.quantise(earned * reward.format.step).tolist()

        #: The plant's arrays, at addresses of their own.
        self.table = StateTable(
            *(array for member in members for array in self._plant(spec.seed, member)),
            Array(BUDGET, WORD, exact=True, initial=ENDLESS),
            counter(STEPS),
            *(counter(path + name) for path in self.paths for name in self.counters),
        )
        both = cog.state.followed_by(self.table)
        #: Those of the plant's that a checkpoint holds, at their addresses in the loop.
        self.saved = copy(both)
        self.saved.arrays = {name: both[name] for name in self.table.arrays if name != BUDGET}
        wiring = repr((cog.wiring, self.sensors, self.rewards, self.time_limit))
        #: The loop as a whole.
        self.layout = replace(cog, state=both, wiring=wiring)

    @property
    def counters(self) -> tuple[str, ...]:
        """Of each learner: the episodes that ended, the sum of their returns, and all rewards."""
        return ("episodes", "returns", "rewards") if self.interleaved else ("episodes",)

    def _plant(self, seed: int, member: str) -> list[Array]:
        shape = (self.slots,) * self.interleaved
        arrays = (
            *(Array(name, form, shape) for name, form in cart_pole.STATE.items()),
            replace(generator("task", seed, path=member), name="generator"),
            Array("action", FLAG, shape, exact=True),
            Array("age", Format.counting_to(self.time_limit), shape, exact=True),
        )
        return [array.under(PREFIX + member) for array in arrays]


def _part(port: Port, member: str) -> Port:
    own = within(port.fields, member)
    return Port(*(replace(field, name=name) for name, field in own.items() if name != "absent"))


def loop_design(spec: Spec, cog: Layout) -> LoopDesign | None:
    """None where a host is the source of the samples."""
    return LoopDesign(spec, cog) if spec.hardware.has_plant else None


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


def _sensors(sample: Port) -> list[Narrowing]:
    """From each quantity of the plant to the code that the cog takes for it."""
    field = sample.fields["observation"]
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
