"""A spec as TOML again, for those that a search finds."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from cognimat.files import replace_together
from cognimat.spec.schema import Spec, assign

_WIDEST_LINE = 88


def is_numeric(key: str) -> bool:
    """Whether it sets a format or a rounding."""
    return "numbers" in key.split(".")


def toml_of(spec: Spec, keys: Iterable[str] | None = None) -> str:
    """The dotted `keys` that the spec has, or else all of them."""
    given = spec.keys()
    wanted = given.keys() if keys is None else {"kind", *keys}
    return tomlkit.dumps(assign({}, {k: _laid_out(v) for k, v in given.items() if k in wanted}))


def _laid_out(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    rows = tomlkit.array()
    rows.extend(value)
    return rows.multiline(len(rows.as_string()) > _WIDEST_LINE and isinstance(value[0], list))


def write_spec(
    path: Path, spec: Spec, found: Iterable[str], heading: str, beside: Mapping[Path, bytes] = {}
) -> None:
    """What the user wrote, every format, and all that gives the `found` keys their meaning.

    Its task's files are sought where they were. The files `beside` it are written with it.
    """
    task: Any = getattr(spec, "task", None)
    if getattr(task, "reads_files", False):
        folder = os.path.relpath(task.folder_for(spec.file).resolve(), path.parent.resolve())
        spec = spec.changed({"task.folder": folder})
    sections = {f"{key.partition('.')[0]}." for key in found}
    pinned = (*sections, "task.actions.") if sections else ()
    given = spec.keys()
    keys = spec.written | {key for key in given if key.startswith(pinned) or is_numeric(key)}
    comment = "".join(f"# {line}\n" for line in heading.splitlines())
    replace_together({path: (comment + toml_of(spec, keys)).encode(), **beside})
