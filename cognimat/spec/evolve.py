"""The keys of ``[evolve]`` that every kind shares."""

from pydantic import Field

from cognimat.spec.schema import Section, derived


class Evolve(Section):
    evaluations: int = derived(ge=0, le=10**9)
    episodes: int = derived(ge=1, le=10_000)
    target: float | None = None
    sigma: float = Field(default=0.5, gt=0, le=1000)
    population: int | None = Field(default=None, ge=4, le=10_000)
    patience: int = Field(default=40, ge=1)
