"""Tiny specs of every kind, with awkward sizes and extreme formats. A seed names one."""

import random

import cognimat
from cognimat.errors import InputError
from cognimat.spec.formats import ROUNDINGS, Format
from cognimat.spec.neuron import ACTIVATIONS

#: One, and the powers of two with their neighbours.
SIZES = (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33)
WIDTHS = (2, 3, 4, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 36, 48)
UNDRAWN = ROUNDINGS[:3]  #: For the kinds that have no generator.
DIRECTORS = ("td", "lagged", "average-reward")


class Dice(random.Random):
    def size(self, most, least=1):
        return self.choice([size for size in SIZES if least <= size <= most])

    def of(self, *choices):
        return self.choice(choices)

    def chance(self, share=0.5):
        return self.random() < share

    def reals(self, count, low=-1.0, high=1.0):
        """Sixteenths, which most formats can hold."""
        return [round(16 * self.uniform(low, high)) / 16 for _ in range(count)]

    def format(self, usual):
        """Of any width, often with the binary point at one end, and seldom of the other sign."""
        width, signed = self.choice(WIDTHS), usual.signed != self.chance(0.1)
        integer = self.of(usual.integer, usual.integer, signed, 2, width, self.randint(1, width))
        return str(Format(min(integer, width), width - min(integer, width), signed))


def _box(count):
    return {"low": [-1.0] * count, "high": [3.0] * count}


def _features(dice, encoder):
    count = dice.size(5 if encoder == "raw" else 3)
    keys = {"features.encoder": encoder, "task.inputs": _box(count)}
    if encoder == "one-hot":
        keys["task.inputs"] = {"discrete": [dice.size(5) for _ in range(count)]}
    elif encoder == "boxes":
        rows = (dice.reals(dice.size(4) - (d > 0)) for d in range(count))
        keys["features.edges"] = [sorted(set(row)) for row in rows]
    elif encoder == "tiles":
        keys["features.tilings"] = dice.size(5)
        keys["features.tiles"] = [dice.size(5) for _ in range(count)]
        keys |= {"features.bank_size": dice.of(1, 2, 4, 16)} if dice.chance() else {}
    else:
        keys["features.bias"] = dice.chance()
    return keys | {"numbers.input_bits": dice.of(8, 9, 16, 31, 32)}


def _actions(dice):
    if dice.chance(0.6):
        return {"task.actions": {"discrete": dice.size(9, 2)}, "task.mask": dice.chance(0.3)}
    if dice.chance():
        return {"task.actions": {"binary": dice.size(5)}}
    return {"task.actions": _box(dice.size(2)), "actor.units": dice.size(3)}


def _critic(dice, section, directors):
    director = dice.choice(directors)
    lag = {} if director == "td" else {f"{section}.lag": dice.of(2, 4, 64)}
    return {f"{section}.director": director} | lag


def _learner(dice):
    keys = {
        "kind": "actor-critic",
        "critic.alpha": dice.of(1.0, 0.25, 1 / 64),
        "critic.lambda": dice.of(0.0, 0.5, 1.0),
        "numbers.rounding": dice.choice(ROUNDINGS),
        "hardware.lanes": dice.size(9),
    }
    for quantity in dice.sample(["critic_weight", "actor_weight", "value", "delta"], 2):
        keys[f"numbers.roundings.{quantity}"] = dice.choice(ROUNDINGS)
    return keys | ({"task.members": ["a", "b"]} if dice.chance(0.08) else {})


def sparse(dice):
    keys = _learner(dice) | _features(dice, dice.of("tiles", "tiles", "boxes", "one-hot"))
    keys |= _actions(dice) | _critic(dice, "critic", ("td", "td", "average-reward"))
    return keys | {
        "actor.eligibility": dice.of("gradient", "centred"),
        "traces.length": dice.size(9),
        "traces.delay": dice.size(9) - 1,
        "traces.slots": dice.of(1, 1, 2, 4),
    }


def pipelined(dice):
    return sparse(dice) | {"hardware.pipelined": True, "traces.delay": dice.size(17)}


def dense(dice):
    keys = _learner(dice) | _features(dice, dice.of("raw", "raw", "tiles", "boxes", "one-hot"))
    keys |= {"traces.store": "dense", "traces.kind": dice.of("accumulating", "replacing")}
    keys |= {"numbers.roundings.trace": dice.choice(UNDRAWN), "hardware.lanes": dice.size(4)}
    keys |= _critic(dice, "critic", DIRECTORS)
    rule = dice.of("predictor", "bernoulli", "bernoulli", "sarsa", "q")
    if rule == "bernoulli":
        keys |= _actions(dice) | {"actor.eligibility": dice.of("gradient", "centred")}
    elif rule != "predictor":
        keys |= {"actor.rule": rule, "task.actions": {"discrete": dice.size(5, 2)}}
        keys |= {"task.mask": dice.chance(0.3)}
    if dice.chance(0.35):
        needs = [f"need{n}" for n in range(dice.size(3))]
        keys |= {"values.rewards": needs, "values.similarity": dice.chance()}
        keys |= _critic(dice, "values", DIRECTORS)
        if rule == "bernoulli":
            keys |= dice.of({"actor.goal": needs[-1]}, {"meta.every": dice.size(5)})
    return keys


def _net(dice, inputs, neurons):
    signals = [*(f"x{i}" for i in range(inputs)), *(f"n{j}" for j in range(neurons))]
    sources = [dice.sample(signals, dice.randint(0, len(signals))) for _ in range(neurons)]
    sources = dice.of(sources, [signals] * neurons)
    return {
        "net.sources": sources,
        "net.weights": [dice.reals(len(row)) for row in sources],
        "net.neuron": dice.of("state-memory", "state-memory", "leaky", "plain"),
        "net.activation": dice.choices(ACTIVATIONS, k=dice.of(1, neurons)),
    }


