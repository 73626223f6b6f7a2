"""One step in every cycle: the pipelined learner, its interleaved plants, and populations."""

import itertools
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from support import KIND, ROOT, declared, learnt, resolved

import cognimat
from cognimat.backends import Blueprint
from cognimat.boards.catalogue import find_board
from cognimat.boards.synthesis import Synthesis
from cognimat.checkpoint import Checkpoint
from cognimat.flows.loops import check_loop, loop_of
from cognimat.sim.lockstep import Lockstep
from cognimat.sim.native import Native
from cognimat.sim.wired import Wired
from cognimat.spec.loop import BUDGET, LoopDesign
from cognimat.spec.state import state_sha256, within
from cognimat.standalone import ChipLoop, twin_of

FAST, POPULATION = (ROOT / "examples" / f"{name}.toml" for name in ("fast", "population"))
SMALL = {"features.tilings": 2, "features.tiles": 2, "traces.length": 3, "traces.slots": 2}
SMALL |= {"task.options.max_episode_steps": 14, "population.size": 2}
SMALL |= {"population.critic.alpha": [0.01, 0.004], "population.actor.alpha": [0.5]}
PIPELINED = {"hardware.pipelined": True, "features.tilings": 3, "features.tiles": 3}


def lockstep(spec, core=None):
    blueprint = Blueprint.of(spec)
    with Wired(blueprint.layout, Native(core or blueprint.cog(), optimise=False)) as hardware:
        stretches = itertools.islice(KIND.stimulus(spec, 300), 8)
        return Lockstep(blueprint.model(), hardware, spec.seed).check(stretches, resets=2)


@pytest.mark.verilator
@pytest.mark.parametrize(
    ("keys", "cycles"),
    [
        ({"traces.slots": 2, "traces.length": 5, "numbers.rounding": "stochastic"}, 1),
        pytest.param({"traces.length": 4, "traces.delay": 8}, 4, marks=pytest.mark.slow),
        pytest.param({"traces.length": 1, "traces.slots": 4}, 3, marks=pytest.mark.slow),
        pytest.param({"critic.director": "average-reward"}, 5, marks=pytest.mark.slow),
    ],
)
def test_no_update_is_lost_whatever_the_order_of_the_slots(keys, cycles):
    """The stimulus stays in one state, so consecutive cycles read and write the same weights."""
    outcome = lockstep(declared(PIPELINED | keys, actions={"discrete": 3}))
    assert (outcome.mismatch, outcome.resets, outcome.cycles_per_step) == (None, 2, cycles)


def test_the_example_takes_a_step_in_every_cycle_and_answers_within_sixteen():
    cog = cognimat.component(cognimat.load(FAST))
    assert (cog.interval, cog.latency) == (1, 16)
    assert loop_of(Blueprint.of(resolved(FAST))).datapath.spacing == 1


def test_the_pipeline_changes_no_result():
    layouts = (KIND.layout(resolved(FAST, {"hardware.pipelined": on})) for on in (True, False))
    assert len({layout.fingerprint() for layout in layouts}) == 1


@pytest.mark.verilator
def test_a_population_and_its_plants_equal_their_twins():
    blueprint = Blueprint.of(resolved(POPULATION, SMALL))
    design = LoopDesign(blueprint.spec, blueprint.layout)
    with closing(Native(loop_of(blueprint), optimise=False)) as engine:
        outcome = check_loop(blueprint, engine, 3000, holds=3)
        assert (outcome.mismatch, outcome.holds) == (None, 3)

        chip, model = ChipLoop(Wired(blueprint.layout, engine), design), blueprint.model()
        twin = twin_of(model, design)
        twin.advance(outcome.steps)
        assert chip.advance(501)[:3] == twin.advance(501)[:3]
        assert chip.read(BUDGET)[BUDGET] == 0

        guests = next(KIND.stimulus(blueprint.spec, 50)).samples
        assert (chip.cog.run(guests, stalls=1) == model.run(guests)).all()

        engine.reset(np.zeros(engine.sample_words, np.uint32), 9)
        assert check_loop(blueprint, engine, 100).mismatch is None


def test_each_slot_plays_episodes_of_its_own_as_gymnasium_would():
    spec = resolved(FAST, {"traces.slots": 4})
    model, env = KIND.model(spec, fixed=True), gymnasium.make("CartPole-v1").unwrapped
    with KIND.session(spec, model) as session:
        codes = session.advance(600, record=True).samples
    actions = KIND.model(spec, fixed=True).run(codes)[:, 0]
    samples = model.layout.sample.split(codes)
    seen = model.layout.sample.fields["observation"].meaning(samples["observation"])
    assert (samples["slot"] == np.arange(600) % 4).all()
    assert (samples["first"][4:] == samples["terminated"][:-4]).all()
    starts = seen[samples["first"] == 1]
    assert 0.04 < np.abs(starts).max() <= 0.0501
    assert len(np.unique(starts, axis=0)) == len(starts) > 10
    for turn in np.flatnonzero(samples["first"] == 0):
        if np.abs(seen[turn, 2]) < 0.24:  # or else its code has saturated
            env.reset()
            env.state = seen[turn - 4]
            assert seen[turn] == pytest.approx(env.step(actions[turn - 4])[0], abs=5e-4)


