"""`[io]`: its refusals, what it learns, and the whole board design with the test plant."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
from support import KIND, MOTOR, resolved, score_after, write

import cognimat
from cognimat.backends import Blueprint
from cognimat.errors import CheckFailed, ToolError
from cognimat.golden.io.loop import Loop, sense_rows
from cognimat.pins import check
from cognimat.pins.check import simulation
from cognimat.pins.design import design_of
from cognimat.spec.schema import assign
from cognimat.tasks.motor import ANGLE

#: Every sensor, two actuators, and every term of a reward.
CROWDED = """
kind = "actor-critic"
task = { inputs = { low = [-90, 0], high = [90, 3] }, actions = { low = [-12, 0], high = [12, 1] } }
features = { tilings = 2, tiles = 3 }
traces = { length = 2, delay = 1 }
hardware = { board = "icebreaker" }

[io]
period = 0.0005
inputs = ["error", "current"]
signal.error = { target = 1, arm = -1 }
set_point.target = { range = [-20, 40], value = 10 }
encoder.arm = { a = "pmod0.3", b = "pmod0.4", counts = 1000, turn = 360 }
encoder.dial = { a = "PMOD0.7", b = "pmod0.8", counts = 6, wrap = true }
switch.left = { pin = "pmod0.9", debounce = 0.001 }
switch.right = { pin = "pmod0.10", debounce = 0.001, active = "high" }
adc = { chip = "mcp3208", cs = "pmod2.1", din = "pmod2.2", dout = "pmod2.3", clk = "pmod2.4" }
analog.current = { channel = 5, per_volt = 2.0, offset = -1.0 }
guard = { stop = "pmod1.1", arm = "pmod1.2", link_timeout = 0.02, limits = { current = [0, 3] } }
episode = { seconds = 0.01, limits = { dial = [-0.2, 0.2] } }
test_plant = { bounce = 0.0005, score_steps = 1000 }

[io.reward]
constant = 0.5
linear = { motor = 0.01 }
absolute = { error = -0.02 }
square = { arm_speed = -1e-5 }
within = { error = { tolerance = 10, reward = 2 } }
failure = -3

[io.pwm.motor]
pin = "pmod0.2"
direction = "pmod0.1"
full_scale = 12
max_duty = 0.8
slew = 500
dead_time = 5e-6
travel = { encoder = "arm", range = [-45, 45], switches = ["left", "right"] }

