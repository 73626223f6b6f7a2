"""Learning on open FPGAs: from a short spec to a verified bitstream."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cognimat.errors import CheckFailed, CognimatError, InputError, ToolError

if TYPE_CHECKING:
    from cognimat.api import component, load, open, resolve

__all__ = [
    "CheckFailed",
    "CognimatError",
    "InputError",
    "ToolError",
    "component",
    "load",
    "open",
    "resolve",
]


def __getattr__(name: str) -> Any:
    # Late, so that `cognimat.golden` loads without Amaranth and `cognimat.hdl` without numba.
    if name in __all__:
        return getattr(import_module("cognimat.api"), name)
    raise AttributeError(f"module 'cognimat' has no attribute {name!r}")
