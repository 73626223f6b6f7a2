"""A dynamic net in front of the learner: its defaults, and what it fixes of the learner's."""

from cognimat.actor_critic.resolve_features import choose_encoder
from cognimat.actor_critic.resolve_task import Seen
from cognimat.dynamic_net.resolve_net import resolve_net
from cognimat.errors import InputError
from cognimat.spec.actor_critic.schema import ActorCriticSpec
from cognimat.spec.formats import Format


def resolve_encoder(spec: ActorCriticSpec, seen: Seen | None) -> ActorCriticSpec:
    assert spec.net
    if spec.task.members or spec.traces.slots > 1:
        raise InputError("remembers one episode, so it cannot serve a team or slots", key="net")
    if spec.net.weights is None:
        raise InputError(
            "is required, since the learner does not change them; write them, or copy [net] from "
            "a spec that `evolve` wrote",
            key="net.weights",
        )
    return resolve_net(spec, spec.task.inputs, None, "net.numbers", seen and seen.rows)


def take_codes(learner: ActorCriticSpec, signal: Format) -> ActorCriticSpec:
    """Set the learner up to take the net's outputs as they are: within ±1, at the net's step."""
    learner, size = choose_encoder(learner), learner.task.inputs.size
    implied = {"features.low": [-1.0] * size, "features.high": [1.0] * size}
    if learner.features.encoder == "raw":
        implied |= {"features.centre": [0.0] * size, "features.spread": [1.0] * size}
    elif not 6 <= signal.fraction <= 30:
        raise InputError("needs 6 to 30 fraction bits for this encoder", key="net.numbers.signal")
    for key, value in learner.keys().items():
        if implied.get(key, value) != value:
            raise InputError(
                "a net's outputs lie within ±1; leave this key out, and scale by net.weights",
                key=key,
            )
    if learner.features.encoder == "raw":
        return learner.changed({**implied, "numbers.feature": str(signal)})
    return learner.changed({**implied, "numbers.input_bits": 2 + signal.fraction})
