"""An actor–critic with each source of experience: an environment, a team's, or a log."""

from collections.abc import Iterator
from contextlib import contextmanager

from cognimat.golden.cog import Backend
from cognimat.spec.actor_critic.schema import ActorCriticSpec
from cognimat.tasks import environment
from cognimat.tasks.log import LogSession, explained_variance, read_log
from cognimat.tasks.session import Session, TwinSession, WorldSession
from cognimat.tasks.twins import find_twin
from cognimat.tasks.worlds import GymWorld, TeamWorld, World


@contextmanager
def _world(spec: ActorCriticSpec, cog: Backend) -> Iterator[World]:
    with environment.opened(spec.task, spec.file) as env:
        yield (TeamWorld if spec.task.pettingzoo else GymWorld)(env, cog, spec.task, spec.needs)


@contextmanager
def session(spec: ActorCriticSpec, cog: Backend) -> Iterator[Session]:
    task = spec.task
    if task.csv:
        yield LogSession(cog, read_log(task, spec.file, spec.needs), spec.critic.gamma)
    elif not spec.needs and (twin := find_twin(task.gym, task.options)):
        yield TwinSession(cog, twin, spec.seed)
    else:
        with _world(spec, cog) as world:
            yield WorldSession(world, spec.seed)


def score(spec: ActorCriticSpec, model: Backend, *, at_random: bool = False) -> float:
    model.switch(learn=False, explore=spec.score.policy == "sampled")
    if spec.task.csv:
        log = read_log(spec.task, spec.file, spec.needs)
        return 0.0 if at_random else explained_variance(model, log, spec.critic.gamma)
    with _world(spec, model) as world, environment.guarded(spec.task):
        return world.score(spec.score, at_random=at_random)
