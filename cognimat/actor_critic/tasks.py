"""An actor–critic with each source of experience: episodes, or a log."""

from contextlib import AbstractContextManager, nullcontext

from cognimat.golden.cog import Backend
from cognimat.spec.actor_critic.schema import ActorCriticSpec
from cognimat.tasks.episodes import Episodes
from cognimat.tasks.log import LogSession, explained_variance, read_log
from cognimat.tasks.session import Session


def session(spec: ActorCriticSpec, cog: Backend) -> AbstractContextManager[Session]:
    if spec.hardware.has_plant:
        from cognimat import standalone

        return nullcontext(standalone.session(spec, cog))
    if spec.task.csv:
        log = read_log(spec.task, spec.file, spec.needs)
        return nullcontext(LogSession(cog, log, spec.critic.gamma))
    return Episodes(spec.task, spec.file, spec.needs).session(cog, spec.seed)


def score(
    spec: ActorCriticSpec, model: Backend, *, quick: bool = False, at_random: bool = False
) -> float:
    model.switch(learn=False, explore=spec.score.policy == "sampled")
    if spec.task.csv:
        log = read_log(spec.task, spec.file, spec.needs)
        return 0.0 if at_random else explained_variance(model, log, spec.critic.gamma)
    episodes = Episodes(spec.task, spec.file, spec.needs)
    return episodes.score(model, spec.score, quick=quick, at_random=at_random)
