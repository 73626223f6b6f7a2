"""The keys of ``[evolve]`` that every kind shares."""

from typing import ClassVar

from pydantic import Field

from cognimat.errors import InputError
from cognimat.spec.schema import derived
from cognimat.spec.section import Section


class Evolve(Section):
    #: The candidates that `cognimat evolve` tries, for a kind whose `run` does not search.
    on_request: ClassVar[int] = 0

    evaluations: int = derived(ge=0, le=10**9)
    episodes: int = derived(ge=1, le=10_000)
    target: float | None = None
    sigma: float = Field(default=0.5, gt=0, le=1000)
    population: int | None = Field(default=None, ge=4, le=10_000)
    patience: int = Field(default=40, ge=1)

    def check(self) -> None:
        if 0 < self.evaluations < self.episodes:
            raise InputError(
                f"is less than the {self.episodes} episodes of one candidate; raise it",
                key="evolve.evaluations",
            )
