"""The boards' figures in `docs/results.md`: ``python benchmarks/boards.py [PART ...]``."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import cognimat
from cognimat.actor_critic.tasks import score
from cognimat.backends import Blueprint, simulator
from cognimat.boards.catalogue import BOARDS
from cognimat.boards.families import FAMILIES, MULTIPLIERS_APART
from cognimat.flows.build import build
from cognimat.flows.train import train
from cognimat.flows.verify import verify
from cognimat.sim.wired import Wired

SPEC = Path(__file__).parent.parent / "examples" / "mountaincar.toml"
PLL_MHZ = {"icebreaker": 16.5, "ulx3s-85f": 50, "tang-nano-9k": 45}


def spec_for(board, **keys):
    keys = {f"hardware.{key}": value for key, value in (keys | {"board": board}).items()}
    return cognimat.resolve(cognimat.load(SPEC, keys))


def size(built):
    if "error" in built:
        return built["error"]
    used = {name: use["used"] for name, use in built["resources"].items()}
    clock = f"{built['clock_mhz']:g} MHz, Fmax {built['fmax_mhz']:.1f}"
    return f"{used}, predicted {built['predicted']}, {clock}, {built['cycles_per_step']:g} cycles"


def agreement(checked):
    return checked.get("error") or f"equal for {checked['steps']:,} steps"


def builds(out):
    for board in BOARDS:
        built, checked = build(spec_for(board), out), verify(spec_for(board), out, "netlist")
        assert built["netlist_sha256"] == checked["netlist_sha256"]
        yield f"{board}: {size(built)}; netlist {agreement(checked)}"


def plls(out):
    for board, mhz in PLL_MHZ.items():
        yield f"{board}: {size(build(spec_for(board, clock_mhz=mhz), out))}"


def fault(out):
    """It needs a sum of two products, which takes two lanes."""
    spec, sound = spec_for("icebreaker", lanes=2), FAMILIES["ice40"]
    yield f"with the work-around: {agreement(verify(spec, out, 'netlist'))}"
    script = tuple(line for line in sound.script if line != MULTIPLIERS_APART)
    FAMILIES["ice40"] = replace(sound, script=script)
    yield f"without it: {agreement(verify(spec, out, 'netlist'))}"
    FAMILIES["ice40"] = sound


def frozen(out):
    """The frozen netlist itself plays the scored episodes."""
    for board in BOARDS:
        trained = train(spec := spec_for(board), out)
        blueprint = Blueprint.of(spec, checkpoint := Path(trained["checkpoint"]), frozen=True)
        with Wired(blueprint.layout, simulator(spec, blueprint.cog(), "netlist")) as netlist:
            scores = f"checkpoint {trained['score']}, netlist {score(spec, netlist)}"
        yield f"{board}: {scores}; {size(build(spec, out, checkpoint=checkpoint, frozen=True))}"


def bitstream(out):
    checkpoint = Path(train(spec := spec_for("icebreaker"), out)["checkpoint"])
    yield size(build(spec, out, checkpoint=checkpoint))
    yield agreement(verify(spec, out, "bitstream", checkpoint=checkpoint))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (builds, plls, fault, frozen, bitstream)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            for line in parts[name](Path(folder)):
                print(f"{name}: {line}", flush=True)