def chain(dice):
    """A net in front of a learner."""
    keys = dice.of(sparse, dense)(dice) | {"traces.slots": 1}
    count = len(keys["task.inputs"].get("low", "."))
    inputs = dice.size(3)
    return keys | {"task.inputs": _box(inputs)} | _net(dice, inputs, count)


def net(dice):
    inputs, neurons = dice.size(5), dice.size(9)
    actions = dice.of({"discrete": dice.size(5, 2)}, {"binary": dice.size(3)}, _box(dice.size(3)))
    keys = {"kind": "dynamic-net", "task.inputs": _box(inputs), "hardware.lanes": dice.size(9)}
    keys |= dice.of({"task.actions": actions}, {"net.outputs": dice.size(neurons)})
    keys |= {"numbers.rounding": dice.choice(ROUNDINGS)}
    keys[f"numbers.roundings.{dice.of('drive', 'potential', 'state')}"] = dice.choice(ROUNDINGS)
    return keys | _net(dice, inputs, neurons)


def cognitive_map(dice):
    count, rule = dice.size(9), dice.of("kosko", "modified-kosko", "rescaled", "published", "pulse")
    names, density = [f"c{j}" for j in range(count)], dice.of(0.2, 0.5, 1)
    keys = {
        "kind": "cognitive-map",
        "map.names": names,
        "map.matrix": [[w * dice.chance(density) for w in dice.reals(count)] for _ in names],
        "map.rule": rule,
        "map.initial": dice.reals(count, 0),
        "map.drivers": dice.of("hold", "update"),
        "map.limit": dice.of(1.0, 1.5, 7.0),
        "map.outputs": dice.choices(names, k=dice.size(4)),
        "numbers.rounding": dice.choice(UNDRAWN),
        "hardware.lanes": dice.size(9),
    }
    if rule != "pulse":
        keys["map.activation"] = dice.of("logistic", "tanh", "ramp", "step", "sign")
    if rule in ("published", "pulse"):
        keys |= {"map.a": dice.of(0.0, 0.5, 1.0), "map.b": dice.of(0.0, 0.5, 1.0)}
    fusions = ("measurement", "check", "mean", "max")
    keys["concepts"] = [
        {"name": name, "measured": True, "fusion": dice.choice(fusions)}
        for name in dice.sample(names, dice.size(count) * dice.chance(0.8))
    ]
    return keys


def _columns(dice, count):
    types = dice.choices(["real", "real", "real", "ordinal", "boolean"], k=count)
    return {"low": [0] * count, "high": [dice.size(9) for _ in types], "types": types}


def situational(dice):
    inputs, form = dice.size(4), dice.of("neural", "neural", "bracket")
    keys = {
        "kind": "situational",
        "task.inputs": _columns(dice, inputs),
        "task.decisions": _columns(dice, dice.size(3)),
        "rules.form": form,
        "rules.capacity": dice.size(17, 2),
        "rules.when_full": dice.of("refuse", "replace-oldest"),
        "rules.resolution": dice.of(0.0, 0.25),
        "hardware.lanes": dice.size(5),
    }
    if form == "bracket":
        return keys | dice.of({}, {"rules.reach": 0.25})
    keys |= {"rules.receptors": dice.size(9, 2), "rules.separate": dice.chance(0.3)}
    keys |= dice.of({}, {}, {"rules.known": [[[0, 0.25], 1]] * inputs})
    ways = {"excitation": dice.of("product", "sum"), "answer": dice.of("mean", "strongest")}
    ways = dice.of(ways, ways, {"beyond": "extrapolate"})
    return keys | {f"rules.{key}": way for key, way in ways.items()}


def ensemble(dice):
    mechanisms = ("short_term", "long_term", "drift", "slope", "refresh", "release", "evict")
    return {
        "kind": "ensemble-net",
        "net.inputs": dice.size(9),
        "net.outputs": dice.size(4) - 1,
        "net.emotions": dice.size(3) - 1,
        "net.neurons": dice.size(9),
        "net.volume": dice.size(9),
        "net.curve": dice.of("atan", "logistic"),
        f"mechanisms.{dice.choice(mechanisms)}": dice.chance(),
        "numbers.rounding": dice.choice(UNDRAWN),
        "hardware.lanes": dice.size(5),
    }


#: Seeds take these in turn.
DRAWS = (sparse, dense, net, cognitive_map, situational, ensemble)
DRAWS += (pipelined, dense, chain, cognitive_map, situational, net, ensemble)


def draw_of(seed):
    return DRAWS[seed % len(DRAWS)]


def resolved(keys):
    return cognimat.resolve(cognimat.load({"kind": keys["kind"]}, keys))


def _accepted(keys):
    """Any other error than a refusal is a fault."""
    try:
        return resolved(keys)
    except InputError:
        return None


def random_keys(seed):
    """The dotted keys of a spec that is accepted. Each format gets a few tries at an odd one."""
    dice, draw, spec = Dice(seed), draw_of(seed), None
    clock = dice.of({}, {"hardware.clock_mhz": 100.0})  # for which some blocks have more stages
    while spec is None:
        spec = _accepted(keys := draw(dice) | {"seed": seed} | clock)
    numbers = {key: text for key, text in spec.keys().items() if "numbers." in key}
    formats = [key for key, text in numbers.items() if str(text).startswith(("Q", "UQ"))]
    for key in dice.sample(formats, round(len(formats) * dice.of(0.25, 0.5, 1))):
        tries = ({key: dice.format(Format.parse(numbers[key]))} for _ in range(4))
        keys |= next((odd for odd in tries if _accepted(keys | odd)), {})
    return keys
