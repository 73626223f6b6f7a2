"""One learner's way to a score: ``entrants.py LEARNER TASK SEED``, in a process of its own.

Each learns, and shows `reached` its steps so far and its greedy policy until that says yes.
The time that judging takes is left out. The peers' interpreter runs this file too.
"""

import json
import os
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np

#: The example, the score to reach, and the most that a step can pay.
TASKS = {"CartPole-v1": ("cartpole", 500, 1), "Acrobot-v1": ("acrobot", -85, 0)}
EPISODES, FIRST_SEED, STEP_CAP = 100, 1_000_000, 500

#: PPO's settings in RL Zoo 2.9.2. On CartPole, its learning rate and clip range fall to 0.
ZOO = {
    "CartPole-v1": {
        "steps": 100_000,
        "envs": 8,
        "normalize": False,
        "ppo": {"n_steps": 32, "batch_size": 256, "n_epochs": 20, "gamma": 0.98, "gae_lambda": 0.8}
        | {"learning_rate": lambda left: 0.001 * left, "clip_range": lambda left: 0.2 * left},
    },
    "Acrobot-v1": {
        "steps": 1_000_000,
        "envs": 16,
        "normalize": True,
        "ppo": {"n_steps": 256, "batch_size": 64, "n_epochs": 4, "gamma": 0.99, "gae_lambda": 0.94}
        | {"learning_rate": lambda left: 0.0003},
    },
}


def cognimat(task, seed, reached):
    """All of the example's steps, although it has the score well before their end."""
    import cognimat
    from cognimat.kinds import find_kind

    file = Path(__file__).parents[2] / "examples" / f"{TASKS[task][0]}.toml"
    agent = cognimat.open(file, seed=seed)
    with find_kind(agent.spec.kind).session(agent.spec, agent.cog) as session:
        session.advance(agent.spec.task.steps)
    agent.freeze()
    reached(agent.spec.task.steps, lambda rows: [agent.reset(row) for row in rows])


def sb3(task, seed, reached):
    from stable_baselines3 import PPO
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    zoo = ZOO[task]
    env = make_vec_env(task, zoo["envs"], seed)
    env = VecNormalize(env, gamma=zoo["ppo"]["gamma"]) if zoo["normalize"] else env
    model = PPO("MlpPolicy", env, seed=seed, device="cpu", **zoo["ppo"])

    def policy(rows):
        seen = env.normalize_obs(rows) if zoo["normalize"] else rows
        return model.predict(seen, deterministic=True)[0]

    class Stop(BaseCallback):
        going = True

        def _on_rollout_start(self):
            self.going = not reached(self.num_timesteps, policy)

        def _on_step(self):
            return self.going

    model.learn(zoo["steps"], Stop())


def sb3_whole(task, seed, reached):
    """The Zoo's whole run, as a user would start it, judged at its end."""
    end = 0.99 * ZOO[task]["steps"]
    sb3(task, seed, lambda steps, policy: steps >= end and reached(steps, policy))


def rltools(task, seed, reached):
    """It has only continuous actions, and no settings for these tasks, so it gets the Zoo's."""
    from rltools import PPO

    zoo, ppo = ZOO[task], ZOO[task]["ppo"]
    last = int(gymnasium.make(task).action_space.n) - 1
    seeds = iter(range(1000 * seed, 1000 * seed + 1000))

    def level(action):
        return last if action[0] > 0 else 0

    def make():
        torque = gymnasium.spaces.Box(-1, 1, (1,))
        env = gymnasium.wrappers.TransformAction(gymnasium.make(task), level, torque)
        env.reset(seed=next(seeds))
        return env

    module = PPO(
        make,
        enable_evaluation=False,
        interface_name=TASKS[task][0],
        TOTAL_STEP_LIMIT=1_000_000,
        EPISODE_STEP_LIMIT=STEP_CAP,
        N_ENVIRONMENTS=zoo["envs"],
        ON_POLICY_RUNNER_STEPS_PER_ENV=ppo["n_steps"],
        BATCH_SIZE=ppo["batch_size"],
        N_EPOCHS=ppo["n_epochs"],
        GAMMA=ppo["gamma"],
        LAMBDA=ppo["gae_lambda"],
        OPTIMIZER_ALPHA=ppo["learning_rate"](1),
        ACTION_ENTROPY_COEFFICIENT=0.0,
    )
    state, steps = module.State(seed), 0
    while not reached(steps, lambda rows: [level(state.action(row)) for row in rows]):
        if state.step():
            break
        steps += zoo["envs"] * ppo["n_steps"]


class Judge:
    """It plays 100 episodes whenever the steps have grown by a quarter, with the clocks stopped."""

    def __init__(self, task):
        self.task, self.due, self.result = task, 4000, {"reached": False}
        self.paused = np.array([0, float(os.environ["BEGAN"])])

    def __call__(self, steps, policy):
        if steps >= self.due:
            stopped = self.clocks()
            processor, wall = stopped - self.paused
            self.result = {"reached": self.has_the_score(policy), "steps": steps}
            self.result |= {"processor": processor, "wall": wall}
            self.due, self.paused = 1.25 * steps, self.paused + self.clocks() - stopped
        return self.result["reached"]

    @staticmethod
    def clocks():
        children = os.times().children_user + os.times().children_system
        return np.array([time.process_time() + children, time.time()])

    def has_the_score(self, policy):
        _, score, best_reward = TASKS[self.task]
        envs = [gymnasium.make(self.task).unwrapped for _ in range(EPISODES)]
        rows = [env.reset(seed=FIRST_SEED + n)[0] for n, env in enumerate(envs)]
        total = 0.0
        for left in reversed(range(STEP_CAP)):
            actions = policy(np.array(rows))
            outcomes = [(env, *env.step(int(a))) for env, a in zip(envs, actions, strict=True)]
            total += sum(outcome[2] for outcome in outcomes)
            envs, rows = ([each[i] for each in outcomes if not each[3]] for i in (0, 1))
            if not envs or total + len(envs) * left * best_reward < EPISODES * score:
                break
        return bool(total >= EPISODES * score)


if __name__ == "__main__":
    learner, task, seed = sys.argv[1:]
    globals()[learner](task, int(seed), judge := Judge(task))
    print(json.dumps(judge.result))
