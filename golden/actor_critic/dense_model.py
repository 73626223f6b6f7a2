"""The arrays behind `dense.Dense`: laid out for speed, and named as the state table has them."""

from typing import Any

import numpy as np

from cognimat.golden.actor import Actor
from cognimat.golden.actor_critic.dense import ActionValues, Critics, Dense, Policy
from cognimat.golden.actor_critic.meta import Meta
from cognimat.golden.bernoulli import Bernoulli
from cognimat.golden.cog import Backend
from cognimat.golden.columns import Columns
from cognimat.golden.decoder import Decoder
from cognimat.golden.encoder import Quantiser, Tiler
from cognimat.golden.jit import Numbers
from cognimat.golden.reinforcer import Reinforcer
from cognimat.golden.rounding import Rounder
from cognimat.golden.scanner import Binary, Raw
from cognimat.spec.actor_critic.dense import DenseDesign, product
from cognimat.spec.formats import Narrowing
from cognimat.spec.state import State, within


class DenseModel(Backend):
    vectorised = True

    def __init__(self, design: DenseDesign, *, fixed: bool) -> None:
        self._state = state = design.layout.state.initial(fixed=fixed)
        self._dtypes = {name: array.dtype for name, array in state.items()}
        self._base = kernel = _Assembly(design, state).kernel()
        whole: Any = kernel
        if design.meta and design.spec.meta:
            nested = within(state, "meta.")
            meta, real = _Assembly(design.meta, nested).kernel(), kernel.deltas.dtype
            state |= {f"meta.{name}": array for name, array in nested.items()}
            ports = design.meta.layout.sample, design.meta.layout.result
            counts = state["goal.age"].reshape(1), state["goal.reward"].reshape(1)
            buffers = [np.zeros(len(port.columns), real) for port in ports]
            whole = Meta(kernel, meta, design.spec.meta.every, *counts, *buffers)
        super().__init__(design.layout, whole, fixed=fixed)
        self.write({})

    def read(self) -> State:
        return {name: array.astype(self._dtypes[name]) for name, array in self._state.items()}

    def write(self, state: State) -> None:
        for name, array in state.items():
            self._state[name][...] = array
        if isinstance(self._base.scanner, Binary):
            self._base.scanner.refresh()


def _fits_32_bits(design: DenseDesign) -> bool:
    """Then a vector instruction takes twice as many weights."""
    return all(
        bank.trace.source.width + bank.trace.added <= 31
        and bank.increment.source.width + bank.increment.added <= 32
        and bank.increment.dropped <= 29
        and bank.increment.target.width + bank.lag_bits <= 30
        for bank in design.banks.values()
    )


