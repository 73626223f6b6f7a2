"""Which signal goes to which column of a cog's sample, and how the reward is made of them."""

import math
from collections.abc import Mapping, Sequence

from cognimat.errors import InputError, suggest
from cognimat.spec.formats import FLAG, Format
from cognimat.spec.io.formulas import ABSOLUTE, PLAIN, SQUARE, Formulas
from cognimat.spec.io.schema import Io
from cognimat.spec.io.signals import Linear, Signals
from cognimat.spec.ports import Field, Port
from cognimat.spec.schema import UNBOUNDED
from cognimat.spec.task import Space

#: What a column takes in place of a value: 0, or one of the episode's flags.
NOTHING, FIRST, TERMINATED, TRUNCATED = range(-4, 0)
_OF_THE_EPISODE = {"first": FIRST, "terminated": TERMINATED, "truncated": TRUNCATED}
#: For a cog that takes no reward. It is in the unit of `reward_size`.
_OWN_REWARD = Format(8, 10)


def _role(field: Field) -> str:
    """Its name within a member of a team."""
    return field.name.rpartition(".")[2]


def feeds_of(io: Io, sample: Port) -> dict[str, list[str | float]]:
    """`io.inputs` by field. A plain list goes to the first."""
    open_fields = {
        f.name: f for f in sample if f.format.width and _role(f) not in (*_OF_THE_EPISODE, "reward")
    }
    if not open_fields:
        raise InputError("this cog takes no input, so it has no use for pins", key="io.inputs")
    feeds = io.inputs if isinstance(io.inputs, dict) else {next(iter(open_fields)): io.inputs}
    for name in feeds.keys() - open_fields.keys():
        raise InputError(
            f"the cog has no field '{name}'; {suggest(name, open_fields)}", key="io.inputs"
        )
    for name, field in open_fields.items():
        needed = name in feeds or (_role(field) == _role(next(iter(sample))) and not field.exact)
        if needed and len(feeds.get(name, ())) != field.size:
            raise InputError(
                f"the cog's '{name}' takes {field.size} values, and has "
                f"{len(feeds.get(name, ()))}; give a signal or a number for each",
                key="io.inputs",
            )
    return feeds


def reward_size(io: Io, inputs: Space | None = None) -> float:
    """About how large a reward is: with each input at half of its reach, and other signals at ½."""
    names = io.inputs if isinstance(io.inputs, list) else io.inputs.get("observation", [])
    ranges = zip(names, *inputs.bounds, strict=False) if inputs else ()
    bounded = sorted((max(-a, b), str(n)) for n, a, b in ranges if max(-a, b) < UNBOUNDED)
    reward, reaches = io.reward, {name: reach for reach, name in bounded}  # the widest of each
    powers = (reward.linear, 1), (reward.absolute, 1), (reward.square, 2)
    sizes = [abs(w) * (reaches.get(n, 1) / 2) ** p for terms, p in powers for n, w in terms.items()]
    sizes += [abs(band.reward) for band in reward.within.values()]
    return float(f"{max(sum(sizes, abs(reward.constant)), abs(reward.failure) / 16):.6g}") or 1.0


class Wiring:
    """Adds the rows that are worked out before the cog's step. Its lists hold places of values."""

    def __init__(self, io: Io, sample: Port, signals: Signals, formulas: Formulas) -> None:
        self._io, self._signals, self._formulas = io, signals, formulas
        #: Flags, any of which trips the guard, or ends the episode.
        for name, (low, high) in io.guard.limits.items():
            least, most = signals.reach(signals.find(name, "io.guard.limits"))
            if low <= least and most <= high:
                raise InputError(
                    f"can never trip, since the signal reads only from {least:.4g} to {most:.4g}; "
                    "check its scale, or narrow the limits",
                    key=f"io.guard.limits.{name}",
                )
        self.trips = self._outside(io.guard.limits, "io.guard.limits")
        self.failures = self._outside(io.episode.limits, "io.episode.limits")
        taken = [f for f in sample if _role(f) == "reward" and f.format.width]
        self.reward_field = (
            Field("reward", taken[0].format, (), taken[0].unit, taken[0].origin)
            if taken
            else Field("reward", _OWN_REWARD, (), reward_size(io))
        )
        self.reward = self._reward(self.reward_field)
        feeds, self.columns = feeds_of(io, sample), []
        for field, element in sample.columns:
            if field.name in feeds:
                signal = signals.find(feeds[field.name][element], "io.inputs")
                place = formulas.add(signal.coded_as(field, element), field.format, "io.inputs")
            else:
                place = (_OF_THE_EPISODE | {"reward": self.reward}).get(_role(field), NOTHING)
            self.columns.append(place if field.format.width else NOTHING)

    def _outside(self, limits: Mapping[str, Sequence[float]], key: str) -> list[int]:
        flags = []
        for name, (low, high) in limits.items():
            signal = self._signals.find(name, key)
            for margin in (signal + -low, signal * -1 + high):
                flags.append(self._formulas.add_negative(margin, f"{key}.{name}"))
        return flags

    def _reward(self, field: Field) -> int:
        """Each term is scaled to the reward's codes first, so it needs no range of its own."""
        reward, add, find = self._io.reward, self._formulas.add, self._signals.find
        lsb, form, terms = float(field.lsb), Format(field.format.width, 0), []
        total = Linear(offset=reward.constant)
        for name, weight in reward.linear.items():
            total += find(name, "io.reward.linear") * weight
        for name, weight in reward.absolute.items():
            key = "io.reward.absolute"
            size = add(find(name, key) * (weight / lsb), form, key)
            terms.append((size, math.copysign(1, weight), ABSOLUTE))
        fine = min((form.width - 1) // 2, self._formulas.fraction // 2)
        for name, weight in reward.square.items():
            key = "io.reward.square"
            root = add(find(name, key) * (math.sqrt(abs(weight) / lsb) * 2**fine), form, key)
            terms.append((root, math.copysign(4.0**-fine, weight), SQUARE))
        for name, band in reward.within.items():
            total += band.reward
            flags = self._outside({name: (-band.tolerance, band.tolerance)}, "io.reward.within")
            terms += [(flag, -band.reward / lsb, PLAIN) for flag in flags]
        if reward.failure:
            if not self.failures:
                raise InputError(
                    "no episode can fail; add io.episode.limits", key="io.reward.failure"
                )
            failed = add(Linear(dict.fromkeys(self.failures, 1.0)), FLAG, "io.episode.limits")
            terms.append((failed, reward.failure / lsb, PLAIN))
        return add(total.coded_as(field), field.format, "io.reward", *terms)
