"""An example's export through each tool, and its iCE40 netlist with and without the work-arounds.

It needs Icarus Verilog. Give another spec as the argument.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import cognimat
from cognimat.flows.export import export
from cognimat.tools import process, yowasp

SPEC = Path(
    sys.argv[1] if sys.argv[1:] else Path(__file__).parent.parent / "examples/cartpole.toml"
)


def icarus(folder, name, *design):
    options = "-g2012", "-DNO_ICE40_DEFAULT_ASSIGNMENTS", "-s", f"{name}_tb", "-o", "bench"
    process.run("Icarus", ["iverilog", *options, f"{name}_tb.v", *design], cwd=folder)
    done = subprocess.run(["vvp", "bench"], cwd=folder, capture_output=True, text=True)
    return f"exit {done.returncode}, {done.stdout.splitlines()[0]}"


def main(out):
    result = export(cognimat.resolve(cognimat.load(SPEC)), out, verify=True)
    folder, name = out / "export", result["module"]
    print(f"{result['verified_on']}: passed")
    print("Icarus:", icarus(folder, name, f"{name}.v"))

    script = f"read_verilog {name}.v; synth_xilinx -flatten -top {name}; check -assert"
    yowasp.run("yosys", "-q", "-p", f"{script}; tee -o cells stat", cwd=folder)
    cells = [line.split() for line in (folder / "cells").read_text().splitlines()]
    print("synth_xilinx:", ", ".join(" ".join(c) for c in cells if len(c) == 2 and c[1].isupper()))

    (folder / "cells.v").write_text(yowasp.shared_file("ice40/cells_sim.v"))
    scripts = {
        "its own script": f"script {name}_ice40.ys",
        "plain synth_ice40 -dsp": f"read_verilog {name}.v; synth_ice40 -dsp -top {name}",
    }
    for label, script in scripts.items():
        tidy = "splitnets; opt_clean -purge; write_verilog -noattr netlist.v"
        yowasp.run("yosys", "-q", "-p", f"{script}; {tidy}", cwd=folder)
        print(f"iCE40 netlist from {label}:", icarus(folder, name, "netlist.v", "cells.v"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
