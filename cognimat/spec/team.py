"""Several cogs side by side in one. Each has its own state, and its own part of every sample."""

from collections.abc import Sequence

from cognimat.spec.formats import FLAG
from cognimat.spec.ports import Field, Port
from cognimat.spec.state import Layout, StateTable


def member_path(index: int) -> str:
    """Members go by number, so that no name of a user's reaches the Verilog."""
    return f"agent{index}."


def team_layout(members: Sequence[Layout]) -> Layout:
    """After each member's sample comes `absent`. With it, the member rests and answers zeros."""
    paths = [(member_path(index), member) for index, member in enumerate(members)]
    absent = Field("absent", FLAG, exact=True)
    return Layout(
        Port(*(field.under(path) for path, m in paths for field in (*m.sample, absent))),
        Port(*(field.under(path) for path, m in paths for field in m.result)),
        StateTable(*(array for path, m in paths for array in m.state.under(path))),
        members[0].wiring,
    )
