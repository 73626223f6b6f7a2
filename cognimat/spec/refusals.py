"""Checks on a spec's keys that every kind makes while it resolves them."""

from collections.abc import Mapping
from typing import Any, TypeVar

from cognimat.errors import InputError, suggest
from cognimat.spec.schema import Spec

S = TypeVar("S", bound=Spec)


def refuse_keys(spec: Spec, reason: str, *keys: str) -> None:
    """A key that would have no effect is a mistake worth naming."""
    for key in spec.keys().keys() & set(keys):
        raise InputError(f"has no meaning {reason}; leave it out", key=key)


def plant_options(
    given: Mapping[str, Any], known: Mapping[str, tuple[float, float, float]]
) -> list[Any]:
    """A value for each of the `known` options, which have a default and a range."""
    for option, value in given.items():
        key = f"task.options.{option}"
        if option not in known:
            raise InputError(f"this plant has no such option; {suggest(option, known)}", key=key)
        _, low, high = known[option]
        if type(value) not in (int, float) or not low <= value <= high:
            raise InputError(f"is {value!r:.40}; give a number from {low:g} to {high:g}", key=key)
    return [given.get(option, default) for option, (default, _, _) in known.items()]


def one_for_each(spec: S, count: int, things: str, *keys: str) -> S:
    """Spell out those of these lists that have one entry for all."""
    given = spec.keys()
    lists = {key: given[key] for key in keys if key in given}
    for key, entries in lists.items():
        if len(entries) not in (1, count):
            raise InputError(f"give one entry, or one for each of the {count} {things}", key=key)
    return spec.changed({key: entries * (count // len(entries)) for key, entries in lists.items()})
