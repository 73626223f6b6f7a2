"""Default step sizes, and the formats that they need."""

import math

import numpy as np

from cognimat.actor_critic.resolve_task import spread_lists
from cognimat.spec.actor_critic.schema import ActorCriticSpec

VALUE_BITS = 9  #: Rewards are scaled so that values stay well within ±256.


def resolve_rates(spec: ActorCriticSpec) -> ActorCriticSpec:
    features, raw = spec.features, spec.features.encoder == "raw"
    active = spec.task.inputs.size + features.bias if raw else features.tilings
    # A real feature stays on from step to step, so its trace grows far beyond a tile's.
    alpha = (1 / 128 if spec.task.csv else 1 / 32 if raw else 1 / 8) / active
    if spec.hardware.pipelined:  # the updates in flight all chase the same error
        alpha = min(alpha, 1 / (active * spec.traces.delay))
    spec = spec.defaulting({"critic.alpha": alpha})
    if spec.actor.units:
        spec = spec.defaulting({"actor.alpha": min(alpha, 1 / 32)})
    if spec.values:
        spec = spec.defaulting(
            {"values.alpha": spec.critic.alpha, "values.lambda": spec.critic.lambda_}
        )
        spec = spread_lists(spec, "alpha", "lambda")
    if spec.traces.store == "dense":
        return spec
    # Updates in flight all chase the same error, so a faster critic gets a shorter delay.
    gain = spec.critic.alpha * active
    return spec.defaulting({"traces.delay": 4 if gain <= 0.25 else 1 if gain <= 0.5 else 0})


def _bits_for(*values: float, spare: int) -> int:
    """Fraction bits that leave `spare` bits of the smallest value, as far as is sensible."""
    return min(30, spare + round(-math.log2(min((v for v in values if v > 0), default=1))))


def _signed(integer: int, fraction: int = 0) -> str:
    return f"Q{integer}.{max(fraction, 16 - integer)}"


def resolve_numbers(spec: ActorCriticSpec) -> ActorCriticSpec:
    critic, values, actor_alpha = spec.critic, spec.values, spec.actor.alpha or 0.0
    alphas = [critic.alpha, *(values.alpha if values else ())]
    gammas = [critic.gamma, *(values.gamma if values else ())]
    decays = [*np.multiply(gammas, [critic.lambda_, *(values.lambda_ if values else ())])]
    decays += [gamma * (spec.actor.lambda_ or 0) for gamma in gammas]
    varied = spec.population.varied() if spec.population else {}
    lambdas = (*varied.get("critic.lambda", ()), *varied.get("actor.lambda", ()))
    decays += [critic.gamma * lambda_ for lambda_ in lambdas]
    largest_alpha = max(actor_alpha, 1, *varied.get("actor.alpha", ()))
    shared = ((spec.features.tilings or 1) - 1).bit_length()  # the tilings share each sum
    # The scale of rewards allows for horizons of up to 1,000 steps.
    horizon = max((1 / (1 - gamma) for gamma in gammas if gamma < 1), default=1)
    value_bits = VALUE_BITS + min(8, int(horizon / 1024).bit_length())
    dense = spec.traces.store == "dense"
    # Many banks are where the memory goes. Elsewhere, a weight can keep the smallest δ.
    spare = 7 if dense else 3 if shared else 6
    critic_bits = min(_bits_for(*alphas, spare=spare), 21 if dense else 30)
    # Unlike A − p, the centred eligibility does not fade as a unit grows sure.
    preference_bits = 14 if spec.actor.eligibility == "centred" else 7
    formats = {
        "critic_weight": _signed(max(4, value_bits - shared), critic_bits),
        "actor_weight": _signed(
            max(3, preference_bits - shared), min(_bits_for(actor_alpha, spare=4 + 2 * dense), 23)
        ),
        "reward": "Q11.7",  # wider than δ, so that an outsize reward saturates where it is counted
        "value": _signed(value_bits, 7),
        "delta": _signed(VALUE_BITS),
        "preference": "Q4.4",
        "probability": "UQ1.8",
        "alpha": _signed(
            1 + int(largest_alpha).bit_length(), _bits_for(*alphas, actor_alpha, spare=4)
        ),
        "gamma": _signed(2, _bits_for(*gammas, *(1 - gamma for gamma in gammas), spare=4)),
        "decay": f"UQ1.{max(7, _bits_for(*decays, *(1 - decay for decay in decays), spare=1))}",
    }
    if spec.numbers.weight is not None:
        formats |= dict.fromkeys(("critic_weight", "actor_weight"), str(spec.numbers.weight))
    spec = spec.defaulting({f"numbers.{key}": form for key, form in formats.items()})
    if not dense:
        return spec

    def step(alpha: float) -> str:
        """As δ's format, moved down by α."""
        delta, shift = spec.numbers.delta, min(30, math.floor(-math.log2(alpha or 1)))
        return f"Q{delta.integer - shift}.{max(0, delta.fraction + shift)}"

    # A trace sums a feature over its horizon. Real features reach about 2, and a tension about 4.
    raw = spec.features.encoder == "raw"
    reach = (4 if spec.numbers.feature else 2 if raw else 1) / max(1 - max(decays), 2**-10)
    formats = {"trace": _signed(1 + int(reach).bit_length(), 8), "critic_step": step(max(alphas))}
    formats |= {"actor_step": step(actor_alpha)} if spec.actor.units else {}
    formats |= {"feature": _signed(3)} if raw else {}
    return spec.defaulting({f"numbers.{key}": form for key, form in formats.items()})
