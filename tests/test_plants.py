"""The built-in plants, against their published equations under SciPy's integrator."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from support import BOILER, CARTPOLE, resolved, score_after

from cognimat.kinds import find_kind
from cognimat.precision.trials import trial
from cognimat.tasks.plants import PlantEnv


def two_poles(_, x, force):
    mass, half, angle, spin = np.array([0.1, 0.01]), np.array([0.5, 0.05]), x[2::2], x[3::2]
    turn = 2e-6 * spin / (mass * half) - 9.8 * np.sin(angle)
    push = mass * half * spin**2 * np.sin(angle) + 0.75 * mass * np.cos(angle) * turn
    inertia = 1 + (mass * (1 - 0.75 * np.cos(angle) ** 2)).sum()
    cart = (force - 5e-4 * np.sign(x[1]) + push.sum()) / inertia
    first, second = -0.75 / half * (cart * np.cos(angle) + turn)
    return x[1], cart, x[3], first, x[5], second


def test_the_double_pole():
    env, steps = PlantEnv("double-pole"), 0
    for push in (0.0, 0.5, -3.0, 20.0):
        (x, _), failed = env.reset(), False
        assert np.degrees(x) == pytest.approx([0, 0, 4, 0, 0, 0])
        while not failed:
            force = np.clip(push, -10, 10) or 10 / 256
            exact = solve_ivp(two_poles, (0, 0.02), x, args=(force,), rtol=1e-9, atol=1e-9).y[:, -1]
            x, reward, failed, _, _ = env.step([push])
            assert x == pytest.approx(exact, rel=1e-3, abs=1e-4)
            assert failed == (np.degrees(np.abs(x[2::2])).max() > 36) == (reward == 0)
            steps += 1
    assert steps > 40


@pytest.mark.parametrize("drift", [0, 0.25])
def test_the_boiler(drift):
    env, loads = PlantEnv("boiler", drift=drift, noise=0), []
    env.reset(seed=3)
    pressures = []
    for _ in range(3000):
        (error,), reward, _, ended, _ = env.step([0.45])
        assert reward == pytest.approx(-abs(error), abs=1e-5)
        pressures.append(108 - error)
        loads.append(env.state[3])
    assert ended
    assert len(set(loads)) == 6
    assert 0.6 <= min(loads) <= max(loads) <= 0.78

    def slopes(t, x):
        (pressure, fuel), steam = x, loads[min(int(t), 2999)]
        water, heat = (1.1 * steam - 0.19) * pressure / 141, 0.9 * (1 - drift * t / 3000) * fuel
        valve = min(0.34 + 0.007 * t, 0.45)
        return -0.0018 * steam * pressure ** (9 / 8) + heat - 0.15 * water, (valve - fuel) / 60

    exact = solve_ivp(slopes, (0, 3000), [108, 0.34], t_eval=range(1, 3001), max_step=1).y[0]
    assert pressures == pytest.approx(exact, abs=0.2)


def test_the_boilers_sensor_has_its_noise():
    env = PlantEnv("boiler")
    env.reset(seed=1)
    noise = [env.step([0.34])[0][0] - (108 - env.state[0]) for _ in range(3000)]
    assert (np.mean(noise), np.std(noise)) == pytest.approx((0, 0.1), abs=0.01)


def test_only_the_score_meets_its_own_options():
    spec, kind = resolved(BOILER), find_kind("dynamic-net")
    calm = spec.changed({"score.options.drift": 0.0})
    assert kind.score(spec, {}, fixed=True) < kind.score(calm, {}, fixed=True)
    short = ({"evolve.evaluations": 90},) * 2
    curves = [
        trial(s.changed(keys), True, False, 1)[2]
        for s, keys in zip((spec, calm), short, strict=True)
    ]
    assert curves[0] == curves[1]


def test_an_actor_critic_takes_a_plant_too():
    spec = resolved({"plant": "double-pole"})
    assert score_after(spec, 200_000) > 2 * find_kind(spec.kind).baseline(spec)


def test_the_default_actor_critic_holds_the_boiler_better_than_chance():
    spec = resolved({"plant": "boiler"}, {"score.episodes": 3})
    errors = [-score_after(spec.changed({"seed": seed}), spec.task.steps) for seed in (1, 2, 3)]
    chance = -find_kind(spec.kind).baseline(spec)
    assert max(errors) < chance
    assert np.median(errors) < chance / 2


@pytest.mark.parametrize("task", [CARTPOLE, "MountainCar-v0", "Pendulum-v1"])
def test_a_twin_plays_the_episodes_of_the_score(task):
    spec = resolved(task, {"task.steps": 6_000, "score.episodes": 10})
    assert trial(spec, True, True, 1)[0] == pytest.approx(trial(spec, True, False, 1)[0], rel=1e-3)
