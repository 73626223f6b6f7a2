"""Rates of a whole ULX3S 85F: ``python benchmarks/wide.py [dense] [textbook] [reservoir]``.

Each design is built, checked in lockstep and scored. A build takes minutes, and is then cached.
"""

import sys
from pathlib import Path

import cognimat
from cognimat.flows.build import build
from cognimat.flows.train import train
from cognimat.flows.verify import verify
from cognimat.kinds import find_kind

ROOT = Path(__file__).parent.parent
#: A product for each decay takes twice the multipliers, so there are fewer lanes and fewer tiles.
TEXTBOOK = {
    "traces.decay": "product",
    "features.tiles": [8, 8, 8, 9],
    "features.bank_size": 4608,
    "hardware.lanes": 37,
}
DESIGNS = {
    "dense": ("dense", {}, "weight updates"),
    "textbook": ("dense", TEXTBOOK, "weight updates"),
    "reservoir": ("reservoir", {}, "synapse operations"),
}
VERIFIED_STEPS = 2_000


def measure(name):
    example, keys, unit = DESIGNS[name]
    spec = cognimat.resolve(cognimat.load(ROOT / "examples" / f"{example}.toml", keys))
    out = ROOT / "build" / name
    checked, built = verify(spec, out, steps=VERIFIED_STEPS), build(spec, out)
    if error := checked.get("error") or built.get("error"):
        sys.exit(f"{name}: {error}")
    state = find_kind(spec.kind).layout(spec).state
    weights = sum(array.size for array in state if array.name.endswith(".weight"))
    clock, cycles = built["clock_mhz"], checked["cycles_per_step"]
    print(f"{name}: {weights * clock / cycles / 1e3:.2f} G {unit}/s")
    print(f"  {weights:,} weights in {cycles:g} cycles, on {spec.hardware.lanes} lanes")
    print(f"  {clock:g} MHz, Fmax {built['fmax_mhz']:.1f} MHz")
    print(
        "  " + ", ".join(f"{n} {u['used']}/{u['available']}" for n, u in built["resources"].items())
    )
    print(f"  equal to the fixed model for {checked['steps']:,} steps")
    print(f"  score {train(spec, out, backend='fixed')['score']:.4g}", flush=True)


if __name__ == "__main__":
    for design in sys.argv[1:] or DESIGNS:
        measure(design)
