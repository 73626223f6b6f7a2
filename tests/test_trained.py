"""Hardware that starts from a checkpoint, and hardware that is frozen in one."""

import pytest
from support import KIND, declared

from cognimat.backends import Blueprint
from cognimat.checkpoint import Checkpoint
from cognimat.flows.verify import verify
from cognimat.golden.ports import to_words
from cognimat.sim.lockstep import Lockstep
from cognimat.sim.native import Native
from cognimat.sim.pysim import Stepper
from cognimat.sim.wired import Wired
from cognimat.spec.state import state_sha256

pytestmark = pytest.mark.verilator

SHAPES = {
    "sparse": {
        "features.tilings": 4,
        "features.tiles": 3,
        "traces.slots": 2,
        "traces.length": 9,
        "traces.delay": 3,
        "hardware.lanes": 1,
    },
    "dense": {
        "features.encoder": "raw",
        "critic.director": "lagged",
        "numbers.rounding": "stochastic",
    },
}


def trained(shape, folder):
    """A spec, and a checkpoint of it in which every queue and memory is in use."""
    spec = declared(SHAPES[shape], actions={"binary": 2})
    model = KIND.model(spec, fixed=True)
    model.run(next(KIND.stimulus(spec, 301)).samples)
    Checkpoint(spec, model.read(), True, 301).save(path := folder / "trained.safetensors")
    return spec, path


@pytest.mark.parametrize("shape", SHAPES)
def test_it_powers_up_in_the_checkpoints_state_and_a_reset_keeps_it(shape, tmp_path):
    spec, path = trained(shape, tmp_path)
    blueprint = Blueprint.of(spec, path)
    with Wired(blueprint.layout, Native(blueprint.cog())) as hardware:
        assert state_sha256(hardware.read()) == state_sha256(Checkpoint.load(path).state)
    result = verify(spec, tmp_path, steps=4001, checkpoint=path)
    assert (result.get("error"), result["resets"]) == (None, 2)


def test_a_reset_in_any_cycle_of_a_step_leaves_a_cog_that_follows_the_rule(tmp_path):
    spec, path = trained("sparse", tmp_path)
    blueprint, stretch = Blueprint.of(spec, path), next(KIND.stimulus(spec, 40))
    cog, model = blueprint.cog(), blueprint.model()
    with Wired(blueprint.layout, Native(cog)) as hardware:
        for cycles in range(1, cog.datapath.depth):
            hardware.engine.reset(to_words(cog.layout.sample, stretch.samples)[0], cycles)
            model.write(hardware.read())
            assert Lockstep(model, hardware, 1).check([stretch]).mismatch is None


def test_a_sample_that_is_offered_during_reset_waits(tmp_path):
    cog = Blueprint.of(*trained("sparse", tmp_path)).cog()
    stepper = Stepper(cog)

    async def starts_within(cycles, reset):
        stepper.context.set(cog.i.valid, 1)
        stepper.context.set(stepper.domain.rst, reset)
        await stepper.context.tick()
        started = [await stepper.context.tick().sample(cog.datapath.i.valid) for _ in range(cycles)]
        return any(valid for *_, valid in started)

    assert not stepper.wait(starts_within(2 * cog.interval, reset=1))
    assert stepper.wait(starts_within(2 * cog.interval, reset=0))


@pytest.mark.parametrize("shape", SHAPES)
def test_a_frozen_cog_answers_as_the_model_does_with_learning_off(shape, tmp_path):
    spec, path = trained(shape, tmp_path)
    result = verify(spec, tmp_path, steps=4000, checkpoint=path, frozen=True)
    assert (result.get("error"), result["steps"]) == (None, 4000)
    frozen, learner = (Blueprint.of(spec, path, frozen=on) for on in (True, False))
    assert frozen.model().read()["learn"] == 0
    assert frozen.layout.fingerprint() != learner.layout.fingerprint()
    assert learner.layout.fingerprint() == KIND.layout(spec).fingerprint()
