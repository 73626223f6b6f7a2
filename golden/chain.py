"""Two models in a row, as one cog. See `spec/chain.py`."""

from typing import Any, NamedTuple

from cognimat.golden.cog import Backend, step
from cognimat.golden.jit import Numbers
from cognimat.spec.chain import ENCODER_PATH, chain_layout
from cognimat.spec.state import State, within

#: Of an episode's fields, with which both samples end.
_FIRST = -4


class Links(NamedTuple):
    encoder: Any
    learner: Any
    observed: Numbers  #: The encoder's sample,
    encoded: Numbers  #: and the learner's.
    inputs: int
    features: int

    def step(self, sample: Numbers, result: Numbers) -> bool:
        for i in range(self.inputs):
            self.observed[i] = sample[i]
        self.observed[_FIRST] = sample[_FIRST]
        step(self.encoder, self.observed, self.encoded[: self.features])
        for i in range(len(sample) - self.inputs):
            self.encoded[self.features + i] = sample[self.inputs + i]
        return bool(step(self.learner, self.encoded, result))


class Chain(Backend):
    def __init__(self, encoder: Backend, learner: Backend) -> None:
        self._encoder, self._learner, self.vectorised = encoder, learner, learner.vectorised
        parts = encoder, learner
        sizes = (part.layout.sample.fields["observation"].size for part in parts)
        links = Links(
            *(p.wiring.kernel for p in parts), *(p.wiring.sample.codes for p in parts), *sizes
        )
        super().__init__(chain_layout(encoder.layout, learner.layout), links, fixed=learner.fixed)

    def read(self) -> State:
        encoder = {ENCODER_PATH + name: array for name, array in self._encoder.read().items()}
        return encoder | self._learner.read()

    def write(self, state: State) -> None:
        self._encoder.write(within(state, ENCODER_PATH))
        self._learner.write({n: a for n, a in state.items() if not n.startswith(ENCODER_PATH)})
