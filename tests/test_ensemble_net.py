"""The ensemble net as a memory: its equations, what it recalls and forgets, and its measures."""

import itertools
import math

import numpy as np
import pytest
from support import ROOT, resolved

import cognimat
from cognimat.ensemble_net.genome import GENES, scaled
from cognimat.ensemble_net.patterns import patterns_of
from cognimat.kinds import find_kind

ENSEMBLES = ROOT / "examples" / "ensembles.toml"
KIND = find_kind("ensemble-net")
#: Six groups of four inputs.
GROUPS = np.kron(np.eye(6, dtype=int), np.ones(4, int))


def memory(keys=None, backend="fixed", **net):
    data = {"kind": "ensemble-net", "net": {"inputs": 24, "neurons": 8, "volume": 12} | net}
    return cognimat.open(cognimat.load(data, keys), backend)


def one_pass(spec, fixed=True):
    model = KIND.model(spec, fixed=fixed)
    with KIND.session(spec, model) as session:
        session.advance(KIND.steps(spec))
    return KIND.score(spec, model.read(), fixed=fixed)


def written_model(spec, samples):
    """The manual's equations on dense matrices, for a net that never fills up."""
    c, atoms, size = spec.constants, spec.net.inputs, spec.net.inputs + spec.net.neurons
    w, scp, normal = np.zeros((size, size)), np.full(size, c.scp0), np.arange(size) >= atoms
    for stimulus, first, teach in samples:
        if first:
            s, y, k, active, taught = (
                np.zeros(size),
                np.zeros(size),
                np.full(size, c.k0),
                None,
                False,
            )
        u, attended = y[:, None] - c.krev * y, np.arange(size) == active
        forward, reverse = w * np.maximum(u, 0), w * np.maximum(-u, 0) * c.krev
        kn, misses = c.vigilance * c.krev**2, ((w > 0) & ~normal & (y < c.ylo)).sum(axis=1)
        drive = np.maximum(reverse.sum(axis=1) - kn * misses / (1 if teach else 64), 0)
        current = (forward + reverse) * attended[:, None]
        w = np.minimum(w * np.sqrt((c.ithr if teach else 1) + current), 1)
        if teach and (y[attended] > c.yhi).any():
            w[active], taught = np.minimum(w[active] + y * (y >= c.ylo) * ~attended, 1), True
        if teach and not taught:
            drive[np.argmax(normal & ~w.any(axis=1))] = kn * y[:atoms].sum()
        s = (
            c.kstm * s
            + drive
            + forward.sum(axis=0)
            + c.stimulus * np.pad(stimulus, (0, size - atoms))
        )
        new = np.clip(c.ycp + np.arctan(k * (s - scp)) / np.pi, 0, 1)
        ranks = [(new[j], s[j], w[j].max(), -j) for j in range(atoms, size) if s[j] > 0]
        active = -max(ranks)[-1] if ranks else None
        s = np.where(np.arange(size) == active, c.katt * s, s)
        scp += c.kd * (c.yd - new) * np.where(new > c.yd, scp - c.s1, c.s2 - scp) / (c.s2 - c.s1)
        k, y = np.where(new > y, k * (1 + (new - y) * c.ks), k - c.ks * (k - c.k0)), new
        yield y, scp, k, w[atoms:]


def test_the_float_model_is_the_written_one():
    net = memory({"constants.ithr": 0.999, "constants.k0": 100}, "float", cue_bits=4)
    shown = [(GROUPS[0] + GROUPS[1], True), (GROUPS[1] + GROUPS[2], True), (GROUPS[2], False)]
    ticks = range(net.spec.constants.ticks)
    samples = [(bits, tick == 0, teach) for bits, teach in shown for tick in ticks]
    for (bits, first, teach), expected in zip(
        samples, written_model(net.spec, samples), strict=True
    ):
        result, state = net.step(bits, first=first, teach=teach), net.state()
        weights = np.zeros((8, 32))
        np.add.at(weights, (np.arange(8)[:, None], state["link.target"]), state["link.weight"])
        neurons = (state[f"neuron.{name}"] for name in ("excitation", "critical", "slope"))
        for actual, wanted in zip((*neurons, weights), expected, strict=True):
            assert actual == pytest.approx(wanted, abs=1e-7)
    assert (result["active"], result["input"].tolist()) == (1, shown[1][0].tolist())


