"""Specs and short cuts that several test files share."""

from pathlib import Path

import cognimat
from cognimat.flows.learning import Run
from cognimat.kinds import find_kind

ROOT = Path(__file__).parent.parent
CARTPOLE = ROOT / "examples" / "cartpole.toml"
MOUNTAINCAR = ROOT / "examples" / "mountaincar.toml"
DOUBLE_POLE, BOILER = (ROOT / "examples" / f"{name}.toml" for name in ("double-pole", "boiler"))
MOTOR = ROOT / "examples" / "motor.toml"
KIND = find_kind("actor-critic")

TINY = """
kind = "actor-critic"
task = { gym = "MountainCar-v0", steps = 2000 }
features = { tilings = 2, tiles = 3 }
traces = { length = 2, delay = 1 }
score = { episodes = 2 }
hardware = { board = "icebreaker" }
"""


def write(text=TINY, name="tiny.toml"):
    Path(name).write_text(text, "utf-8")
    return name


def resolved(task, keys=None):
    """`task` is a Gymnasium id, the keys of [task], or the path of a spec."""
    if not isinstance(task, Path):
        task = {"kind": "actor-critic", "task": {"gym": task} if isinstance(task, str) else task}
    return cognimat.resolve(cognimat.load(task, keys))


def declared(keys=None, inputs=None, actions=None):
    """A spec with spaces and no task."""
    inputs = inputs or {"low": [-1.0, 0.0], "high": [1.0, 5.0]}
    return resolved({"inputs": inputs, "actions": actions or {"discrete": 2}}, keys)


def net_spec(keys=None, inputs=2, actions=None):
    """A dynamic net with spaces and no task. `keys` without a dot are those of [net]."""
    task = {"inputs": {"low": -1.0, "high": 1.0, "shape": [inputs]}}
    task |= {"actions": actions} if actions else {}
    keys = {key if "." in key else f"net.{key}": value for key, value in (keys or {}).items()}
    return cognimat.resolve(cognimat.load({"kind": "dynamic-net", "task": task}, keys))


def learnt(spec, steps, *, fixed=True):
    """The model after `steps` steps of its task."""
    model = KIND.model(spec, fixed=fixed)
    with KIND.session(spec, model) as session:
        list(Run().advance(session, steps, points=1))
    return model


def score_after(spec, steps, *, fixed=True):
    return KIND.score(spec, learnt(spec, steps, fixed=fixed).read(), fixed=fixed)