def test_a_population_learns_and_scores_its_median(cli):
    options = "--set", "score.episodes=3", "--json"
    early = cli("train", POPULATION, "--steps", 9000, *options).json
    scores = [row["score"] for row in early["learners"]]
    assert (len(set(scores)), early["score"]) == (4, np.median(scores))
    assert [row["actor.alpha"] for row in early["learners"]] == [0.002, 0.008, 0.002, 0.008]

    late = cli("train", POPULATION, "--resume", early["checkpoint"], *options).json
    assert (late["steps"], late["score"]) == (300_000, 500)
    assert late["state_sha256"] == cli("train", POPULATION, *options).json["state_sha256"]

    with cognimat.open(cognimat.load(POPULATION), checkpoint=late["checkpoint"]) as population:
        population.learner(1).save("one.safetensors")
    whole, one = (Checkpoint.load(path) for path in (late["checkpoint"], "one.safetensors"))
    assert state_sha256(one.state) == state_sha256(within(whole.state, "agent1."))
    assert (one.spec.actor.alpha, one.spec.population) == (0.008, None)


@pytest.mark.parametrize(
    ("spec", "setting", "said"),
    [
        (FAST, "traces.delay=0", "traces.delay: must be at least 1"),
        (FAST, "actor.rule=q", "actor."),
        (FAST, "traces.kind=replacing", "hardware.source: needs the sparse store"),
        (FAST, "traces.store=dense", "hardware.source: needs the sparse store, and"),
        (POPULATION, "task.gym=MountainCar-v0", "population: needs the plants on the chip"),
        (POPULATION, "hardware.source=link", 'hardware.source: must be "plants"'),
        (POPULATION, "population.size=3", "population.critic.alpha: give one entry, or one for"),
        (POPULATION, "population.actor.alpha=[0.1, 99, 0.1, 0.1]", "population.actor.alpha[1]: "),
        (POPULATION, "population.critic.alpha=[0.1, 2, 0.1, 0.1]", "population.critic.alpha: "),
        (POPULATION, "population.critic.gamma=[0.9]", "population.critic.gamma: unknown"),
    ],
)
def test_what_cannot_be_built_is_refused(cli, spec, setting, said):
    answer = cli("train", spec, "--set", setting)
    assert answer.status == 2
    assert f"{spec.name}: {said}" in answer.err


def test_a_key_that_a_population_varies_cannot_be_set_too():
    with pytest.raises(cognimat.InputError, match=r"no effect beside population\.critic\.alpha"):
        resolved(POPULATION, {"critic.alpha": 0.001})


def test_the_formats_hold_the_largest_of_a_list_too():
    spec = resolved(POPULATION, SMALL | {"population.actor.alpha": [0.01, 4]})
    assert spec.numbers.alpha.max_code * spec.numbers.alpha.step > 4


def stored(spec):
    return Checkpoint(spec, KIND.layout(spec).state.initial(), True, 0)


def test_a_resumed_population_can_drop_a_list():
    keys = cognimat.load(POPULATION, SMALL).given()
    del keys["population"]["actor"]
    spec = cognimat.resolve(cognimat.load(keys, {"actor.alpha": 0.25}))
    resumed = stored(resolved(POPULATION, SMALL)).reconcile(spec)
    assert (list(resumed.population.varied()), resumed.actor.alpha) == (["critic.alpha"], 0.25)


def test_a_checkpoints_short_delay_does_not_slow_a_pipeline_unasked():
    checkpoint, keys = stored(declared()), {"hardware.pipelined": True}
    with pytest.raises(cognimat.InputError, match="is 4 in this checkpoint and 32"):
        checkpoint.reconcile(declared(keys))
    assert checkpoint.reconcile(declared(keys | {"traces.delay": 4})).hardware.pipelined


def test_a_frozen_pipeline_sheds_the_multipliers_that_learn():
    blueprint = Blueprint.of(spec := resolved(FAST))
    table = blueprint.table.starting_from(learnt(spec, 2_000).read())
    frozen = loop_of(Blueprint(spec, table.freeze()))
    assert Synthesis(frozen, find_board("ulx3s-85f")).needs["dsp"] == 14 + 4  # plants and inputs
