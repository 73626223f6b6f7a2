"""Every kind on every back end, through Python and through the command line.

No example has these sizes, so nothing was tuned to them.
"""

import time

import numpy as np

import cognimat
from cognimat.backends import BACKENDS
from cognimat.golden import ports
from cognimat.kinds import find_kind
from sections.inputs import ensembles, mapped, varied
from sections.measuring import chosen, command

SPECS = {
    "actor-critic small": lambda: varied("mountaincar", {"features.tilings": 4}),
    "actor-critic large": lambda: varied("acrobot", {"features.tilings": 64}),
    "dynamic-net small": lambda: varied("boiler", {"net.neurons": 5}),
    "dynamic-net large": lambda: varied("boiler", {"net.neurons": 120}),
    "cognitive-map small": lambda: mapped(12),
    "cognitive-map large": lambda: mapped(1200),
    "situational small": lambda: varied("situational", {"rules.capacity": 50}),
    "situational large": lambda: varied("situational", {"rules.capacity": 1500}),
    "ensemble-net small": lambda: ensembles(24, 6),
    "ensemble-net large": lambda: ensembles(400, 20),
}
STEPS = 1000
#: A large design takes many minutes on these, so it runs there only with ``--only``.
SLOW = ("netlist", "board")


def samples_of(spec):
    """What its task gives it at first or, with no task, its test stimulus. By field, as reals."""
    kind = find_kind(spec.kind)
    model = kind.model(spec, fixed=True)
    if kind.has_task(spec):
        with kind.session(spec, model) as session:
            codes = session.advance(STEPS, record=True).samples
    else:
        codes = next(kind.stimulus(spec, STEPS)).samples
    ports.decode_rows(model.wiring.sample, codes, reals := np.empty(codes.shape))
    return model.layout.sample.split(reals)


def python_rate(spec, backend, port):
    samples = samples_of(spec)
    with cognimat.open(spec, backend, port=port) as agent:
        agent.run({name: rows[:1] for name, rows in samples.items()})
        began, first = time.process_time(), agent.steps
        while (seconds := time.process_time() - began) < 0.2:
            agent.run(samples)
        return (agent.steps - first) / seconds


def command_line(file, spec, backend, port):
    """The second run, whose cache is warm. `scenario` runs both models, and no other back end."""
    if find_kind(spec.kind).has_task(spec):
        words = [
            "train",
            file,
            "--steps",
            STEPS,
            "--backend",
            backend,
            *["--port", port] * bool(port),
        ]
    elif backend == "fixed":
        words = ["scenario", file]
    else:
        return ""
    done = [command(*words) for _ in range(2)][-1]
    return f"{words[0]}, {done.processor:.2f}"


def run(options):
    print("case, samples/s through `agent.run`, the command, its seconds")
    cases = {f"{name} {backend}": (name, backend) for name in SPECS for backend in BACKENDS}
    for case, (name, backend) in chosen(options, cases):
        if "large" in name and backend in SLOW and not options.only:
            continue
        file, port = SPECS[name](), "sim" if backend == "board" else None
        try:
            spec = cognimat.resolve(cognimat.load(file))
            speed = python_rate(spec, backend, port)
            print(f"{case}, {speed:,.0f}, {command_line(file, spec, backend, port)}")
        except (cognimat.CognimatError, ChildProcessError) as error:
            print(f"{case}: {error}")
