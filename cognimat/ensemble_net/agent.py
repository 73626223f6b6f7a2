"""An ensemble net as a memory: show it patterns, and recall them from cues."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cognimat.agent import Agent
from cognimat.ensemble_net.measures import Measures
from cognimat.ensemble_net.patterns import INHIBITED_INPUT, Patterns
from cognimat.ensemble_net.tasks import present
from cognimat.errors import CheckFailed, InputError
from cognimat.golden.cog import Backend
from cognimat.spec.ensemble_net.design import NONE, EnsembleDesign
from cognimat.spec.ensemble_net.schema import EnsembleNetSpec

_UNABLE = "the net is frozen, or full with mechanisms.evict off, or its [constants] are unsuited"
_STALE = "its ensemble has an output or an emotion that is 0 here; give -1 to turn that off"


class Recollection(NamedTuple):
    """What the links gave each field: 1, 0, or −1 to inhibit. For many cues, a row for each."""

    input: NDArray[np.int8]
    output: NDArray[np.int8]
    emotion: NDArray[np.int8]
    ensemble: Any  #: The number of the determinant, or −1 if nothing was recalled.


class Memory(Agent):
    """Each field is a vector of 0 and 1, or a matrix with one in each row. −1 inhibits."""

    spec: EnsembleNetSpec

    def __init__(self, spec: EnsembleNetSpec, cog: Backend) -> None:
        super().__init__(spec, cog)
        net = spec.net
        self._sizes = {"input": net.inputs, "output": net.outputs, "emotion": net.emotions}
        self._ends = np.cumsum(list(self._sizes.values())).tolist()

    def show(self, input: ArrayLike, *, emotion: ArrayLike | None = None) -> Any:
        """Learn a pattern. Returns the number of its ensemble, or raises if it formed none."""
        return self._teach(input=input, emotion=emotion)

    def pair(self, input: ArrayLike, output: ArrayLike, *, emotion: ArrayLike | None = None) -> Any:
        """The same for an input together with its output."""
        return self._teach(input=input, output=output, emotion=emotion)

    def recall(
        self,
        input: ArrayLike | None = None,
        *,
        output: ArrayLike | None = None,
        emotion: ArrayLike | None = None,
    ) -> Recollection:
        """The ensemble that shares the most bits with the cue. It makes and fades no link."""
        rows, many = self._rows(input=input, output=output, emotion=emotion)
        return self._recollection(self._present(rows, teach=False), many)

    def step(
        self,
        input: ArrayLike | None = None,
        *,
        output: ArrayLike | None = None,
        emotion: ArrayLike | None = None,
        first: bool = False,
        teach: bool = False,
    ) -> dict[str, Any]:
        """One tick, with the fields of a sample and of a result."""
        rows, many = self._rows(input=input, output=output, emotion=emotion)
        if many:
            raise InputError("takes one sample; give `run` the rows", key="step")
        sample, result = self.cog.wiring.sample.reals, self.cog.wiring.result.reals
        sample[:-2], sample[-2], sample[-1] = rows[0], bool(first), bool(teach)
        self.cog.answer()
        self.steps += 1
        names = (name for name, size in self._sizes.items() if size)
        fields = np.split(result[:-3].astype(np.int8), self._ends[:-1])
        active, excitation, inference = result[-3:].tolist()
        return dict(zip(names, filter(len, fields), strict=True)) | {
            "active": int(active),
            "excitation": excitation,
            "inference": bool(inference),
        }

    def measures(self) -> Measures:
        """The net as a graph, as it is now."""
        return Measures(EnsembleDesign(self.spec), self.cog.read())

    def _teach(self, **fields: ArrayLike | None) -> Any:
        (rows, many), net = self._rows(**fields), self.spec.net
        for row in np.flatnonzero((rows[:, : net.inputs] < 0).any(axis=1))[:1]:
            raise InputError(INHIBITED_INPUT, key=f"pattern {row}" if many else "pattern")
        for counts, wrong, remedy in (
            (used := (rows != 0).sum(axis=1), used > net.volume, "raise net.volume"),
            (lit := (rows > 0).sum(axis=1), lit < net.cue_bits, "lower net.cue_bits"),
        ):
            for row in np.flatnonzero(wrong)[:1]:
                raise InputError(
                    f"has {counts[row]} bits set, and this net takes {net.cue_bits} to "
                    f"{net.volume}" + f"; {remedy}" * bool(counts[row]),
                    key=f"pattern {row}" if many else "pattern",
                )
        given = np.repeat([fields.get(f) is not None for f in self._sizes], [*self._sizes.values()])
        results = self._present(self._completed(rows, given), teach=True)
        self._check(rows, given, results[:, : rows.shape[1]])
        return self._recollection(results, many).ensemble

    def _completed(self, rows: Patterns, given: NDArray[np.bool_]) -> Patterns:
        """Known patterns, with what the net holds for the fields that were not given.

        A full net learns its oldest pattern afresh if that is shown, from the showing alone.
        """
        if given.all():
            return rows
        state = self.cog.read()
        if not state["learn"] or len(rows) <= (~state["link.weight"].any(axis=1)).sum():
            return rows
        self.freeze()
        try:
            held = self._present(rows, teach=False)[:, : rows.shape[1]].astype(np.int8)
        finally:
            self.unfreeze()
        return np.where((held == rows)[:, given].all(axis=1, keepdims=True), held, rows)

    def _check(self, rows: Patterns, given: NDArray[np.bool_], recalled: NDArray[Any]) -> None:
        """Raises unless each showing ended in a memory of its row."""
        inputs, extra = self._ends[0], (recalled > 0) & (rows == 0) & given
        lost = ((recalled != rows) & (rows != 0)).any(axis=1)
        # Other inputs may come of a low vigilance, but in a frozen net they are another pattern's.
        if extra[:, :inputs].any() and not self.cog.read()["learn"]:
            lost |= extra[:, :inputs].any(axis=1)
        for wrong, cause in ((lost, _UNABLE), (extra[:, inputs:].any(axis=1), _STALE)):
            if wrong.any():
                raise CheckFailed(
                    f"{wrong.sum()} of {len(rows)} patterns were not learnt, the first being "
                    f"number {wrong.argmax()}; {cause}"
                )

    def _present(self, rows: Patterns, *, teach: bool) -> NDArray[Any]:
        ticks = self.spec.constants.ticks
        results = present(self.cog, rows, ticks, teach=teach)
        self.steps += ticks * len(rows)
        return results

    def _recollection(self, results: NDArray[Any], many: bool) -> Recollection:
        atoms = results[:, : self._ends[-1]].astype(np.int8)
        ensemble = np.where(atoms.any(axis=1), results[:, self._ends[-1]], NONE).astype(int)
        inputs, outputs, emotions = np.split(atoms if many else atoms[0], self._ends[:-1], axis=-1)
        return Recollection(inputs, outputs, emotions, ensemble if many else ensemble.item())

    def _rows(self, **fields: ArrayLike | None) -> tuple[Patterns, bool]:
        """The fields side by side, and whether any of them was a matrix."""
        given = {
            name: _bits(name, value, self._sizes[name])
            for name, value in fields.items()
            if value is not None
        }
        counts = {len(bits) for bits in given.values() if bits.ndim == 2}
        if len(counts) > 1:
            raise InputError("must have the same number of rows", key=", ".join(given))
        rows = np.zeros((max(counts, default=1), self._ends[-1]), np.int8)
        for (name, size), end in zip(self._sizes.items(), self._ends, strict=True):
            rows[:, end - size : end] = given.get(name, 0)
        return rows, bool(counts)


def _bits(name: str, value: ArrayLike, size: int) -> NDArray[Any]:
    if not size:
        raise InputError(f"this net has no such field; set net.{name}s", key=name)
    try:
        bits = np.asarray(value)
    except ValueError:
        raise InputError(f"expected rows of {size} bits, got uneven ones", key=name) from None
    if bits.ndim not in (1, 2) or bits.shape[-1] != size:
        raise InputError(f"expected {size} bits or rows of them, got shape {bits.shape}", key=name)
    if bits.dtype.kind not in "biuf" or not ((bits == 0) | (np.abs(bits) == 1)).all():
        raise InputError("must hold only 1, 0, and -1 to inhibit", key=name)
    return bits