[io.pwm.heater]
pin = "pmod1.3"
max_duty = 0.5
slew = 100
travel = "endless"
"""

#: What each other kind needs beside the example's [io], and what it takes from it.
OTHER_KINDS = {
    "cognitive-map": (
        """
        map.edges = [["Error", "Push", 0.9]]
        concepts = [{ name = "Error", range = [-90, 90], measured = true }]
        """,
        {"inputs": ["error"], "pwm.motor.source": "value[1]"},
    ),
    "situational": (
        """
        task.inputs = { columns = ["error"], low = -90, high = 90 }
        task.decisions = { columns = ["duty"], low = -1, high = 1 }
        rules = { capacity = 4, fallback = 0.3 }
        """,
        {"inputs": ["error"]},
    ),
    "ensemble-net": (
        "net = { inputs = 2, outputs = 1, neurons = 2 }",
        {"inputs": {"input": ["error", 1], "teach": [1]}, "pwm.motor.source": "excitation"},
    ),
}


def on_pins(kind):
    own, keys = OTHER_KINDS[kind]
    data = tomllib.loads(own) | {"kind": kind, "io": tomllib.loads(MOTOR.read_text())["io"]}
    keys = {f"io.{key}": value for key, value in keys.items()}
    return assign(data, keys | {"hardware.board": "icebreaker"})


@pytest.fixture
def crowded(tmp_path):
    (file := tmp_path / "crowded.toml").write_text(CROWDED)
    return resolved(file)


@pytest.fixture
def sim(crowded):
    with simulation(Blueprint.of(crowded)) as opened:
        yield opened
    assert opened.mismatch is None


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (
            'b = "pmod0.4"',
            'b = "pmod0.2"',
            "io.pwm.motor.pin: pmod0.2 is taken by io.encoder.arm.b; give",
        ),
        (
            'b = "pmod0.4"',
            'b = "pmod0.5"',
            "io.encoder.arm.b: icebreaker has no pin 'pmod0.5'; its free",
        ),
        ('b = "pmod0.4"', 'b = "pmod9.7"', "has no pin 'pmod9.7'; did you mean"),
        ('"icebreaker"', '"ulx3s-85f"', "ulx3s-85f has no pin 'pmod0.3'; did you mean 'gpio0."),
        ("period = 0.002", "period = 0.000005", "io.period: is shorter than a step, which takes"),
        ("period = 0.002", "period = 0.000001", "io.period: "),
        (
            "max_duty = 0.9",
            "",
            "io.pwm.motor.max_duty: an actuator needs its limits; add max_duty =",
        ),
        ("slew = 400", "", "io.pwm.motor.slew: an actuator needs its limits; add"),
        ("slew = 400", "slew = inf", "io.pwm.motor.slew: should be a finite number"),
        ("dead_time = 10e-6", "", "io.pwm.motor.dead_time: an actuator needs its limits"),
        ("dead_time = 10e-6", "dead_time = 0.1", "must end within a period; shorten it"),
        ("travel = {", "# {", 'or travel = "endless"'),
        ("range = [-120, 120]", "range = [10, 120]", "travel.range: must hold 0"),
        ('encoder = "arm"', 'encoder = "amr"', "'amr' is no encoder; did you mean 'arm'?"),
        ('stop = "pmod1.1"', "", "io.guard.stop: is required"),
        ('"arm_speed"]', '"speed"]', "io.inputs: 'speed' is no signal; did you mean 'arm_speed'?"),
        (', "arm_speed"]', "]", "io.inputs: the cog's 'observation' takes 3 values, and has 2"),
        ("signal.error", "signal.motor", "io.signal: 'motor' is taken by [io.pwm]"),
        ("signal.error", 'signal."=a;b"', "a name has a letter and then"),
        ("{ error = -1 }", "{ error = -1e14 }", "io.reward.absolute: needs a sum of"),
        ("[io.reward]", "[io.reward]\nfailure = -1", "no episode can fail; add io.episode.limits"),
        ("[hardware]", '[hardware]\nsource = "plant"', "hardware.source: [io] takes its samples"),
        ("[io.guard]", "[io.guard]\nlimits.arm = [-900, 900]", "can never trip, since the signal"),
        ("period = 0.002", "period = 0.002\npwm_frequency = 50", "the nearest is 500 Hz"),
        ("period = 0.002", "period = 1\npwm_frequency = 2", "link_timeout: is counted in PWM"),
        ("[io.episode]", "[io.analog.i]\nchannel = 1\n[io.episode]", "add [io.adc]"),
    ],
)
def test_a_wrong_wiring_list_is_refused_with_the_remedy(cli, old, new, words):
    text = MOTOR.read_text()
    assert text.count(old) == 1
    answer = cli("build", write(text.replace(old, new)))
    assert answer.status == 2
    assert "tiny.toml: " in answer.err
    assert words in answer.err


def test_the_example_learns_to_hold_and_goes_on_from_a_checkpoint(cli):
    spec = resolved(MOTOR)
    assert score_after(spec, 60_000) > -8 > -30 > KIND.baseline(spec)
    whole = cli("train", MOTOR, "--steps", 1234, "--json").json
    part = cli("train", MOTOR, "--steps", 700, "--json").json["checkpoint"]
    rest = cli("train", MOTOR, "--steps", 534, "--resume", part, "--json").json
    assert rest["state_sha256"] == whole["state_sha256"]

    options = ("train", MOTOR, "--steps", 10, "--resume", part, "--set")
    assert "io.test_plant.load changes" in cli(*options, "io.test_plant.load=2").err
    rewired = cli(*options, 'io.inputs=["error", "arm", "arm_speed"]')
    assert (rewired.status, "io.inputs: is" in rewired.err) == (2, True)


def test_the_reward_may_change_under_a_checkpoint_that_derived_its_scale(cli):
    spec = write(MOTOR.read_text().replace("reward_scale = 32", ""))
    assert resolved(Path(spec)).task.reward_scale == 75
    saved = cli("train", spec, "--steps", 10, "--json").json["checkpoint"]
    options = ("--steps", 10, "--resume", saved, "--set", "io.reward.absolute.error=-2")
    assert cli("train", spec, *options).status == 0


def test_a_slow_filter_leaves_room_for_the_speed():
    speed = design_of(resolved(MOTOR, {"io.encoder.arm.filter": 0.005})).readings.fields[
        "arm_speed"
    ]
    assert speed.format.max_code >= 2


def test_a_net_evolves_on_the_test_plant(cli):
    wiring = MOTOR.read_text().partition("[io]")[2].partition("[features]")[0]
    spaces = "inputs = { low = [-120, -4, -300], high = [120, 4, 300] }"
    spaces += ", actions = { low = -1, high = 1 }"
    text = (
        f'kind = "dynamic-net"\ntask = {{ {spaces} }}\nhardware.board = "icebreaker"\n[io]{wiring}'
    )
    found = cli("evolve", write(text), "--set", "evolve.evaluations=150", "--workers", 1, "--json")
    assert found.json["score"] > -8


@pytest.mark.verilator
@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_every_kind_drives_the_motor_through_the_pins(kind):
    with simulation(Blueprint.of(cognimat.resolve(cognimat.load(on_pins(kind))))) as sim:
        sim.operator.arm()
        assert sim.run(0.02)["after.motor"].any()
    assert (sim.mismatch, sim.replay.steps > 8) == (None, True)
    assert sim.board.motor[ANGLE] != 0


def test_inputs_and_rewards_mean_what_the_spec_says(crowded):
    design, random = design_of(crowded), np.random.default_rng(0)
    fields = design.readings.fields
    codes = {
        name: random.integers(0, min(60, f.format.max_code) + 1, 500) for name, f in fields.items()
    }
    codes |= {"dial": random.integers(-3, 3, 500), "arm_speed": random.integers(-2, 3, 500)}
    x = {name: fields[name].meaning(each) for name, each in codes.items()}
    samples, told = np.zeros((500, len(design.cog.sample.columns)), int), np.zeros((500, 3), int)
    sense_rows(
        Loop.of(design), np.column_stack([*codes.values()]), np.zeros(500, int), samples, told
    )

    error, failed = x["target"] - x["arm"], np.abs(x["dial"]) > 0.2
    reward = 0.5 + 0.01 * x["motor"] - 0.02 * np.abs(error) - 1e-5 * x["arm_speed"] ** 2
    reward += 2 * (np.abs(error) <= 10) - 3 * failed
    observation, paid = (design.cog.sample.fields[name] for name in ("observation", "reward"))
    seen = observation.meaning(samples[:, :2])
    assert np.all(np.abs(seen - np.column_stack([error, x["current"]])) <= 0.6 * observation.lsb)
    assert np.abs(paid.meaning(samples[:, 2]) - reward).max() < 2 * paid.lsb
    first, terminated = samples[:, 3], samples[:, 4]
    assert np.array_equal(terminated, failed & (first == 0))
    assert np.array_equal(first[1:], (terminated | samples[:, 5])[:-1])


@pytest.mark.verilator
def test_nothing_moves_until_the_button_arms_it_and_the_stop_contact_ends_that(sim):
    assert not sim.run(0.01)["sample.stepped"].any()
    assert sim.board.motor[ANGLE] == 0
    sim.board.set_level("guard.arm", False)
    running = sim.run(0.05)
    assert running["sample.truncated"].any()
    assert np.abs(running["after.motor"]).max() == int(0.8 * sim.design.timing.frame)
    assert abs(running["arm"][-1] - 1000 * sim.board.motor[ANGLE]) < 4
    sim.board.exchange(idle=4_000)  # no host is in charge, so its silence does not matter
    assert sim.operator.armed

    sim.board.set_level("guard.stop", True)
    sim.board.exchange(idle=10)
    assert (sim.operator.armed, sim.operator.cause) == (False, "the stop pin")
    sim.board.exchange(idle=100)
    with pytest.raises(CheckFailed, match="will not arm, because of the stop pin"):
        sim.operator.arm()
    sim.board.set_level("guard.stop", False)
    sim.board.exchange(idle=1000)
    assert not sim.operator.armed  # though the button is still held


@pytest.mark.verilator
def test_each_fault_trips_the_guard_and_is_named(sim):
    def cause_after(seconds, *, listening=True):
        sim.operator.arm()
        sim.run(seconds) if listening else sim.board.exchange(idle=int(seconds * 1e5))
        return None if sim.operator.armed else sim.operator.cause

    assert cause_after(0.03) is None
    sim.board.codes[5] = 4000
    sim.run(0.001)
    assert sim.operator.cause == "a signal outside io.guard.limits"
    sim.board.codes[5] = 1000
    assert sim.run(0.002)["current"][-1] == 1000
    sim.operator.arm()
    sim.board.set_level("adc.dout", False)
    sim.run(0.002)
    assert sim.operator.cause in ("a fault of a sensor", "a signal outside io.guard.limits")
    assert not sim.operator.armed
    sim.board.set_level("adc.dout", True)
    sim.run(0.002)
    assert cause_after(0.025, listening=False) == "a lost link"
    sim.board.motor[ANGLE] = 0.25  # something forces the arm past the overrun
    sim.board.exchange(idle=400)
    assert not sim.operator.try_arming()
    assert sim.operator.cause == "travel past the overrun"


@pytest.mark.verilator
def test_a_reset_disarms_it(crowded):
    sim = check.Simulation(Blueprint.of(crowded))
    sim.operator.arm()
    sim.board.exchange(idle=1500)
    sim.board.reset()
    assert sim.board.leds == 0b10
    sim.board.exchange(idle=1000)
    assert sim.board.leds == 0
    assert not sim.board.motor[-90:].any()  # the duties of the last millisecond
    sim.close()


@pytest.mark.verilator
def test_a_checkpoint_of_a_running_plant_has_the_weights_of_one_moment(sim):
    sim.operator.arm()
    sim.run(0.05)
    saved = sim.operator.snapshot()
    records = sim.operator.records()
    resumed = np.flatnonzero(records["cog.learn"] == 0)[-1] + 1
    assert records["sample.stepped"].all()
    assert sim.replay.take({name: codes[:resumed] for name, codes in records.items()}) is None
    for name in ("critic.weight", "actor.weight"):
        assert saved[name].any()
        assert np.array_equal(saved[name], sim.replay.model.read()[name])
    assert sim.replay.take({name: codes[resumed:] for name, codes in records.items()}) is None
    assert saved["learn"] == sim.run(0.002)["cog.learn"][-1] == 1
    with pytest.raises(ToolError, match="is armed and controls its plant"):
        sim.engine.take_over()


@pytest.mark.verilator
def test_the_button_is_dead_while_a_host_feeds_the_cog(sim):
    sim.engine.take_over()
    sim.board.set_level("guard.arm", False)
    sim.run(0.007)
    sim.engine.register("io.borrowed", 0)
    assert not sim.run(0.002)["guard.armed"].any()


@pytest.mark.verilator
def test_telemetry_that_cannot_keep_up_counts_what_it_drops_and_delays_nothing():
    spec = resolved(MOTOR, {"io.period": 1e-4, "io.pwm.motor.slew": 1000, "features.tilings": 2})
    with simulation(Blueprint.of(spec)) as sim:
        sim.operator.arm()
        records = sim.operator.records(0.02)
        assert sim.operator.armed
        index, dropped = records["sample.index"], sim.operator.dropped
        assert 50 < index[-1] - index[0] + 1 - len(index) == pytest.approx(dropped, abs=8)
        with pytest.raises(CheckFailed, match="samples are missing before sample"):
            sim.replay.take(records)


@pytest.mark.verilator
def test_verify_finds_a_formula_that_differs_on_the_chip(cli, monkeypatch):
    monkeypatch.setitem(check._CYCLES, "rtl", (600_000, 10**7))
    answer = cli("verify", write(CROWDED), "--steps", 200, "--json")
    assert (answer.status, answer.json["guard"]["proved"]) == (0, True)
    assert answer.json["pins"]["steps"] > 50

    made = check.Replay

    def off_by_one(design, model):
        replay = made(design, model)
        replay._loop.sums.rows[design.wiring.reward - design.formulas.first, 2] += 1 << 18
        return replay

    monkeypatch.setattr(check, "Replay", off_by_one)
    answer = cli("verify", write(CROWDED), "--steps", 200, "--json")
    assert (answer.status, answer.json["mismatch"]["field"]) == (1, "sample.reward")
