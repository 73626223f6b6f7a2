"""Stopwatches. A rate is work over processor time, which other jobs disturb less than wall time."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import cognimat

HERE = Path(__file__).parent.parent
EXAMPLES = HERE.parent / "examples"
_folder = tempfile.TemporaryDirectory()
SCRATCH = Path(_folder.name)


def example(name, keys=None):
    return cognimat.resolve(cognimat.load(EXAMPLES / f"{name}.toml", keys))


def chosen(options, cases):
    """The items of `cases` whose name matches ``--only``."""
    return [(name, case) for name, case in cases.items() if re.search(options.only, name)]


def rate(count, work):
    began = time.process_time()
    work()
    return count / (time.process_time() - began)


def race(options, title, **entrants):
    """The entrants take turns, and each keeps its best. The first is the yardstick."""
    rounds = [[entrant() for entrant in entrants.values()] for _ in range(options.rounds)]
    best = [max(rates) for rates in zip(*rounds, strict=True)]
    print(title)
    for name, speed in zip(entrants, best, strict=True):
        print(f"  {name.replace('_', ' '):28}{speed:16,.0f} /s{speed / best[0]:10.3g} ×")


def compiled(source):
    """A function that runs a C++ baseline, and returns the numbers that it prints."""
    program = SCRATCH / Path(source).stem
    options = ["-O3", "-march=native", "-ffast-math", "-fopenmp-simd", "-o", program]
    options += ["-mprefer-vector-width=512"] * (os.uname().machine == "x86_64")
    subprocess.run([shutil.which("g++") or "c++", *options, HERE / source], check=True)
    return lambda *arguments: [
        float(word) for word in subprocess.check_output([program, *map(str, arguments)]).split()
    ]


class Finished(NamedTuple):
    result: dict  #: Its last line, as JSON.
    processor: float  #: Seconds, with those of its own children.
    wall: float
    megabytes: float  #: At the peak.


def process(command, **environment):
    """A whole process, from its start to its exit."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        began = time.time()
        environment = os.environ | environment | {"BEGAN": repr(began)}
        child = subprocess.Popen(
            list(map(str, command)), stdout=out, stderr=errors, env=environment
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode, wall = os.waitstatus_to_exitcode(status), time.time() - began
        out.seek(0), errors.seek(0)
        if child.returncode:
            raise ChildProcessError(errors.read()[-2000:])
        result = json.loads(out.read().splitlines()[-1])
    return Finished(result, usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024)


def command(name, spec, *options, **environment):
    words = [name, spec, "--json", "--out", SCRATCH / "out", *options]
    return process([sys.executable, "-m", "cognimat", *words], **environment)
