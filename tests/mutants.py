"""How good the lockstep is: ``python tests/mutants.py [DESIGN …]`` breaks the hardware bit by bit.

Yosys puts all mutants of a design in one model, behind a selector, so each design compiles once.
"""

import itertools
import os
import re
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest import mock

from amaranth.back import rtlil
from random_specs import resolved

from cognimat.backends import Blueprint
from cognimat.flows.verify import LEVELS, _lockstep
from cognimat.hdl.netlist import TOP, rtlil_of
from cognimat.kinds import find_kind
from cognimat.sim.lockstep import Lockstep
from cognimat.sim.native import Native
from cognimat.sim.wired import Silent, Wired
from cognimat.tools import yowasp

MUTANTS, STEPS = 100, 10_000
#: The second opinion on a survivor: stretches, and the samples in each.
RETRIAL = 400, 100
#: Mutating logic that synthesis would remove tells nothing.
_TIDY = "proc -norom; flatten; opt_clean; opt -nosdff -nodffe; wreduce; opt_clean -purge"
#: A flip-flop whose output is mutated loses its initial value, so all are made to start at 0.
_TIDY += "; memory_collect; zinit; opt_clean"
#: Pins that a RAM here need not have, and clocks, on which the selector would make a race.
_SPARED = r"-port (RD_(ARST|SRST|EN)|\w*CLK) "
_SELECTOR = 'reg [15:0] mutant; initial mutant = $c("atoi(getenv(\\"COGNIMAT_MUTANT\\"))");'

_BOX = {"low": [-1.0, 0.0], "high": [1.0, 5.0]}
_LEARNER = {"kind": "actor-critic", "task.inputs": _BOX, "task.actions": {"discrete": 3}}
_RULES = {"kind": "situational", "rules.capacity": 7, "rules.when_full": "replace-oldest"}
_RULES |= {"task.inputs": _BOX, "task.decisions": {"low": [0], "high": [8]}, "hardware.lanes": 2}
DESIGNS = {
    "sparse": _LEARNER
    | {"features.tilings": 2, "features.tiles": 3, "traces.length": 3, "traces.slots": 2},
    "pipelined": _LEARNER
    | {"features.tilings": 2, "features.tiles": 3, "traces.length": 3, "traces.delay": 4}
    | {"hardware.pipelined": True},
    "dense": _LEARNER
    | {"features.encoder": "raw", "numbers.rounding": "stochastic", "hardware.lanes": 1},
    "values": _LEARNER
    | {"task.inputs": {"discrete": 3}, "task.mask": True, "actor.rule": "q", "hardware.lanes": 1}
    | {"values.rewards": ["a", "b"], "values.director": "lagged", "values.similarity": True},
    "net": {"kind": "dynamic-net", "task.inputs": _BOX, "net.neurons": 3, "hardware.lanes": 2},
    "map": {
        "kind": "cognitive-map",
        "map.names": ["a", "b", "c"],
        "map.matrix": [[0, 0.5, -0.75], [0, 0, 0.25], [0, -1, 0]],
        "map.rule": "published",
        "concepts": [{"name": name, "measured": True} for name in "ac"],
        "hardware.lanes": 2,
    },
    "neural": _RULES | {"rules.form": "neural", "rules.receptors": 5},
    "bracket": _RULES | {"rules.form": "bracket"},
    "ensemble": {"kind": "ensemble-net", "net.inputs": 5, "net.outputs": 1, "net.neurons": 3}
    | {"net.volume": 4, "hardware.lanes": 2},
}


def _with_sources(cog):
    convert = rtlil.convert
    with mock.patch.object(rtlil, "convert", lambda *a, **k: convert(*a, **k | {"emit_src": True})):
        return rtlil_of(cog)


def mutated(cog, count):
    """Yosys's commands by their numbers, and Verilog in which the environment picks one."""
    design = _with_sources(cog)
    listing = f"mutate -list {count} -seed 1 -ctrl mutant 16 1 -o"
    listed = yowasp.convert(listing, design, _TIDY).splitlines()
    commands = {int(line.split()[4]): line for line in listed if not re.search(_SPARED, line)}
    script = f"{_TIDY}; script mutants.ys; delete -port {TOP}/mutant"
    files = {"mutants.ys": "\n".join(commands.values())}
    verilog = yowasp.convert("write_verilog -noattr -noparallelcase", design, script, files)
    return commands, verilog.replace("wire [15:0] mutant;", _SELECTOR)


def verify(blueprint, engine, steps=STEPS):
    """What `cognimat verify` does, but that it does not seek the first wrong step."""
    return _lockstep(blueprint, steps, replace(LEVELS["rtl"], bisect=False), engine)


def retry(blueprint, engine):
    spec, (count, length) = blueprint.spec, RETRIAL
    stretches = find_kind(spec.kind).stimulus(spec.changed({"seed": spec.seed + 1}), length)
    with Wired(blueprint.layout, engine) as hardware:
        lockstep = Lockstep(blueprint.model(), hardware, spec.seed + 1, bisect=False)
        return lockstep.check(itertools.islice(stretches, count), resets=count)


def fates(blueprint, count):
    """Each mutant's command, and whether it is "caught", "missed" or "unseen"."""
    cog = blueprint.cog()
    commands, verilog = mutated(cog, count)

    def fails(bench, number):
        with mock.patch.dict(os.environ, COGNIMAT_MUTANT=str(number)):
            try:
                return bench(blueprint, Native(cog, verilog=verilog)).mismatch is not None
            except Silent:
                return True

    assert not fails(verify, 0), "the design fails with no mutant"
    assert not fails(retry, 0), "the design fails with no mutant"
    for number, command in commands.items():
        caught = fails(verify, number)
        yield command, "caught" if caught else "missed" if fails(retry, number) else "unseen"


def coverage(blueprint):
    """Of Verilator's branches and toggles, how many `verify` reaches, and how many there are."""
    cog, reached, points = blueprint.cog(), Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        verilog, file = yowasp.verilog_from(rtlil_of(cog), _TIDY), Path(folder) / "coverage.dat"
        verify(blueprint, Native(cog, verilog=verilog, optimise=False, coverage=file))
        for kind, count in re.findall(r"\x02v_(\w+)/.*' (\d+)", file.read_text()):
            reached[kind] += count != "0"
            points[kind] += 1
    return {kind: (reached[kind], points[kind]) for kind in points}


def _described(command):
    """The fault, and the line of Python that made the cell."""
    lines = " ".join(dict.fromkeys(re.findall(r"(\w+\.py:\d+)", command)))
    cell = re.search(r"-mode (\w+) .*-cell (\S+) -port (\w+) -portbit (\d+)", command)
    return f"{cell[1]} {cell[2].removeprefix('$flatten')} {cell[3]}[{cell[4]}] {lines}"


def main(names):
    total = Counter()
    for name in names or DESIGNS:
        blueprint, tally = Blueprint.of(resolved(DESIGNS[name])), Counter()
        for command, fate in fates(blueprint, MUTANTS):
            tally[fate] += 1
            if fate != "caught":
                print(f"  {fate}: {_described(command)}")
        print(name, dict(tally), "and covered:", coverage(blueprint), flush=True)
        total += tally
    print(dict(total))
    return total["caught"] < 0.95 * (total["caught"] + total["missed"])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