@pytest.mark.parametrize("curve", ["atan", "logistic"])
def test_fixed_point_follows_the_curve_and_the_square_root(curve):
    keys = {"constants.k0": 8, "constants.kstm": 0.5, "constants.ithr": 0.99}
    sums, states = np.linspace(-3.5, 3.5, 32), []
    for backend in ("float", "fixed"):
        net = memory(keys, backend, curve=curve)
        links = {"link.weight": np.full((8, 12), 0.25), "link.target": np.tile(range(12), (8, 1))}
        net.set_state(links | {"neuron.sum": sums, "neuron.excitation": np.linspace(0, 1, 32)})
        net.tune({"mechanisms.refresh": False, "mechanisms.release": False})
        net.step(teach=True)
        states.append(net.state())
    for name, tolerance in (("neuron.excitation", 0.002), ("link.weight", 0.001)):
        assert states[1][name] == pytest.approx(states[0][name], abs=tolerance)
    assert np.ptp(states[0]["neuron.excitation"]) > 0.7
    assert states[0]["link.weight"].min() > 0.26


@pytest.mark.parametrize("bits", [6, 8, 12, [6, 12]], ids=str)
def test_half_of_a_pattern_recalls_it_though_every_constant_is_a_tenth_off(bits):
    for seed in range(3):
        spec = resolved(ENSEMBLES, {"seed": seed, "task.bits": bits})
        factors = np.random.default_rng(seed).choice([0.9, 1.1], len(GENES))
        assert min(one_pass(spec), one_pass(spec, False), one_pass(scaled(spec, factors))) >= 0.95


@pytest.mark.parametrize("name", ["short_term", "reverse", "attention", "ensembles", "recruit"])
def test_recall_needs_this_mechanism(name):
    assert one_pass(resolved(ENSEMBLES, {f"mechanisms.{name}": False})) == 0


def test_a_pattern_within_another_keeps_its_own_output():
    inputs = np.array(list(itertools.product((0, 1), repeat=4))[1:])
    parity = np.eye(2)[inputs.sum(axis=1) % 2]
    for seed in range(4):
        net, order = memory(inputs=4, outputs=2, neurons=15, volume=5), np.random.default_rng(seed)
        order = order.permutation(15)
        assert net.pair(inputs[order], parity[order]).tolist() == list(range(15))
        recalled = net.recall(inputs)
        assert (recalled.input.tolist(), recalled.output.tolist()) == (
            inputs.tolist(),
            parity.tolist(),
        )


@pytest.mark.parametrize(("volume", "cue_bits"), [(1, 1), (3, 3), (100, 1), (256, 1), (256, 200)])
def test_the_defaults_suit_the_smallest_and_the_largest_pattern(volume, cue_bits):
    net = memory(inputs=256, neurons=3, volume=volume, cue_bits=cue_bits)
    rows = np.arange(256) < np.c_[[volume, cue_bits, max(volume - 1, cue_bits)]]
    net.show(np.vstack([rows[:, ::-1], rows]))
    assert (net.recall(rows).input == rows).all()


def test_the_largest_net_has_formats():
    sizes = {"net.inputs": 4096, "net.outputs": 4096, "net.neurons": 4096, "net.volume": 256}
    spec = cognimat.resolve(cognimat.load({"kind": "ensemble-net"}, sizes))
    assert KIND.layout(spec).state["link.weight"].size == 1 << 20


def test_every_field_recalls_the_others_and_a_wrong_bit_is_left_out():
    net = memory(outputs=2, emotions=2)
    for n in range(2):
        assert net.pair(GROUPS[n], np.eye(2)[n], emotion=np.eye(2)[1 - n]) == n
    noisy = GROUPS[1] * (np.arange(24) != 4) + (np.arange(24) == 0)
    for cue in ({"input": noisy}, {"output": [0, 1]}, {"emotion": [1, 0]}):
        *fields, ensemble = net.recall(**cue)
        assert [*map(list, fields), ensemble] == [list(GROUPS[1]), [0, 1], [1, 0], 1]
    unknown = net.recall(GROUPS[5])
    assert (unknown.ensemble, unknown.input.any()) == (-1, False)


