"""The one interface of every cog on every back end: a sample in, a result out, and named state."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from cognimat.errors import InputError
from cognimat.golden import ports
from cognimat.golden.jit import Numbers, bound, entry, generic, inline, ready
from cognimat.golden.ports import Converter
from cognimat.golden.specialise import Constants, assume
from cognimat.spec.state import Layout, State

#: What `react` returns in place of the column of a bad value.
DONE, FAILED = -1, -2


@generic
def step(kernel: Any, sample: Numbers, result: Numbers) -> Any:
    """Take one sample of codes, and tell whether that worked.

    A *kernel* is a named tuple of arrays and numbers. Its class's `step` is what runs here.
    """
    return kernel.instance_class.step


class Wiring(NamedTuple):
    """A kernel with the converters of its two ports."""

    kernel: Any
    sample: Converter
    result: Converter
    constants: Constants | None = None  #: To `assume` of the other three.


@inline
def react(cog: Wiring) -> int:
    """Step on ``cog.sample.reals``, and leave the answer in ``cog.result.reals``."""
    bad_column = ports.encode(cog.sample)
    if bad_column >= 0:
        return bad_column
    if not step(cog.kernel, cog.sample.codes, cog.result.codes):
        return FAILED
    ports.decode(cog.result)
    return DONE


@entry
def _react(cog: Wiring) -> int:
    return react(cog)


@entry
def _run(cog: Wiring, samples: Numbers, results: Numbers) -> None:
    kernel = assume(cog, cog.constants).kernel
    for i in range(len(samples)):
        step(kernel, samples[i], results[i])


class Backend(ABC):
    vectorised = False  #: Whether the kernel has long loops.

    def __init__(self, layout: Layout, kernel: Any, *, fixed: bool) -> None:
        self.layout = layout
        self.fixed = fixed
        self.description = f"the {'fixed' if fixed else 'float'} model"
        self.wiring = Wiring(
            kernel,
            Converter.of(layout.sample, fixed=fixed),
            Converter.of(layout.result, fixed=fixed),
        )

    @abstractmethod
    def read(self) -> State:
        """A copy of the whole state."""

    @abstractmethod
    def write(self, state: State) -> None:
        """Replace the arrays that `state` names."""

    def switch(self, **switches: bool) -> None:
        """Set `learn` or `explore`, in the cog and in every cog that is nested in it."""
        names = {array.name: array.name.rpartition(".")[2] for array in self.layout.state}
        self.write({n: np.array(int(switches[end])) for n, end in names.items() if end in switches})

    def rescale(self, layout: Layout) -> None:
        """Take on a layout that differs in its initial values and in what its codes stand for."""
        self.layout = layout
        for converter, port in zip(self.wiring[1:3], (layout.sample, layout.result), strict=True):
            converter.columns[:] = Converter.of(port, fixed=self.fixed).columns

    def run(self, samples: Numbers) -> Numbers:
        """One row of result codes for each row of sample codes."""
        dtype = self.wiring.result.codes.dtype
        results = np.empty((len(samples), len(self.layout.result.columns)), dtype)
        self._run(np.require(samples, dtype, ["C", "W"]), results)
        return results

    @cached_property
    def _run(self) -> Callable[[Numbers, Numbers], None]:
        rows = self.wiring.sample.codes[None]
        return partial(
            bound(_run, self.wiring, rows, rows, vectorised=self.vectorised), self.wiring
        )

    def specialise(self) -> None:
        """Compile this cog's sizes and formats in. It takes seconds, and pays in a long run."""
        self.wiring = self.wiring._replace(constants=Constants(self.wiring))

    def run_reals(self, samples: Numbers) -> Numbers:
        """The same with real values. A bad one is refused before any step is taken."""
        return self.decode(self.run(self.encode(samples)))

    def encode(self, samples: Numbers) -> Numbers:
        for row, column in np.argwhere(~np.isfinite(samples))[:1]:
            raise self._not_finite(column, samples[row, column], f" in sample {row}")
        for column, (field, _) in enumerate(self.layout.sample.columns):
            if field.exact and not field.format.signed:
                given = samples[:, column]
                for row in np.flatnonzero(given != given.round().clip(0, field.format.max_code))[
                    :1
                ]:
                    raise InputError(
                        f"is {given[row]:g} in sample {row}; use 0 to {field.format.max_code}",
                        key=field.name,
                    )
        codes = np.empty(samples.shape, self.wiring.sample.codes.dtype)
        ports.encode_rows(self.wiring.sample, samples, codes)
        return codes

    def decode(self, results: Numbers) -> Numbers:
        reals = np.empty(results.shape)
        ports.decode_rows(self.wiring.result, results, reals)
        return reals

    @cached_property
    def react(self) -> Callable[[], int]:
        """`react` for Python callers. Hand any status but `DONE` to `fail`."""
        return ready(_react, self.wiring, vectorised=self.vectorised)

    def answer(self) -> None:
        """`react`, and raise whatever went wrong."""
        if (status := self.react()) != DONE:
            raise self.fail(status)

    def fail(self, status: int) -> BaseException:
        """The error behind a status of `react`."""
        return self._not_finite(status, self.wiring.sample.reals[status])

    def _not_finite(self, column: int, value: float, where: str = "") -> InputError:
        key = self.layout.sample.label(column)
        return InputError(f"is {value}{where}; the task must give finite numbers", key=key)

    def close(self) -> None:  # noqa: B027 - a model holds nothing that needs closing
        """Release the simulator or the device."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Model(Backend):
    """A golden model whose kernel works on the arrays of `_state` themselves."""

    _state: State

    def read(self) -> State:
        return {name: array.copy() for name, array in self._state.items()}

    def write(self, state: State) -> None:
        for name, array in state.items():
            self._state[name][...] = array
