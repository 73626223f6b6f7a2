"""The formats and rounding modes of any kind's spec, by their dotted keys."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

from cognimat.errors import InputError
from cognimat.kinds import find_kind, resolve
from cognimat.spec.formats import Format
from cognimat.spec.schema import Spec, assign
from cognimat.spec.section import Section
from cognimat.spec.writer import is_numeric


def formats_of(section: Section, prefix: str = "") -> dict[str, Format]:
    formats = {}
    for name, value in section:
        if isinstance(value, Format):
            formats[prefix + name] = value
        elif isinstance(value, Section):
            formats |= formats_of(value, f"{prefix}{name}.")
    return formats


def resized(form: Format, part: str, bits: int) -> Format:
    """With so many "integer" or "fraction" bits."""
    return replace(form, integer=bits) if part == "integer" else replace(form, fraction=bits)


def rounding_key(key: str) -> str:
    section, _, quantity = key.rpartition(".")
    return f"{section}.roundings.{quantity}"


def with_defaults(spec: Spec) -> Spec:
    """The spec as it would be had the user chosen no format and no rounding."""
    given = spec.keys()
    data = assign({}, {key: value for key, value in given.items() if not is_numeric(key)})
    return resolve(spec.parse(data, spec.file))


def tried(spec: Spec, changes: Mapping[str, Any]) -> Spec | None:
    """The resolved spec with these changes, or None if it does not allow them."""
    try:
        changed = spec.changed({key: str(value) for key, value in changes.items()})
        kind = find_kind(spec.kind)
        kind.layout(changed := kind.refitted(changed))
    except InputError:
        return None
    return cast(Spec, changed)


def weight_keys(spec: Spec) -> list[str]:
    """The formats of what is learnt."""
    return [key for key in find_kind(spec.kind).weights if key in formats_of(spec)]


def weight_bits(spec: Spec) -> int:
    return max((formats_of(spec)[key].width for key in weight_keys(spec)), default=0)


def memory_bits(spec: Spec) -> int:
    """Of the whole state."""
    return sum(array.size * array.format.width for array in find_kind(spec.kind).layout(spec).state)
