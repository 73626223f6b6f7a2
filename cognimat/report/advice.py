"""What a trained cog's counters say should change in its spec."""

from collections.abc import Mapping

from cognimat.spec.state import State

#: By counter: the share of samples that is worth a remark, what happened, and the remedy.
Remarks = Mapping[str, tuple[float, str, str]]


def remarks_on(state: State, remarks: Remarks, where: str = "") -> list[str]:
    samples = int(state["samples"])
    return [
        f"{problem} {count:,} times in {samples:,} samples{where}; {remedy}."
        for counter, (share, problem, remedy) in remarks.items()
        if (count := int(state.get(counter, 0))) > share * samples
    ]
