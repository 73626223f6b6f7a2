"""The plainest task: samples that do not depend on what the cog answers."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from cognimat.golden.cog import Backend
from cognimat.golden.jit import Numbers
from cognimat.tasks.session import Session


class Stream(Session):
    """Passes through `samples` again and again: real values, in an array for each field."""

    def __init__(self, cog: Backend, samples: Mapping[str, ArrayLike]) -> None:
        super().__init__(cog)
        self._codes, self._row = cog.encode(cog.layout.sample.join(samples)), 0
        if not len(self._codes):
            raise ValueError("a stream needs at least one sample")
        cog.run(self._codes[:0])  # compile now, so that it does not count as the time of a step

    def _advance(self, steps: int, recording: Numbers) -> int:
        done = 0
        while done < steps:
            codes = self._codes[self._row :][: steps - done]
            self.cog.run(codes)
            if len(recording):
                recording[done : done + len(codes)] = codes
            done, self._row = done + len(codes), (self._row + len(codes)) % len(self._codes)
        return done

    def save(self) -> dict[str, Numbers]:
        return {"row": np.array([self._row])}

    def restore(self, saved: dict[str, Numbers]) -> None:
        self._row = int(saved["row"][0]) % len(self._codes)
