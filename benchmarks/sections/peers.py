"""The other kinds against their own peers, from the scripts that hold those kinds' figures."""

import subprocess
import sys

from sections.measuring import HERE, chosen


def run(options):
    scripts = {"situational": [], "ensembles": [], "dynamic": []}
    scripts |= {"maps": [options.peers]} if options.peers else {}
    for name, more in chosen(options, scripts):
        print(f"{name}.py speed")
        subprocess.run([sys.executable, HERE / f"{name}.py", "speed", *more], check=True)
