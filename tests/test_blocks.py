"""Every block under cocotb and Verilator, against its golden twin."""

import numpy as np
import pytest
from bench import check
from numba import njit
from support import declared

from cognimat.golden import (
    bernoulli,
    chooser,
    decoder,
    director,
    encoder,
    evaluator,
    generator,
    reinforcer,
    rounding,
    similarity,
    traces,
    updater,
)
from cognimat.hdl.bernoulli import Bernoulli
from cognimat.hdl.chooser import Chooser
from cognimat.hdl.decoder import ActionDecoder
from cognimat.hdl.director import Director
from cognimat.hdl.encoder import Quantiser
from cognimat.hdl.evaluator import Evaluator
from cognimat.hdl.generator import Generator
from cognimat.hdl.reinforcer import Reinforcer
from cognimat.hdl.rounding import Rounder
from cognimat.hdl.similarity import Similarity
from cognimat.hdl.traces import Window
from cognimat.hdl.updater import Updater
from cognimat.sim.stimulus import random_codes
from cognimat.spec.actor_critic.dense import COSINE
from cognimat.spec.actor_critic.sparse import SparseDesign as Design
from cognimat.spec.decoding import Decoding
from cognimat.spec.formats import FLAG, ROUNDINGS, Format, Narrowing

pytestmark = pytest.mark.verilator
STEPS = 300


@pytest.fixture(scope="module")
def design():
    keys = {"features.tilings": 4, "features.tiles": [3, 4], "traces.length": 5, "traces.slots": 2}
    return Design(declared(keys | {"numbers.rounding": "stochastic"}, actions={"discrete": 5}))


def draws(**fields):
    """Steps of random fields. Each is a format, or a format and a count."""
    random = np.random.default_rng(1)
    steps = [{} for _ in range(STEPS)]
    for name, field in fields.items():
        form, *count = field if isinstance(field, tuple) else (field,)
        for step, codes in zip(steps, random_codes(random, form, (STEPS, *count)), strict=True):
            step[name] = codes.tolist()
    return steps


def noisy(steps):
    noise = np.random.default_rng(2).integers(0, 2**64, len(steps), np.uint64).tolist()
    return [step | {"noise": word} for step, word in zip(steps, noise, strict=True)]


@pytest.mark.parametrize("mode", ROUNDINGS)
def test_rounder(mode):
    how = Narrowing(Format(5, 4), Format(3, 1), mode, site=3)
    inputs = [{"value": code} for code in range(-256, 256)]
    inputs = noisy(inputs) if how.noise_bits else inputs
    narrow, expected = njit(lambda x, to, noise: rounding.narrow(x, to, noise, 0)), []
    for i in inputs:
        to = rounding.Rounder.of(how)
        value = narrow(i["value"], to, np.uint64(i.get("noise", 0)))
        expected.append({"value": value, "saturated": to.saturations[0]})
    check(Rounder(how), inputs, expected)


def test_generator(design):
    words, draw = design.layout.state.initial()["generator.choice"], njit(generator.draw)
    expected = [{"draws": [draw(words, 0)]} for _ in range(STEPS)]
    block = Generator(design.layout.state, "generator.choice")
    check(block, [{}] * STEPS, expected, {"generator.choice": words})


@pytest.mark.parametrize(
    ("keys", "space"),
    [({}, None), ({"features.edges": [[-0.5, 0.0], [1.0]]}, None), ({}, {"discrete": [3, 4]})],
    ids=["tiles", "boxes", "one-hot"],
)
def test_quantiser(keys, space):
    design = Design(declared(keys, space))
    table, field = design.layout.state, design.layout.sample.fields["observation"]
    twin, quantise = (
        encoder.Quantiser.of(design.tiling, table, table.initial()),
        njit(encoder.quantise),
    )
    inputs, cells = draws(observation=(field.format, 2)), np.zeros((STEPS, 2), np.int64)
    for i, row in zip(inputs, cells, strict=True):
        quantise(twin, np.array(i["observation"]), row)
    expected = [{"cell": row} for row in cells.tolist()]
    check(Quantiser(table, field, design.tiling, lanes=1), inputs, expected)


@pytest.mark.parametrize("beats", [1, 2, 4])
def test_evaluator(design, beats):
    n, state, tiler = design.numbers, design.layout.state.initial(), encoder.Tiler.of(design.tiling)
    weights = [state["critic.weight"].reshape(-1), *state["actor.weight"].reshape(design.units, -1)]
    limits = [design.critic_step] + [design.actor_step] * design.units
    tile, evaluate, adjust = map(njit, (encoder.tile, evaluator.evaluate, evaluator.adjust))
    inputs = draws(
        cell=(Format(3, 0, signed=False), 2),
        adjust=FLAG,
        critic=n.critic_weight,
        actor=(n.actor_weight, design.units),
    )
    x, expected = np.zeros(design.tiling.tilings, np.uint32), []
    for i in inputs:
        tile(tiler, np.array(i["cell"]), x)
        critic, *actor = (evaluate(w, x) for w in weights)
        expected.append({} if i["adjust"] else {"critic": critic, "actor": actor})
        for w, step, how in zip(weights, [i["critic"], *i["actor"]], limits, strict=True):
            adjust(w, x, step * i["adjust"], rounding.Rounder.of(how))
    last = {name: state[name] for name in ("critic.weight", "actor.weight")}
    check(Evaluator(design.layout.state, design.tiling, beats=beats), inputs, expected, last)


def test_director(design):
    inputs = draws(value=design.numbers.value, terminated=FLAG)
    expected = [{"target": director.direct(**i)} for i in inputs]
    check(Director(design.numbers.value), inputs, expected)