def test_showing_again_takes_no_neuron_and_a_new_output_replaces_the_old():
    net = memory(outputs=2)
    assert [net.pair(GROUPS[0], [1, 0]), net.pair(GROUPS[0], [1, 0]), net.show(GROUPS[0])] == [
        0
    ] * 3
    net.pair(GROUPS[0], [0, 1])
    assert net.recall(GROUPS[0]).output.tolist() == [0, 1]


def test_an_output_that_a_zero_cannot_turn_off_is_reported():
    net = memory(outputs=1)
    net.pair(GROUPS[0], [1])
    with pytest.raises(cognimat.CheckFailed, match="give -1 to turn that off"):
        net.pair(GROUPS[0], [0])
    assert (net.pair(GROUPS[0], [-1]), net.recall(GROUPS[0]).output.tolist()) == (0, [-1])


def test_showing_the_oldest_input_of_a_full_net_keeps_its_other_fields():
    net = memory(outputs=2, emotions=1, neurons=2)
    net.pair(GROUPS[:2], np.eye(2), emotion=[1])
    assert [net.show(GROUPS[0]), net.pair(GROUPS[1], [0, 1])] == [0, 1]
    recalled = net.recall(GROUPS[:2])
    assert np.c_[recalled.output, recalled.emotion].tolist() == [[1, 0, 1], [0, 1, 1]]
    net.show(GROUPS[0] + GROUPS[2])
    assert not net.recall(GROUPS[2]).output.any()


def test_an_inverting_link_inhibits_its_atom_and_can_change_its_sign():
    net = memory(outputs=2)
    net.pair(GROUPS[0], [1, -1])
    assert net.recall(GROUPS[0]).output.tolist() == [1, -1]
    assert net.state()["neuron.sum"][25] < -0.1
    assert net.pair(GROUPS[0], [1, 1]) == 0
    assert not net.state()["link.inverts"].any()


@pytest.mark.parametrize("rehearse", ["show", "recall"])
def test_a_full_net_reuses_the_neurons_of_unused_ensembles(rehearse):
    spec = resolved(ENSEMBLES, {"task.patterns": 64, "net.neurons": 16})
    net, rows = cognimat.open(spec), patterns_of(spec)
    for part in np.split(rows, 8):
        net.show(part)
        getattr(net, rehearse)(rows[:4])
    kept = (net.recall(rows).input == rows).all(axis=1)
    assert np.flatnonzero(kept).tolist() == [*range(4), *range(52, 64)]
    assert net.state()["releases"] == 48


def test_an_unused_ensemble_fades_until_it_is_released_but_never_by_recall():
    net = memory({"constants.ithr": 0.99}, cue_bits=4)
    net.show(GROUPS[:2])
    before = net.state()["link.weight"][0]
    net.recall(np.tile(GROUPS[1], (50, 1)))
    assert net.state()["link.weight"][0].tolist() == before.tolist()
    net.show(np.tile(GROUPS[1], (30, 1)))
    assert [ensemble.determinant for ensemble in net.measures().ensembles] == ["n1"]
    assert net.show(GROUPS[2]) == 0


@pytest.mark.parametrize("task", [{}, {"task.patterns": 2000, "task.bits": 15, "task.cue": 0.9}])
def test_a_rare_pattern_is_not_lost_to_a_common_one_that_holds_it(task):
    net, (rare, common) = memory(task, volume=16), np.arange(24) < np.c_[[14, 15]]
    net.show([rare, *[common] * 1999])
    assert net.recall(rare).input.tolist() == rare.tolist()


def test_a_pattern_with_too_many_bits_costs_one_neuron_and_is_counted():
    net = memory(volume=4)
    net.run({"input": np.ones((200, 24)), "teach": np.ones(200)})
    state = net.state()
    assert (state["links.made"], state["links.refused"] > 0) == (4, True)
    assert "raise net.volume" in KIND.advice_for(net.spec, net.cog.read())[0]


