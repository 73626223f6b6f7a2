"""The figures of docs/speed.md, each beside its peers in the same run. `make bench` runs this."""

import argparse
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

#: `endurance` takes many minutes, so it runs only when it is named.
SECTIONS = ("learner", "dense", "calls", "kinds", "peers", "race", "growth", "endurance")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--peers", type=Path, metavar="PYTHON", help="has benchmarks/peers.txt")
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases that match")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="turns, or seeds")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section {unknown.pop()}; there are {', '.join(SECTIONS)}")

    # One thread for everyone, and byte code cached as it is after a plain `pip install`.
    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.stdout.reconfigure(line_buffering=True)
    if len(options.sections) == 1:
        print(f"\n# {options.sections[0]}")
        import_module(f"sections.{options.sections[0]}").run(options)
        return
    # A process for each, since a child's peak of memory starts from its parent's.
    shared = [f"--only={options.only}", f"--rounds={options.rounds}"]
    shared += [f"--peers={options.peers}"] * bool(options.peers)
    names = options.sections or SECTIONS[:-1]
    sys.exit(max(abs(subprocess.call([sys.executable, __file__, n, *shared])) for n in names))


if __name__ == "__main__":
    main()
