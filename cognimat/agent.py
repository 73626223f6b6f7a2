"""A cog on some back end, in real values: what `cognimat.open` returns."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cognimat.checkpoint import Checkpoint
from cognimat.errors import InputError, suggest
from cognimat.golden.cog import Backend
from cognimat.kinds import find_kind, resolve
from cognimat.spec.schema import Spec
from cognimat.spec.state import state_sha256


class Agent:
    def __init__(self, spec: Spec, cog: Backend) -> None:
        self.spec = spec  #: Resolved.
        self.cog = cog
        self.steps = 0

    def run(self, samples: Mapping[str, ArrayLike]) -> dict[str, NDArray[np.float64]]:
        """Take a whole array of samples in native code: one array for each field, in and out."""
        rows = self.cog.layout.sample.join(samples)
        results = self.cog.run_reals(rows)
        if len(rows):
            self.cog.wiring.result.reals[:] = results[-1]
        self.steps += len(rows)
        return self.cog.layout.result.split(results)

    def state(self) -> dict[str, NDArray[Any]]:
        """Every array of the state, in the task's own units."""
        table = self.cog.layout.state
        return {name: table[name].reals(codes) for name, codes in self.cog.read().items()}

    def state_sha256(self) -> str:
        """Equal on every back end but `float`, after the same samples."""
        return state_sha256(self.cog.read())

    def set_state(self, arrays: Mapping[str, ArrayLike]) -> None:
        """Replace some arrays, given as `state` gives them. Values are rounded to their formats."""
        table = self.cog.layout.state
        for name in arrays:
            if name not in table:
                raise InputError(f"is not in the state; {suggest(name, table.arrays)}", key=name)
        fixed = self.cog.fixed
        self.cog.write({name: table[name].from_reals(a, fixed=fixed) for name, a in arrays.items()})

    def tune(self, keys: Mapping[str, Any]) -> None:
        """Change step sizes or decays, such as ``{"critic.alpha": 0.01}``, with no new build."""
        kind = find_kind(self.spec.kind)
        for key in keys:
            if key not in kind.tunable:
                raise InputError(f"is fixed at build time; {suggest(key, kind.tunable)}", key=key)
            if key not in self.spec.keys():  # noqa: SIM118 - a spec is no dictionary
                raise InputError("this learner has no such setting", key=key)
        spec = resolve(self.spec.changed(keys))
        old, layout = kind.layout(self.spec), kind.layout(spec)
        if layout.wiring != old.wiring:
            raise InputError(
                "is fixed at build time in this spec; change it there", key=", ".join(keys)
            )
        self.cog.rescale(layout)
        changed = [array for array in layout.state if array.differs_from(old.state[array.name])]
        self.cog.write({a.name: a.codes(a.initial, fixed=self.cog.fixed) for a in changed})
        self.spec = spec

    def freeze(self) -> None:
        """Turn `learn` and `explore` off."""
        self.cog.switch(learn=False, explore=False)

    def unfreeze(self) -> None:
        self.cog.switch(learn=True, explore=True)

    def save(self, path: str | os.PathLike[str]) -> None:
        Checkpoint(self.spec, self.cog.read(), self.cog.fixed, self.steps).save(Path(path))

    def close(self) -> None:
        self.cog.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
