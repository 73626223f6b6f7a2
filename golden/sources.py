"""Digests of source code, for the caches that must not outlive an edit to it."""

import hashlib
import sys
import uuid
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

_OURS = {"cognimat", *sys.stdlib_module_names} - {"__main__"}


def outside_digest(definitions: Iterable[Any]) -> str:
    """Of each whole package that defines one of these classes or functions. Empty for our own."""
    return "".join(sorted(set(map(_digest, definitions))))


@cache
def _digest(definition: Any) -> str:
    name = definition.__module__.partition(".")[0]
    if name in _OURS:
        return ""
    if not (source := module_digest(name)):  # so no earlier result can be known to hold
        return uuid.uuid4().hex[:16]
    return hashlib.sha256(name.encode() + source).hexdigest()[:16]


def module_digest(name: str) -> bytes | None:
    """Of an imported module or a whole package. None for one that was typed at a prompt."""
    module = sys.modules.get(name)
    places = getattr(module, "__path__", None) or [getattr(module, "__file__", None) or ""]
    if not all(place and Path(place).exists() for place in places):
        return None
    return b"".join(source_digest(Path(place)) for place in places)


@cache
def source_digest(place: Path) -> bytes:
    """Of a file, or of all the Python in a folder."""
    sources = sorted(place.rglob("*.py")) if place.is_dir() else [place]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).digest()
