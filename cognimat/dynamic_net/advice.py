"""What the counters of a net say should change in its spec."""

from cognimat.report.advice import remarks_on
from cognimat.spec.state import State


def net_advice(state: State, numbers: str = "numbers") -> list[str]:
    """Limits on P and S are part of the model, so reaching them is no fault."""
    remarks = {
        "clipped": (0.01, "An input of the net was out of range", "raise its net.spread"),
        "saturations.drive": (0.01, "A drive saturated", f"give {numbers}.drive more integer bits"),
    }
    return remarks_on(state, remarks)
