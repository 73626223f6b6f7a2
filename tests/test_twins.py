"""Each compiled task against Gymnasium's, step by step."""

import gymnasium
import numpy as np
import pytest
from support import KIND, MOUNTAINCAR, resolved

from cognimat.tasks.twins import RESET_DRAWS, STATE_SIZE, TWINS, find_twin

OPTIONS = {"sutton_barto_reward": True, "max_episode_steps": 15}


@pytest.mark.parametrize(
    ("name", "options"), [*((name, {}) for name in TWINS), ("CartPole-v1", OPTIONS)]
)
def test_a_twin_follows_gymnasium(name, options):
    twin, env = find_twin(name, options), gymnasium.make(name, **options)
    assert twin.time_limit == env.spec.max_episode_steps
    size, state, out = env.observation_space.shape[0], np.zeros(STATE_SIZE), np.zeros(8)
    env.action_space.seed(0)
    steps = 0
    while steps < 3000:
        observation, _ = env.reset(seed=steps)
        twin.reset(state, np.random.default_rng(steps).random(RESET_DRAWS), out)
        done = False
        while not done:
            assert out[:size] == pytest.approx(observation, abs=2e-5)
            action = env.action_space.sample()
            if name == "MountainCar-v0":  # at random it would never meet the wall or the goal
                action = 2 if observation[1] > 0 else 0
            if name in ("Acrobot-v1", "Pendulum-v1"):  # errors grow, so start each step afresh
                state[: len(env.unwrapped.state)] = env.unwrapped.state
            if name == "Acrobot-v1":
                action = 2 if observation[5] > 0 else 0
            observation, reward, terminated, truncated, _ = env.step(action)
            assert twin.step(state, np.array(action, float).reshape(1), out) == terminated
            assert out[size] == pytest.approx(reward, abs=1e-4)
            done, steps = terminated or truncated, steps + 1


def test_an_episode_with_no_time_limit_ends_at_the_cap():
    keys = {"task.options.max_episode_steps": -1, "score.step_cap": 50, "score.per_step": False}
    assert KIND.score(resolved(MOUNTAINCAR, keys), {}, fixed=True, quick=True) == -50
