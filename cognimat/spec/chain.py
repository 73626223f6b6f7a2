"""A net as the encoder of another cog: its outputs are that cog's observation."""

from cognimat.spec.ports import Port
from cognimat.spec.state import Layout, StateTable

ENCODER_PATH = "net."


def chain_layout(encoder: Layout, learner: Layout) -> Layout:
    """The learner's observation must have the step of the encoder's outputs, and hold ±1."""
    observation, *_ = encoder.sample
    _, *others = learner.sample
    table = StateTable(*encoder.state.under(ENCODER_PATH), *learner.state)
    return Layout(
        Port(observation, *others), learner.result, table, encoder.wiring + learner.wiring
    )
