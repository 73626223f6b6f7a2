"""The classic-control examples through 10⁹ steps of the fixed model, on the compiled twins."""

import resource
import time

from cognimat.backends import open_backend
from cognimat.kinds import find_kind
from cognimat.spec.state import state_sha256
from sections.measuring import chosen, example

STOPS = (200_000, 10**6, 10**7, 10**8, 3 * 10**8, 6 * 10**8, 10**9)


def run(options):
    print("example, steps, score, steps/s, peak MB, state")
    for name, _ in chosen(
        options, dict.fromkeys(("cartpole", "mountaincar", "pendulum", "acrobot"))
    ):
        spec = example(name)
        kind, cog = find_kind(spec.kind), open_backend(spec, "fixed")
        cog.specialise()
        with kind.session(spec, cog) as session:
            for start, stop in zip((0, *STOPS), STOPS, strict=False):
                began = time.process_time()
                session.advance(stop - start)
                speed, state = (stop - start) / (time.process_time() - began), cog.read()
                score = kind.score(spec, state, fixed=True)
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
                digest = state_sha256(state)[:12]
                print(f"{name}, {stop:,}, {score:.1f}, {speed:,.0f}, {peak}, {digest}")
