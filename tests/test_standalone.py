"""The plant on the chip: its twin against Gymnasium, its RTL against the twin, and a board."""

from types import SimpleNamespace

import faults
import gymnasium
import numpy as np
import pytest
from support import ROOT, resolved, write

from cognimat.backends import Blueprint
from cognimat.boards import protocol
from cognimat.checkpoint import Checkpoint
from cognimat.flows.loops import check_loop, cycles_per_step, loop_of
from cognimat.golden import cart_pole
from cognimat.golden.jit import c_function
from cognimat.hdl import cart_pole as rtl
from cognimat.sim import serial_engine
from cognimat.sim.board import SimulatedBoard
from cognimat.sim.pysim import Pysim
from cognimat.sim.stimulus import random_codes
from cognimat.sim.wired import Wired
from cognimat.spec.cart_pole import STATE
from cognimat.spec.loop import BUDGET, ENDLESS, LoopDesign
from cognimat.spec.state import state_sha256
from cognimat.standalone import ChipLoop, GoldenLoop

EXAMPLE = ROOT / "examples" / "standalone.toml"
SMALL = {"features.tilings": 1, "features.tiles": 2, "traces.length": 1, "traces.delay": 0}
STEPS = np.array([form.step for form in STATE.values()])


def twin_calls(function, state, given):
    out = np.zeros(5)
    pointers = (
        array.ctypes.data_as(c_function(function).ctypes.argtypes[0])
        for array in (state, given, out)
    )
    return c_function(function).ctypes(*pointers), out


def test_a_step_of_the_twin_is_gymnasiums():
    env, random = gymnasium.make("CartPole-v1").unwrapped, np.random.default_rng(1)
    ended = 0
    for start in random.uniform(-1, 1, (3000, 4)) * [2.4, 3.5, 0.209, 3.5]:
        state, action = np.rint(start / STEPS), int(random.integers(2))
        env.reset()
        env.state = state * STEPS
        observation, reward, terminated, *_ = env.step(action)
        failed, out = twin_calls(cart_pole.step, state, np.array([float(action)]))
        assert out == pytest.approx([*observation, reward], abs=3e-4)
        assert failed == terminated
        ended += terminated
    assert ended > 100


def test_episodes_start_where_gymnasiums_do():
    for uniform in (0.0, 0.3, 1 - 2**-53):
        _, out = twin_calls(cart_pole.reset, np.zeros(4), np.full(4, uniform))
        assert out[:4] == pytest.approx([0.1 * uniform - 0.05] * 4, abs=1e-4)


def small(**keys):
    return Blueprint.of(resolved(EXAMPLE, SMALL | keys))


def test_the_loop_equals_its_twin_through_failures_and_time_limits():
    blueprint = small(**{"task.options.max_episode_steps": 14})
    engine = Pysim(loop_of(blueprint))
    outcome = check_loop(blueprint, engine, 90, holds=2)
    assert (outcome.mismatch, outcome.holds) == (None, 2)
    design = LoopDesign(blueprint.spec, blueprint.layout)
    twin = GoldenLoop(blueprint.model(), design)
    flags = design.layout.sample.split(twin.advance(outcome.steps, record=True).samples)
    assert flags["truncated"].any()
    assert (flags["terminated"] > flags["truncated"]).any()


def test_the_plant_equals_its_twin_at_extreme_codes():
    blueprint, random = small(), np.random.default_rng(1)
    design = LoopDesign(blueprint.spec, blueprint.layout)
    twin = GoldenLoop(blueprint.model(), design)
    chip = ChipLoop(Wired(blueprint.layout, Pysim(loop_of(blueprint))), design)
    for loop in (twin, chip):
        loop.advance(1)
    twin.cog.write(chip.cog.read())
    for _ in range(25):
        plant = twin.save() | {
            "plant.age": np.array(5),
            "plant.action": random.integers(2, size=()),
        }
        plant |= {f"plant.{name}": random_codes(random, form, ()) for name, form in STATE.items()}
        outcomes = []
        for loop in (twin, chip):
            loop.restore(plant)
            outcomes.append((loop.advance(1)[:3], state_sha256(loop.save())))
        assert outcomes[0] == outcomes[1]
    assert state_sha256(twin.cog.read()) == state_sha256(chip.cog.read())


def test_a_fault_in_the_plant_is_caught_at_its_first_step(monkeypatch):
    blueprint = small()
    twin = GoldenLoop(blueprint.model(), LoopDesign(blueprint.spec, blueprint.layout))
    first_failure = next(step for step in range(1, 99) if twin.advance(1).episodes)
    monkeypatch.setattr(rtl, "plant", SimpleNamespace(**vars(rtl.plant) | {"TILT": 2**17}))
    mismatch = check_loop(blueprint, Pysim(loop_of(blueprint)), 2 * first_failure).mismatch
    assert (mismatch.step, mismatch.field, mismatch.expected) == (first_failure, "plant.age", 0)


