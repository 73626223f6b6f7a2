"""Several models as one cog. See `spec/team.py`."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from cognimat.golden.cog import DONE, Backend
from cognimat.golden.jit import Numbers
from cognimat.spec.state import State, within
from cognimat.spec.team import member_path, team_layout


class Team(Backend):
    def __init__(self, members: Sequence[Backend]) -> None:
        self.members = members
        super().__init__(team_layout([m.layout for m in members]), None, fixed=members[0].fixed)

    def read(self) -> State:
        states = enumerate(member.read() for member in self.members)
        return {
            member_path(i) + name: array for i, state in states for name, array in state.items()
        }

    def write(self, state: State) -> None:
        for i, member in enumerate(self.members):
            member.write(within(state, member_path(i)))

    def specialise(self) -> None:
        for member in self.members:
            member.specialise()

    def run(self, samples: Numbers) -> Numbers:
        count, like = len(self.members), self.members[0].wiring.result.codes
        parts = samples.reshape(len(samples), count, samples.shape[1] // count)
        results = np.zeros((len(samples), count, len(like)), like.dtype)
        for i, member in enumerate(self.members):
            present = parts[:, i, -1] == 0
            results[present, i] = member.run(parts[present, i, :-1])
        return results.reshape(len(samples), count * len(like))

    @cached_property
    def react(self) -> Callable[[], int]:
        count, ports = len(self.members), (self.wiring.sample, self.wiring.result)
        reals, answers = (port.reals.reshape(count, -1) for port in ports)
        codes = self.wiring.sample.codes.reshape(count, -1)

        def react() -> int:
            if not np.isfinite(reals).all():  # before any member takes its step
                return int(np.isfinite(reals).argmin())
            codes[:, -1] = reals[:, -1]
            for i, member in enumerate(self.members):
                if reals[i, -1]:
                    answers[i] = member.wiring.result.origins
                else:
                    member.wiring.sample.reals[:] = reals[i, :-1]
                    member.react()
                    codes[i, :-1], answers[i] = (
                        member.wiring.sample.codes,
                        member.wiring.result.reals,
                    )
            return DONE

        return react
