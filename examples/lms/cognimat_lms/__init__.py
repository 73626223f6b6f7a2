"""A kind from outside cognimat: an LMS filter that identifies a hidden response."""

from contextlib import nullcontext

import numpy as np

from cognimat.kinds import Kind
from cognimat.tasks.stream import Stream
from cognimat_lms.golden import LmsModel
from cognimat_lms.hdl import Lms
from cognimat_lms.spec import Design, LmsSpec

STARTER = """kind = "lms"
seed = 1
task.response = [0.5, -0.25]
hardware.board = "icebreaker"
"""


def echoes(spec, seed):
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, (4096, len(spec.task.response)))
    return {"input": x, "desired": x @ spec.task.response + random.normal(0, 0.01, len(x))}


class LmsKind(Kind[LmsSpec]):
    schema, starter, weights = LmsSpec, STARTER, ("numbers.weight",)

    def layout(self, spec):
        return Design(spec).layout

    def model(self, spec, *, fixed):
        return LmsModel(Design(spec), fixed=fixed)

    def datapath(self, spec, layout):
        return Lms(Design(spec), layout)

    def session(self, spec, cog):
        return nullcontext(Stream(cog, echoes(spec, [spec.seed, 1])))

    def score(self, spec, state, *, fixed, quick=False):
        """How far the error lies below 1, in dB, on samples that no session meets."""
        agent = self.agent(spec, self.holding(spec, state, fixed=fixed))
        agent.freeze()
        errors = agent.run(echoes(spec, 0))["error"]
        return float(-10 * np.log10(np.mean(errors**2) + 1e-12))