def test_more_reverse_current_gives_nested_ensembles_and_a_chain_of_inferences():
    nest, chain = (memory({"constants.krev": 0.23}, cue_bits=2) for _ in range(2))
    nest.show([GROUPS[0], GROUPS[1], GROUPS[0] + GROUPS[1]])
    assert {"n0", "n1"} <= set(nest.measures().ensembles[2].atoms)
    chain.show(GROUPS[:-1] + GROUPS[1:])
    chain.freeze()
    before, ticks = (
        chain.state()["inferences"],
        [chain.step(GROUPS[0], first=not t) for t in range(60)],
    )
    assert list(dict.fromkeys(tick["active"] for tick in ticks)) == [-1, *range(5)]
    assert chain.state()["inferences"] - before == sum(tick["inference"] for tick in ticks) > 4


def test_the_measures_of_a_net_that_is_wired_by_hand():
    """n2 reaches x0 better through n0 than by its own link, and n3 has no link."""
    net = memory(inputs=3, outputs=1, emotions=1, neurons=4, volume=3)
    net.set_state(
        {
            "link.target": [[0, 1, 0], [1, 3, 4], [5, 0, 0], [0, 0, 0]],
            "link.weight": [[1, 0.5, 0], [0.5, 0.75, 0.25], [0.5, 0.25, 0], [0, 0, 0]],
            "neuron.critical": 0.125,
        }
    )
    m = net.measures()
    assert (m.closeness("n2", "x0"), m.distance("n2", "x0")) == (0.5, 2)
    assert (m.closeness("x0", "y0"), m.distance("x0", "y0")) == (0.5 * 0.5 * 0.75, 4)
    assert (m.closeness("x0", "n3"), m.distance("x0", "n3"), m.level("n3")) == (0, math.inf, None)
    assert m.layers == [["x0", "x1", "x2", "y0"], ["n0", "n1"], ["e0", "n2"]]
    assert (m.depth, m.level("n2"), m.membership("n2"), m.membership("x0")) == (2, 2, 0.5, 1)
    assert m.coordinates("n2") == [[0.25, 0, 0, 0], [0.5, 0], [0, 0]]
    name, _, volume, integrity, excitability, fields = m.ensembles[1]
    assert (name, volume, integrity, fields) == ("n1", 3, 0.5, ("input", "output", "emotion"))
    assert excitability == pytest.approx(8, abs=0.01)
    with pytest.raises(cognimat.InputError, match="n4: is no neuron of this net; use x0 to x2, y0"):
        m.level("n4")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: net.show([1, 0]), "input: expected 24 bits or rows of them, got shape (2,)"),
        (lambda net: net.show([[1] * 24, [1]]), "input: expected rows of 24 bits"),
        (lambda net: net.show(GROUPS[0] * 0.5), "input: must hold only 1, 0, and -1"),
        (lambda net: net.show(GROUPS - np.eye(24)[0]), "pattern 1: an input cannot be learnt as"),
        (lambda net: net.recall(np.full(24, np.nan)), "input: must hold only"),
        (lambda net: net.recall(["1"] * 24), "input: must hold only"),
        (lambda net: net.show([GROUPS[0], np.ones(24)]), "pattern 1: has 24 bits set, and this"),
        (lambda net: net.show(np.eye(24)[0]), "net takes 2 to 12; lower net.cue_bits"),
        (lambda net: net.pair(GROUPS[:3], np.eye(2)), "input, output: must have the same number"),
        (lambda net: net.show(GROUPS[0], emotion=[1]), "emotion: this net has no such field"),
        (lambda net: net.step(GROUPS), "step: takes one sample"),
    ],
)
def test_a_bad_pattern_is_refused_before_any_tick(call, message):
    net = memory(outputs=2, cue_bits=2)
    with pytest.raises(cognimat.InputError) as refusal:
        call(net)
    assert (message in str(refusal.value), net.state()["samples"]) == (True, 0), refusal.value


def test_a_frozen_net_recalls_and_says_that_it_cannot_learn():
    net = memory()
    net.show(GROUPS[0])
    net.freeze()
    with pytest.raises(cognimat.CheckFailed, match="1 of 1 patterns were not learnt"):
        net.show(GROUPS[1])
    with pytest.raises(cognimat.CheckFailed, match="the first being number 1; the net is frozen"):
        net.show([GROUPS[0], np.arange(24) < 3])
    assert net.recall(np.eye(24)[0]).input.tolist() == GROUPS[0].tolist()
    assert net.recall(GROUPS[:0]).input.shape == (0, 24)