@pytest.mark.parametrize("rule", ["td", "average-reward"])
def test_reinforcer(rule):
    design = Design(declared({"critic.director": rule, "numbers.rounding": "stochastic"}))
    n, state = design.numbers, design.layout.state.initial()
    twin, reinforce = (
        reinforcer.Reinforcer.of(design, design.critic, state),
        njit(reinforcer.reinforce),
    )
    inputs, expected = (
        noisy(draws(reward=(n.reward, 1), target=(n.value, 1), value=(n.value, 1), linked=FLAG)),
        [],
    )
    for i in inputs:
        terms = i["reward"][0], i["target"][0], i["value"][0]
        expected.append({"delta": [reinforce(twin, 0, *terms, i["linked"], np.uint64(i["noise"]))]})
    last = {name: array for name, array in state.items() if "average" in name}
    check(Reinforcer(design, design.critic), inputs, expected, last)


def test_chooser():
    value, choose = Format(2, 0), njit(chooser.choose_action)  # few values, so many ties
    fields = {"mask": 5, "chances": 32, "epsilon": 17, "explore": 1}
    inputs = draws(
        values=(value, 5), **{n: Format(bits, 0, signed=False) for n, bits in fields.items()}
    )
    expected = []
    for i in inputs:
        chances = np.uint64(i["chances"] << 32)
        answer = choose(np.array(i["values"]), i["mask"] or 31, chances, i["epsilon"], i["explore"])
        expected.append(dict(zip(("action", "best", "greedy"), answer, strict=True)))
    check(Chooser(value, 5, masked=True), inputs, expected)


def test_similarity():
    value, cosine = Format(9, 7), njit(similarity.cosine)
    inputs = draws(a=(value, 3), b=(value, 3))
    inputs += [
        {"a": [x] * 3, "b": [y] * 3} for x in (0, 1, value.min_code) for y in (-1, value.min_code)
    ]
    expected = [{"cosine": cosine(np.array(i["a"]), np.array(i["b"]))} for i in inputs]
    for i, e in zip(inputs, expected, strict=True):
        norms = np.linalg.norm(i["a"]) * np.linalg.norm(i["b"])
        if min(np.abs(i["a"]).max(), np.abs(i["b"]).max()) >= 32:
            assert e["cosine"] * COSINE.step == pytest.approx(
                np.dot(i["a"], i["b"]) / norms, abs=0.01
            )
    check(Similarity(value, 3), inputs, expected)


def test_bernoulli_units_over_every_preference():
    """The table is narrower than the sum, and draws with the top bit set meet negative sums."""
    how, probability = Narrowing(Format(5, 4), Format(3, 3)), Format(1, 8, signed=False)
    twin, choose = bernoulli.Bernoulli.of(how, probability), njit(bernoulli.choose)
    inputs, expected, chances = [], [], []
    for h in range(-256, 256):
        for chance, explore in ((0, 1), (0xFFFF, 1), (h * 40503 % 65536, 1), (0x8000, 0)):
            fires, eligibility = choose(twin, h, chance, explore, np.uint64(0), 0)
            inputs.append({"preference": [h], "chance": [chance], "explore": explore})
            expected.append({"word": fires, "eligibility": [eligibility]})
            chances.append(256 * fires - eligibility)
    assert chances == sorted(chances)
    assert 0 <= chances[0] < 8 < 248 < chances[-1] <= 256
    check(Bernoulli(how, probability, units=1), inputs, expected)


@pytest.mark.parametrize("how", [Decoding(1, 3, True, 5, masked=True), Decoding(2, 3, False, 4)])
def test_decoder(how):
    inputs, expected = [], []
    for word in range(1 << how.total_units):
        for mask in range(1 << how.levels * how.masked):
            decoder.decode(decoder.Decoder.of(how), word, mask or -1, levels := [0] * how.outputs)
            assert (mask or -1) >> levels[0] & 1
            inputs.append({"word": word, "mask": mask})
            expected.append({"action": levels})
    assert {level for e in expected for level in e["action"]} == set(range(how.levels))
    check(ActionDecoder(how), inputs, expected)


@pytest.mark.parametrize("lanes", [1, 3])
def test_window(design, lanes):
    state, slide = design.layout.state.initial(), njit(traces.slide)
    inputs = draws(slot=FLAG, delta=design.numbers.delta)
    inputs = [i | {"linked": step % 13 > 0} for step, i in enumerate(inputs)]
    answers = (slide(traces.Window.of(state), **i) for i in inputs)
    expected = [dict(zip(("critic", "actor", "due"), answer, strict=True)) for answer in answers]
    check(Window(design, lanes=lanes), inputs, expected, {"trace.delta": state["trace.delta"]})


def test_updater(design):
    twin, owed = updater.Updater.of(design, design.layout.state.initial()), design.trace_sum
    eligibility = design.eligibility, design.units
    inputs = draws(
        critic_owed=owed, actor_owed=owed, drift=design.numbers.value, eligibility=eligibility
    )
    critic, actor = njit(updater.critic_increment), njit(updater.actor_increments)
    inputs, expected = noisy(inputs), []
    for i in inputs:
        noise, steps = np.uint64(i["noise"]), np.zeros(design.units, np.int64)
        actor(twin, i["actor_owed"], np.array(i["eligibility"]), noise, steps)
        step = critic(twin, i["critic_owed"], i["drift"], noise)
        expected.append({"critic": step, "actor": steps.tolist()})
    check(Updater(design, lanes=2), inputs, expected)