class _Assembly:
    """Builds one learner's kernel. A part that the design lacks gets arrays with no rows."""

    def __init__(self, design: DenseDesign, state: State) -> None:
        self.design, self.state, self.real = design, state, state["critic.alpha"].dtype
        self.held = np.int32 if self.real == np.int64 and _fits_32_bits(design) else self.real
        columns = sum(bank.columns for bank in design.banks.values())
        self.traces, self.used = _aligned_zeros(columns, design.size, self.held), 0

    def vector(self, name: str, otherwise: list[int], dtype: Any = None) -> Numbers:
        return self.state.get(name, np.array(otherwise, dtype or self.real)).reshape(-1)

    def adopt(self, name: str, buffer: Numbers) -> Numbers:
        """Let the state's array live in `buffer`."""
        if name in self.state:
            view = buffer.reshape(self.state[name].shape)
            view[...], self.state[name] = self.state[name], view
        return buffer

    def kernel(self) -> Dense:
        design, state, no_streams = self.design, self.state, np.zeros((0, 2), np.uint64)
        q = ActionValues(
            design.actions,
            design.spec.actor.rule == "q",
            self.vector("actor.epsilon", [0]),
            self.vector("episode.action", [0], np.int64),
            self.vector("episode.greedy", [1], np.int64),
        )
        return Dense(
            self.scanner(),
            self.critics("critic"),
            self.critics("values"),
            self.policy(state.get("generator.choice", no_streams)),
            q,
            np.zeros(1 + design.needs, self.real),
            self.vector("values.reference", []),
            design.spec.task.inputs.size,
            state["learn"].reshape(1),
            state["episode.live"],
            state.get("generator.rounding", no_streams),
            state["samples"].reshape(1),
        )

    def scanner(self) -> Raw | Binary:
        design, state, form = self.design, self.state, self.design.feature
        before, now = (_aligned_zeros(1, design.size, self.held)[0] for _ in range(2))
        if design.raw:
            self.adopt("episode.features", now)
            limits = form.min_code, form.max_code, 1 << form.fraction
            return Raw(
                before, now, design.spec.task.inputs.size, *limits, state["clipped"].reshape(1)
            )
        return Binary(
            before,
            now,
            Quantiser.of(design.tiling, design.layout.state, state),
            Tiler.of(design.tiling),
            state["episode.cell"],
            np.zeros((2, design.tiling.tilings), np.uint32),
            self.traces,
            np.zeros(design.size, np.uint32),
            np.zeros(1, np.int64),
            np.zeros(design.size, np.uint8),
            not any(bank.lag_bits for bank in design.banks.values()),
        )

    def columns(self, name: str) -> Columns:
        design, state, n = self.design, self.state, self.design.numbers
        bank = design.banks.get(name, design.banks["critic"])
        count, exact = bank.columns * (name in design.banks), bank.trace.source
        traces, self.used = self.traces[self.used : self.used + count], self.used + count
        part, one = "actor" if bank.name == "actor" else "critic", 1 << n.decay.fraction
        return Columns(
            self.adopt(f"{name}.weight", _aligned_zeros(count, design.size, self.held)),
            self.adopt(f"{name}.trace", traces),
            self.adopt(
                f"{name}.lagged", np.zeros((count * bool(bank.lag_bits), design.size), self.held)
            ),
            self.vector(f"{name}.alpha", []),
            self.vector(f"{name}.decay", [one - (one >> k) for k in bank.shifts]),
            self.vector("episode.eligibility", [])
            if name == "actor"
            else np.ones(count, self.real),
            np.zeros(count // bank.per, self.real),
            np.zeros((count, 2), self.real),
            bank.per,
            bank.lag_bits,
            design.spec.traces.kind == "replacing",
            exact.gain_from(n.decay.times(n.trace)),
            exact.gain_from(product(bank.eligibility, design.feature)),
            Rounder.of(bank.trace, state["saturations.trace"]),
            Rounder.of(bank.step, state["saturations.delta"]),
            Rounder.of(bank.increment, state[f"saturations.{part}_weight"]),
        )

    def critics(self, name: str) -> Critics:
        design, columns = self.design, self.columns(name)
        return Critics(
            columns,
            Reinforcer.of(design, getattr(design, name) or design.critic, self.state),
            self.vector(f"{name}.offset", []),
            design.value.source.gain_from(design.banks["critic"].sum),
            design.value.source.gain_from(design.numbers.value),
            Rounder.of(design.value, self.state["saturations.value"]),
            np.zeros((3, len(columns.w)), self.real),
        )

    def policy(self, choice: Numbers) -> Policy:
        design, n = self.design, self.design.numbers
        preference = overlap = Narrowing(n.preference, n.preference)
        gains = 0, 0
        if bank := design.banks.get("actor"):
            preference, overlap = design.preference, bank.overlap or overlap
            gains = (
                preference.source.gain_from(bank.sum),
                preference.source.gain_from(design.correction),
            )
        unit, explore = (
            Bernoulli.of(preference, n.probability, centred=design.centred),
            self.vector("explore", [0], np.int64),
        )
        return Policy(
            self.columns("actor"),
            Actor(unit, Decoder.of(design.decoding), choice, explore),
            self.vector("goal.index", [0], np.int64),
            design.driver,
            *gains,
            Rounder.of(overlap),
            np.zeros((design.units, 1), self.real),
            np.zeros(1, np.uint32),
        )


def _aligned_zeros(rows: int, size: int, dtype: Any) -> Numbers:
    """Starts on a cache line, so that no vector load straddles two."""
    spare = np.zeros(rows * size + 16, dtype)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + rows * size].reshape(rows, size)
