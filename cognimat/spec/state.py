"""The state table: the name, shape, format and bus address of everything that a cog keeps."""

import hashlib
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cognimat.errors import InputError
from cognimat.spec.formats import WORD, Format
from cognimat.spec.ports import Field, Port

T = TypeVar("T")

#: Codes by name, in logical order. The float model keeps the same scale but does not round.
State = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Array(Field):
    """One array of state. Each element has a bus address, and each axis its own address bits."""

    initial: ArrayLike = 0  #: In codes, not yet rounded.
    setting: bool = False  #: Follows from the spec; a step never changes it.
    counts: bool = False  #: Counts events, such as saturations.
    kept: bool = False  #: A reset leaves it as it is, since only loading can fill a memory.
    base: int = 0

    @property
    def axis_bits(self) -> tuple[int, ...]:
        return tuple((length - 1).bit_length() for length in self.shape)

    @property
    def address_bits(self) -> int:
        return sum(self.axis_bits)

    def addresses(self) -> NDArray[np.int64]:
        """The address of every element, in logical order."""
        offsets = np.zeros(1, np.int64)
        for length, bits in zip(self.shape, self.axis_bits, strict=True):
            offsets = np.add.outer(offsets << bits, np.arange(length)).ravel()
        return self.base + offsets

    def codes(self, values: ArrayLike, *, fixed: bool = True) -> NDArray[Any]:
        """A fresh array of `values` as one arithmetic holds them: quantised, or left as floats."""
        if self.format == WORD:
            held: NDArray[Any] = np.asarray(values, np.uint64)
        elif fixed or self.exact:
            held = self.format.quantise(np.asarray(values) * self.format.step)
        else:
            held = np.asarray(values, np.float64)
        return np.broadcast_to(held, self.shape).copy()

    def initial_bits(self) -> NDArray[np.uint64]:
        """The initial codes as a memory holds them: unsigned, and as wide as the format."""
        return self.codes(self.initial).astype(np.uint64) & np.uint64((1 << self.format.width) - 1)

    def reals(self, codes: NDArray[Any]) -> NDArray[Any]:
        """What `codes` stand for, in the task's own units."""
        return codes if self.exact else self.meaning(codes)

    def from_reals(self, values: ArrayLike, *, fixed: bool) -> NDArray[Any]:
        """The reverse of `reals`, for a user's values."""
        given = np.asarray(values)
        if given.shape not in ((), self.shape) or given.dtype.kind not in "biuf":
            raise InputError(f"expected numbers in the shape {self.shape}", key=self.name)
        codes = given if self.exact else (given - np.asarray(self.origin)) / self.lsb
        low, high = self.format.min_code, self.format.max_code
        if (fixed or self.exact) and not np.all((codes > low - 1) & (codes < high + 1)):
            raise InputError(f"a value is outside the range of {self.format}", key=self.name)
        return self.codes(codes, fixed=fixed)

    def differs_from(self, other: "Array") -> bool:
        """Whether this is a setting that another spec gives another value or format."""
        same = self.format == other.format and np.array_equal(self.initial, other.initial)
        return self.setting and not same


def counter(name: str) -> Array:
    return Array(name, WORD, exact=True, counts=True)


def setting(name: str, form: Format, value: ArrayLike, **scaling: Any) -> Array:
    """A bus register that starts at the real `value`."""
    array = Array(name, form, np.shape(value), setting=True, **scaling)
    return replace(array, initial=(np.asarray(value) - np.asarray(array.origin)) / array.lsb)


def generator(name: str, seed: int, streams: int = 1, path: str = "") -> Array:
    """The state of `streams` xoroshiro128+ generators, hashed from the seed and their path."""
    digest = hashlib.shake_128(f"{seed}/{path}{name}".encode()).digest(16 * streams)
    words = np.frombuffer(digest, "<u8").reshape(streams, 2) | np.uint64(1)  # never all zero
    return Array(name, WORD, (streams, 2), exact=True, initial=words)


class StateTable:
    """Arrays by name. Each is aligned to its padded size, so that decoding needs no adder."""

    def __init__(self, *arrays: Array, frozen: bool = False) -> None:
        """If `frozen`, no bus reaches the arrays, and `learn` is off for good."""
        self.frozen = frozen
        arrays = tuple(array for array in arrays if array.size and array.format.width)
        bases, end = {}, 0
        for array in sorted(arrays, key=lambda array: -array.address_bits):
            bases[array.name] = end
            end += 1 << array.address_bits
        self.arrays = {array.name: replace(array, base=bases[array.name]) for array in arrays}
        self.address_bits = max(1, (end - 1).bit_length())

    def __iter__(self) -> Iterator[Array]:
        return iter(self.arrays.values())

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def under(self, prefix: str) -> list[Array]:
        """The arrays, named for the table of a cog that this one is nested in."""
        return [array.under(prefix) for array in self]

    def within(self, prefix: str) -> "StateTable":
        """The reverse: a nested cog's arrays by their own names, at this table's addresses."""
        view = copy(self)
        view.arrays = {
            name: replace(a, name=name) for name, a in within(self.arrays, prefix).items()
        }
        return view

    def followed_by(self, other: "StateTable") -> "StateTable":
        """These arrays stay where they are, and the top bit of an address picks the `other`'s."""
        both, half = copy(self), max(self.address_bits, other.address_bits)
        upper = {array.name: replace(array, base=array.base | 1 << half) for array in other}
        both.arrays, both.address_bits = self.arrays | upper, half + 1
        return both

    def initial(self, *, fixed: bool = True) -> State:
        return {array.name: array.codes(array.initial, fixed=fixed) for array in self}

    def blank(self) -> "StateTable":
        """The same structure with no initial values: one simulator for any seed and setting."""
        return StateTable(*(replace(array, initial=0) for array in self))

    def starting_from(self, state: State) -> "StateTable":
        """The same structure, which powers up in `state`.

        A reset cannot refill a memory, and half of a state is none, so it keeps every array.
        """
        return StateTable(*(replace(a, initial=state[a.name], kept=True) for a in self))

    def freeze(self, *, explore: bool = False) -> "StateTable":
        """The same with the switches set for good, in every nested cog too."""
        switches = {"learn": 0, "explore": int(explore)}
        arrays = (
            replace(a, initial=switches.get(a.name.rpartition(".")[2], a.initial)) for a in self
        )
        return StateTable(*arrays, frozen=True)

    @property
    def all_kept(self) -> bool:
        return bool(self.arrays) and all(array.kept for array in self)


@dataclass(frozen=True)
class Layout:
    """All that a harness, a link or a checkpoint knows about a cog."""

    sample: Port
    result: Port
    state: StateTable
    wiring: str = ""  #: Whatever else is fixed at build time and changes what the cog computes.
    record: Port | None = None  #: What a cog with pins tells of each sample, unasked.

    def fingerprint(self) -> int:
        """32 bits that tell whether two cogs compute the same from the same state."""
        parts = (*self.sample, *self.result, *self.state)
        text = repr([(part.name, str(part.format), part.shape) for part in parts]) + self.wiring
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4], "little")


def within(named: Mapping[str, T], prefix: str) -> dict[str, T]:
    return {n.removeprefix(prefix): item for n, item in named.items() if n.startswith(prefix)}


def state_sha256(state: State) -> str:
    """A hash of the named arrays, in logical order and free of addresses and padding."""
    digest = hashlib.sha256()
    for name, array in sorted(state.items()):
        digest.update(f"{name}{array.shape}{array.dtype.name}".encode())
        digest.update(array.astype(array.dtype.newbyteorder("<")).tobytes())
    return digest.hexdigest()
