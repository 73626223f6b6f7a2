"""The Python interface. `docs/python.md` shows it in use."""

import operator
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cognimat import kinds
from cognimat.errors import blame
from cognimat.kinds import resolve
from cognimat.spec.reader import read_toml
from cognimat.spec.schema import Spec, assign

__all__ = ["component", "load", "open", "resolve"]

PathLike = str | os.PathLike[str]


def load(source: PathLike | Mapping[str, Any], changes: Mapping[str, Any] | None = None) -> Spec:
    """Read and check a spec, from a TOML file or a dictionary. It runs none of the task's code.

    `changes` has dotted keys, like ``{"critic.alpha": 0.01}``.
    """
    file = None if isinstance(source, Mapping) else Path(source)
    data = source if isinstance(source, Mapping) else read_toml(Path(source))
    with blame(file):
        return kinds.parse(assign(data, changes or {}), file)


def open(
    spec: Spec | PathLike,
    backend: str = "fixed",
    *,
    seed: int | None = None,
    checkpoint: PathLike | None = None,
    port: str | None = None,
) -> Any:
    """The spec's agent on a back end: "float", "fixed", "rtl", "netlist" or "board".

    It starts from `checkpoint` if there is one. `port` is a board's serial device.
    """
    from cognimat.backends import open_backend
    from cognimat.checkpoint import Checkpoint

    spec = spec if isinstance(spec, Spec) else load(spec)
    spec = spec if seed is None else spec.changed({"seed": operator.index(seed)})
    state, steps = None, 0
    if checkpoint is None:
        spec = resolve(spec)
    else:
        saved = Checkpoint.load(Path(checkpoint))
        spec = saved.spec if saved.was_made_by(spec) else saved.reconcile(resolve(spec))
        state, steps = saved.state_for(spec, fixed=backend != "float"), saved.steps
    with blame(spec.file):
        agent = kinds.find_kind(spec.kind).agent(
            spec, open_backend(spec, backend, state, port=port)
        )
    agent.steps = steps
    return agent


def component(spec: Spec | PathLike) -> Any:
    """The spec's cog as an Amaranth component, with the streams `i` and `o` and the `bus`.

    Its `layout` gives the scale of every field, and the address of every array of the state.
    """
    from cognimat.backends import cog_of

    spec = resolve(spec if isinstance(spec, Spec) else load(spec))
    with blame(spec.file):
        return cog_of(spec)
