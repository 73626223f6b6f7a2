"""A design's rules, proved by SymbiYosys with z3."""

import json
import os
import re
import sysconfig
from pathlib import Path

from amaranth.back import rtlil

from cognimat.hdl.properties import Properties
from cognimat.tools import process, yowasp
from cognimat.tools.cache import cached

_JOB = """[options]
mode {mode}
depth {depth}
expect pass,fail,unknown
[engines]
smtbmc --unroll --keep-going z3
[script]
read_rtlil rules.il
{selection}
prep -flatten -top top
[files]
rules.il
"""


def broken_rules(rules: Properties, *, search: int | None = None, only: str = "*") -> list[str]:
    """Empty if induction proves every rule, for all time and whatever the inputs are.

    With `search`, it looks for a way to break one within so many cycles of power-on instead,
    and may be kept to `only` one rule.
    """
    design = rtlil.convert(rules, ports=rules.inputs, emit_src=False)
    # The solver reports an assertion by the name of its cell.
    design = re.sub(
        r'(cell \$check )\S?(\S+)(\s+parameter \\FORMAT "([^"]*)")',
        lambda m: f"{m[1]}\\{m[4].replace(' ', '_')}_{m[2]}{m[3]}",
        design,
    )
    job = _JOB.format(mode="prove", depth=rules.depth, selection="")
    if search:
        others = f"delete c:rule_lemma_* c:rule_* c:rule_{only}_* %d"
        job = _JOB.format(mode="bmc", depth=search, selection=others)

    def prove(folder: Path) -> list[Path]:
        (folder / "rules.il").write_text(design)
        (folder / "rules.sby").write_text(job)
        yowasp.prepare("yosys")
        scripts = Path(sysconfig.get_path("scripts"))  # of the wheels that came with cognimat
        tools = {"yosys": "yosys", "smtbmc": "yosys-smtbmc", "witness": "yosys-witness"}
        options = [word for key, tool in tools.items() for word in (f"--{key}", f"yowasp-{tool}")]
        path = {"PATH": os.pathsep.join([str(scripts), os.environ.get("PATH", "")])}
        command = ["yowasp-sby", *options, "rules.sby"]
        log = process.run(
            "SymbiYosys",
            command,
            cwd=folder,
            env=os.environ | path,
            timeout=yowasp.PATIENCE_SECONDS,
        )
        broken = sorted(set(re.findall(r"Assert failed in top: .*?rule_([a-z_]+)_\d+", log)))
        proved = "DONE (PASS" in log
        (folder / "broken.json").write_text(json.dumps([] if proved else broken or ["unknown"]))
        (folder / "sby.log").write_text(log)
        return [folder / "broken.json", folder / "sby.log"]

    folder = cached("proofs", [design, job, yowasp.version("yosys")], prove)
    return list(json.loads((folder / "broken.json").read_text()))