def test_a_host_can_feed_the_cog_while_the_plant_stands_still():
    blueprint = small()
    design, model = LoopDesign(blueprint.spec, blueprint.layout), blueprint.model()
    samples = GoldenLoop(blueprint.model(), design).advance(10, record=True).samples
    chip = Wired(design.layout, Pysim(loop_of(blueprint)))
    chip.write({BUDGET: np.array(0)})
    assert (chip.run(samples, stalls=1) == model.run(samples)).all()


def test_the_loop_adds_four_cycles_to_the_cogs_latency():
    blueprint = Blueprint.of(resolved(EXAMPLE))
    assert cycles_per_step(blueprint) == blueprint.cog().latency + 4


@pytest.fixture
def slow_clock(monkeypatch):
    """The least that the link allows, so that the state is read in few cycles."""
    monkeypatch.setattr(serial_engine, "clock_of", lambda _: SimpleNamespace(hz=4e6))


@pytest.mark.verilator
def test_a_board_learns_with_no_host_and_shows_it(cli, monkeypatch, slow_clock):
    class LeftAlone(SimulatedBoard):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.bars = []
            for turns in (30, *[10_000] * 7):
                assert self.exchange(idle=turns) == b""
                self.bars.append(self.leds)

    boards = faults.use(monkeypatch, LeftAlone)
    budgets, request = [], serial_engine.Host.request

    def spy(host, operation, payload=0):
        budgets.extend([payload & ENDLESS] * (operation == protocol.WRITE))
        return request(host, operation, payload)

    monkeypatch.setattr(serial_engine.Host, "request", spy)
    fetched = cli("fetch", EXAMPLE, "--port", "sim", "--json").json
    assert (boards[0].bars[0], boards[0].bars[-1], fetched["score"]) == (0, 0xFF, 500)
    assert budgets == [0, ENDLESS - fetched["steps"]]  # it stood still, and then went on

    # It may have stopped between an episode's start and its first step, so take one more.
    resumed = cli("train", EXAMPLE, "--resume", fetched["checkpoint"], "--steps", 1, "--json").json
    unbroken = cli("train", EXAMPLE, "--steps", fetched["steps"] + 1, "--json").json
    assert resumed["state_sha256"] == unbroken["state_sha256"]


@pytest.mark.verilator
def test_a_run_moves_between_the_twin_and_the_board(cli, slow_clock):
    def train(steps, *options):
        answer = cli("train", EXAMPLE, "--steps", steps, "--json", *options)
        assert answer.status == 0, answer.err
        return answer.json

    resume = "--resume", train(1234, "--out", "first")["checkpoint"]
    board = train(3000, *resume, "--backend", "board", "--port", "sim", "--out", "board")
    fixed = train(3000, *resume)
    assert (board["state_sha256"], board["curve"]) == (fixed["state_sha256"], fixed["curve"])
    assert board["state_sha256"] == train(4234)["state_sha256"]
    plants = (Checkpoint.load(run["checkpoint"]).task for run in (board, fixed))
    assert len({state_sha256(plant) for plant in plants}) == 1


@pytest.mark.parametrize(("then", "now"), [("plant", "link"), ("link", "plant")])
def test_a_checkpoint_of_another_source_starts_a_new_episode(cli, then, now):
    options = EXAMPLE, "--steps", 100, "--set", "score.episodes=1", "--json", "--set"
    saved = cli("train", *options, f"hardware.source={then}").json["checkpoint"]
    answer = cli("train", *options, f"hardware.source={now}", "--resume", saved)
    assert (answer.status, answer.json["steps"]) == (0, 200)
    assert "a new episode starts" in answer.err


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("task.options.sutton_barto_reward=true", "task.options.sutton_barto_reward: is unknown"),
        ("task.observe=[3, 2, 1, 0]", "task.observe: is unknown"),
        ("features.low=[2, -3, -1, -3]", "features: the plant on the chip can only shift"),
    ],
)
@pytest.mark.parametrize("command", ["train", "build"])
def test_what_the_plant_cannot_do_is_refused(cli, setting, said, command):
    answer = cli(command, EXAMPLE, "--set", setting)
    assert answer.status == 2
    assert f"standalone.toml: {said}" in answer.err


@pytest.mark.parametrize("source", ["plant", "plants"])
def test_another_task_cannot_go_on_the_chip(cli, source):
    answer = cli("build", write(), "--set", f"hardware.source={source}")
    assert answer.status == 2
    assert "tiny.toml: hardware.source: the one plant that can go on the chip" in answer.err


def test_another_kind_cannot_have_the_plant(cli):
    spec = ROOT / "examples" / "memory-cartpole.toml"
    answer = cli("train", spec, "--set", "hardware.source=plant", "--set", "task.steps=1")
    assert answer.status == 2
    assert "hardware.source" in answer.err
