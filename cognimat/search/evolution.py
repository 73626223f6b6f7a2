"""Evolution in two loops: CMA-ES over a spec's numbers, within a search over its structure."""

import itertools
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from cmaes import CMA, SepCMA
from threadpoolctl import threadpool_limits

from cognimat.errors import InputError
from cognimat.golden.jit import Numbers
from cognimat.kinds import find_kind
from cognimat.search.executor import Executor
from cognimat.search.journal import key_of
from cognimat.spec.evolve import Evolve
from cognimat.spec.schema import Spec

#: Beyond this, a full covariance costs more than it gains, and only its diagonal is learnt.
FULL_COVARIANCE_GENES = 100
#: A generation that takes longer than this is shared among the workers.
WORTH_SHARING_SECONDS = 0.05


class Genome(ABC):
    """The numbers of `spec` that a search may change. Genes of 0 are the spec itself."""

    #: Whether the numbers only say how the cog learns, so that it is scored after its task.
    learns = False

    def __init__(self, spec: Spec, size: int) -> None:
        self.spec, self.size = spec, size

    @abstractmethod
    def evaluate(self, genes: Numbers) -> tuple[list[float], int]:
        """The fitness of each row, on the scale of the score, and the steps that they all took."""

    @abstractmethod
    def express(self, genes: Numbers) -> Spec: ...

    def mutant(self, random: np.random.Generator) -> Spec | None:
        """The spec with one change of structure, if any is allowed."""
        return None


def genome_of(spec: Spec, fixed: bool) -> AbstractContextManager[Genome]:
    genome = find_kind(spec.kind).genome(spec, fixed=fixed)
    if genome is None:
        raise InputError(f"{spec.kind} learns by `train`, and has nothing to evolve", key="kind")
    return genome


def evolves(spec: Spec) -> bool:
    """Whether the spec asks for a search."""
    settings = getattr(spec, "evolve", None)
    return isinstance(settings, Evolve) and settings.evaluations > 0


def _evaluate(spec: Spec, fixed: bool, genes: Numbers) -> tuple[list[float], int]:
    with genome_of(spec, fixed) as genome:
        return genome.evaluate(genes)


@dataclass
class Evolution:
    """Each *round* is one run of CMA-ES. It ends when `patience` generations bring no gain.

    Rounds start by turns from a mutant of the best spec so far, and afresh from the user's.
    """

    spec: Spec
    fixed: bool = True
    executor: Executor = field(default_factory=Executor)
    advance: Callable[[int], None] = lambda evaluations: None

    fitness: float = -np.inf
    evaluations: int = 0  #: Episodes.
    steps: int = 0
    recalled_steps: int = 0  #: Those of them that an interrupted run took.
    rounds: int = 0
    #: Rows of the evaluations so far and the best fitness, wherever that rose.
    curve: list[tuple[int, float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._settings: Evolve = self.spec.evolve  # type: ignore[attr-defined]
        self._express: Callable[[], Spec] = lambda: self.spec
        self._seconds = 0.0  # of the last generation
        self._learns = False

    @property
    def best(self) -> Spec:
        return self._express()

    def score(self, *, quick: bool = False) -> float:
        """Of the best spec, on what the search has not seen."""
        best, kind, state = self.best, find_kind(self.spec.kind), {}
        if self._learns:
            model = kind.model(best, fixed=self.fixed)
            with kind.session(best, model) as session:
                session.advance(kind.steps(best))
            state = model.read()
        return kind.score(best, state, fixed=self.fixed, quick=quick)

    def run(self) -> "Evolution":
        random = np.random.default_rng(self.spec.seed)
        # More threads would be slower on these small matrices, and could change the last bits.
        with threadpool_limits(1, "blas"):
            while not self._done(1):
                start = self.spec
                if self.rounds % 2:
                    with genome_of(self.best, self.fixed) as champion:
                        start = champion.mutant(random) or start
                with genome_of(start, self.fixed) as genome:
                    self._learns = genome.learns
                    self._round(genome, int(random.integers(1 << 32)))
        return self

    def _done(self, candidates: int) -> bool:
        s = self._settings
        reached = s.target is not None and self.fitness >= s.target
        return reached or self.evaluations + candidates * s.episodes > s.evaluations

    def _round(self, genome: Genome, seed: int) -> None:
        s, self.rounds, name = self._settings, self.rounds + 1, key_of(genome.spec, self.fixed)
        size = max(2, genome.size)
        method = CMA if size <= FULL_COVARIANCE_GENES else SepCMA
        search = method(np.zeros(size), s.sigma, seed=seed, population_size=s.population)
        if self.rounds == 1:  # so that the result is never worse than the start
            self._try(genome, name, np.zeros((1, size)))
        highest, gained = -np.inf, 0
        for generation in itertools.count():
            stalled = generation - gained > s.patience
            if self._done(1) or stalled or (generation % 8 == 0 and search.should_stop()):
                return
            genes = np.array([search.ask() for _ in range(search.population_size)])
            if self._done(len(genes)):
                self._try(genome, name, genes[: (s.evaluations - self.evaluations) // s.episodes])
                return
            fitness = self._try(genome, name, genes)
            search.tell(list(zip(genes, -fitness, strict=True)))
            if fitness.max() > highest:
                highest, gained = fitness.max(), generation

    def _try(self, genome: Genome, name: str, genes: Numbers) -> Numbers:
        genes = genes[:, : genome.size]
        job = partial(self._shared, genome, genes)
        (scores, steps), recalled = self.executor.remembered((name, genes), job)
        self.recalled_steps += steps * recalled
        fitness: Numbers = np.fmax(scores, -np.inf)  # NaN is the worst
        self.evaluations += len(genes) * self._settings.episodes
        self.steps += steps
        if fitness.max() > self.fitness:
            self.fitness, fittest = float(fitness.max()), genes[fitness.argmax()]
            self._express = lambda: genome.express(fittest)
            self.curve.append((self.evaluations, self.fitness))
        self.advance(len(genes) * self._settings.episodes)
        return fitness

    def _shared(self, genome: Genome, genes: Numbers) -> Any:
        began, parts = time.perf_counter(), min(self.executor.workers, len(genes))
        if parts == 1 or self._seconds < WORTH_SHARING_SECONDS:
            outcome = genome.evaluate(genes)
            # One slow generation, such as the one that compiles, is no reason to start workers.
            self._seconds = min(time.perf_counter() - began, 2 * self._seconds + 0.01)
            return outcome
        jobs = [(_evaluate, genome.spec, self.fixed, part) for part in np.array_split(genes, parts)]
        outcomes = [outcome for _, outcome in sorted(self.executor.each(jobs))]
        self._seconds = time.perf_counter() - began
        return [f for scores, _ in outcomes for f in scores], sum(steps for _, steps in outcomes)
