"""The source of code from outside cognimat, for the caches that must not outlive an edit to it."""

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
    module = sys.modules.get(name)
    files = [file for path in getattr(module, "__path__", ()) for file in Path(path).rglob("*.py")]
    files = sorted(files) or [Path(getattr(module, "__file__", None) or "")]
    texts = [file.read_bytes() for file in files if file.is_file()]
    if not texts:  # it was typed at a prompt, so no earlier result can be known to hold
        return uuid.uuid4().hex[:16]
    return hashlib.sha256(repr([name, texts]).encode()).hexdigest()[:16]
