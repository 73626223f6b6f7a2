"""What it costs to drive a cog from Python: one call at a time, and under cocotb."""

import time
from functools import partial

import gymnasium

import cognimat
from cognimat.backends import cog_of
from cognimat.golden.ports import to_words
from cognimat.kinds import find_kind
from cognimat.sim.cocotb_runner import run_under_cocotb
from cognimat.sim.native import Native
from sections.measuring import example, race, rate

STEPS = 40_000


def gymnasium_rate(env):
    seconds = 0.0
    for _ in range(STEPS // 8):  # too few steps for the pole to fall, and resets are left out
        env.reset()
        began = time.process_time()
        for action in (0, 1, 1, 0, 0, 1, 1, 0):
            env.step(action)
        seconds += time.process_time() - began
    return STEPS / seconds


def agent_rate(agent, observations):
    return rate(STEPS, lambda: [agent.step(x, 1.0, False, False) for x in observations])


def engine_rate(words, engine):
    return rate(len(words), lambda: engine.run(words))


def run(options):
    spec = example("cartpole")
    env, kind = gymnasium.make(spec.task.gym), find_kind(spec.kind)
    observations = [env.reset(seed=seed)[0] for seed in range(100)] * (STEPS // 100)
    race(
        options,
        "One call from Python",
        env_step=partial(gymnasium_rate, env),
        agent_step=partial(agent_rate, cognimat.open(spec), observations),
    )
    with kind.session(spec, kind.model(spec, fixed=True)) as session:
        words = to_words(kind.layout(spec).sample, session.advance(STEPS, record=True).samples)
    race(
        options,
        "The same RTL and the same samples",
        cocotb=lambda: run_under_cocotb(cog_of(spec), partial(engine_rate, words[:1000])),
        native_harness=partial(engine_rate, words, Native(cog_of(spec))),
    )
