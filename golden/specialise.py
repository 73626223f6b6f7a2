"""Compiling one cog's sizes and formats into its machine code, with no change to its source.

By default they are run-time arguments, so one compiled model serves every spec. For a long run it
pays to let LLVM know them: loops unroll, shifts fold and unused branches go.
"""

from typing import Any

import numpy as np

from cognimat.golden.declarations import intrinsic


class Constants:
    """The integers and the array shapes in nested tuples. `text` spells them, and is its type."""

    def __init__(self, nested: tuple[Any, ...]) -> None:
        self.text = repr(_collect(nested))


def _collect(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_collect(part) for part in value]
    if isinstance(value, np.ndarray):
        return value.shape
    return value if isinstance(value, int) else None


@intrinsic
def assume(nested: Any, constants: Constants | None) -> Any:
    """`nested`, with its `Constants` in plain sight."""
