"""Random specs in lockstep: ``python tests/soak.py FIRST END [DRAW …]``.

It runs the seeds from FIRST up to END, or those of them that make the named draws, such as `dense`.
Each prints a line as it ends, so a run that is cut short can go on from the next seed.
"""

import itertools
import logging
import sys
import traceback

from planting import colliding_rams
from random_specs import Dice, draw_of, random_keys, resolved

from cognimat.backends import Blueprint
from cognimat.kinds import find_kind
from cognimat.sim.lockstep import Lockstep
from cognimat.sim.native import Native
from cognimat.sim.wired import Wired

STRETCHES, LENGTH, RESETS = 24, 100, 12


def stretches(spec, count):
    return itertools.islice(find_kind(spec.kind).stimulus(spec, LENGTH), count)


def blueprint_of(spec):
    """Most cogs power up blank. The others start from a state that was learnt, some frozen."""
    blueprint, start = Blueprint.of(spec), Dice(spec.seed).randrange(8)
    if start > 1:
        return blueprint
    model = blueprint.model()
    for stretch in stretches(spec, 3):
        model.write(stretch.settings)
        model.run(stretch.samples)
    table = blueprint.table.starting_from(model.read())
    return Blueprint(spec, table.freeze() if start else table)


def soak(keys):
    """The outcome of a spec's lockstep."""
    blueprint = blueprint_of(spec := resolved(keys))
    with colliding_rams(lambda width: (2 << width) // 3):
        engine = Native(blueprint.cog(), optimise=False)
    with Wired(blueprint.layout, engine) as hardware:
        lockstep = Lockstep(blueprint.model(), hardware, spec.seed)
        return lockstep.check(stretches(spec, STRETCHES), resets=RESETS)


def main(first, end, *draws):
    logging.disable(logging.WARNING)  # of step sizes that would not learn
    seeds = range(int(first), int(end))
    seeds, failed = [s for s in seeds if not draws or draw_of(s).__name__ in draws], []
    for seed in seeds:
        keys = None
        try:
            fault = soak(keys := random_keys(seed)).mismatch
        except Exception:
            fault = traceback.format_exc(limit=-3)
        print(
            seed, draw_of(seed).__name__, f"FAILED {keys}\n{fault}" if fault else "ok", flush=True
        )
        failed += [seed] * bool(fault)
    print(f"{len(seeds)} specs, of which {len(failed)} failed", *failed)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
