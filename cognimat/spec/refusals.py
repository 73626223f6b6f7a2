"""Checks on a spec's keys that every kind makes while it resolves them."""

from typing import TypeVar

from cognimat.errors import InputError
from cognimat.spec.schema import Spec

S = TypeVar("S", bound=Spec)


def refuse_keys(spec: Spec, reason: str, *keys: str) -> None:
    """A key that would have no effect is a mistake worth naming."""
    for key in spec.keys().keys() & set(keys):
        raise InputError(f"has no meaning {reason}; leave it out", key=key)


def one_for_each(spec: S, count: int, things: str, *keys: str) -> S:
    """Spell out those of these lists that have one entry for all."""
    given = spec.keys()
    lists = {key: given[key] for key in keys if key in given}
    for key, entries in lists.items():
        if len(entries) not in (1, count):
            raise InputError(f"give one entry, or one for each of the {count} {things}", key=key)
    return spec.changed({key: entries * (count // len(entries)) for key, entries in lists.items()})
