"""Checkpoints: all that the next step depends on, as safetensors. See `docs/checkpoints.md`."""

import json
import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy

from cognimat import kinds
from cognimat.errors import InputError, blame
from cognimat.files import write_atomically
from cognimat.spec.schema import Spec, assign, flatten
from cognimat.spec.state import State, state_sha256, within

log = logging.getLogger(__name__)

FORMAT = 1
#: Keys that have no part in what the cog computes.
_FREE = ("task.steps", "task.folder", "evolve.", "hardware.", "score.")
_SPACES = ("task.inputs.", "task.actions.", "task.members")


@dataclass(frozen=True)
class Checkpoint:
    spec: Spec  #: Resolved.
    state: State
    fixed: bool
    steps: int
    task: State = field(default_factory=dict)  #: Where the session stood.
    file: Path | None = None

    def save(self, path: Path) -> None:
        write_atomically(path, self.to_bytes())

    def to_bytes(self) -> bytes:
        arrays = {f"state/{name}": array for name, array in self.state.items()}
        arrays |= {f"task/{name}": array for name, array in self.task.items()}
        header = {
            "format": FORMAT,
            "spec": self.spec.given(),
            "written": sorted(self.spec.written),
            "fixed": self.fixed,
            "steps": self.steps,
        }
        text = json.dumps(header, default=str)
        arrays = {name: np.require(array, requirements="C") for name, array in arrays.items()}
        metadata = {"cognimat": text, "sha256": _checksum(text, arrays)}
        return safetensors.numpy.save(arrays, metadata)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with safetensors.safe_open(path, "numpy") as file:
                metadata = file.metadata() or {}
                if "cognimat" not in metadata:
                    raise InputError(
                        "is not a cognimat checkpoint; give one that `train` or `save` wrote",
                        file=path,
                    )
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            header = json.loads(metadata["cognimat"])
        except OSError as error:
            raise InputError(f"cannot be read ({error}); check the path", file=path) from None
        except (safetensors.SafetensorError, json.JSONDecodeError, RecursionError, TypeError):
            header = None
        if isinstance(header, dict) and header.get("format") != FORMAT:
            raise InputError(
                f"has format {header.get('format')}, and this release reads {FORMAT}; upgrade "
                "cognimat, or use an earlier copy if the file is damaged",
                file=path,
            )
        if header is None or metadata.get("sha256") != _checksum(metadata["cognimat"], arrays):
            raise InputError("is damaged or is no checkpoint; use an earlier copy", file=path)

        spec = kinds.parse(header["spec"], path).as_written(header["written"])
        state, task = within(arrays, "state/"), within(arrays, "task/")
        return cls(spec, state, header["fixed"], header["steps"], task, path)

    def was_made_by(self, spec: Spec) -> bool:
        """Whether `spec`, unresolved, says just what the stored one did. Then no task need run."""
        stored, written = self.spec.keys(), spec.keys()
        same = all(stored.get(key) == value for key, value in written.items())
        return (
            same
            and written.keys() == self.spec.written
            and spec.given().keys() <= self.spec.given().keys()
        )

    def reconcile(self, spec: Spec) -> Spec:
        """The stored spec, with those changes of the resolved `spec` that keep the state's meaning.

        Of the keys with defaults, only those that a user wrote, then or now, are compared. So no
        new default can disturb it.
        """
        then, now = flatten(self.spec.given()), flatten(json.loads(_json(spec.given())))
        kind = kinds.find_kind(self.spec.kind)
        keys, free = {*spec.written, *self.spec.written, *kind.pinned}, (*_FREE, *kind.free)
        keys |= spec.implied - self.spec.implied
        if "task.csv" not in then:  # a log may grow, but an environment must keep its spaces
            keys |= {key for key in then | now if key.startswith(_SPACES)}
        for one, other in ((spec, self.spec), (self.spec, spec)):
            parts = tuple(f"{part}." for part in one.given().keys() - other.given().keys())
            keys |= {key for key in then | now if key.startswith(parts)}
        if now.get("evolve.evaluations") and then.get("evolve.evaluations") == 0:
            # The spec asks for a search, and this is what one found.
            overruled = spec.written & set(kind.found)
            if differing := sorted(key for key in overruled if now[key] != then.get(key)):
                log.warning("The checkpoint has evolved its own %s.", ", ".join(differing))
            keys = {key for key in keys - set(kind.found) if not key.startswith("evolve.")}
        if not (spec.io and self.spec.io):  # [io] may come or go as a whole
            keys = {key for key in keys if not key.startswith("io.")}
        ordered = sorted(keys, key=lambda key: (key not in _FIRST, key))
        changes = {key: now.get(key) for key in ordered if now.get(key) != then.get(key)}
        seed = changes.pop("seed", None)
        reformatted = not self.fixed and any(key.startswith("numbers.") for key in changes)
        allowed = (*free, *kind.tunable, "io.", *["numbers."] * reformatted)
        for key, value in changes.items():
            if key.startswith("io.inputs") or not key.startswith(allowed):
                raise InputError(
                    f"is {_json(then.get(key))} in this checkpoint and {_json(value)} in "
                    f"{spec.file or 'the spec'}; use the spec that made it, or start afresh",
                    key=key,
                    file=self.file,
                )
        for key, value in changes.items():
            if not key.startswith(free):
                log.warning("%s changes from %s to %s.", key, then.get(key), value)
        if seed is not None:
            log.warning("The run goes on from the checkpoint's seed, %s.", self.spec.seed)
        kept = {k: v for k, v in changes.items() if k in now and not k.startswith("io.")}
        data = self.spec.changed(kept).given()
        for key in changes.keys() - now.keys():
            if key.startswith("population."):  # a list would stand over the key that replaces it
                data = assign(data, {key: None})
        data["io"] = spec.given().get("io")
        for section in ("hardware", "numbers")[: 1 + reformatted]:
            data[section] = spec.given()[section]
        data.get("task", {}).pop("folder", None)
        if "task.folder" in now:
            data["task"]["folder"] = now["task.folder"]
        if "options" in data.get("task", ()):  # as TOML gave them: JSON has no dates
            data["task"]["options"] = spec.given()["task"]["options"]
        return spec.parse(data, spec.file).as_written(spec.written)

    def state_for(self, spec: Spec, *, fixed: bool) -> State:
        """The state in the formats and the arithmetic of a spec that `reconcile` returned."""
        kind = kinds.find_kind(spec.kind)
        with blame(spec.file):
            old, new = kind.layout(self.spec).state, kind.layout(spec).state
        state = {}
        for array in new:
            stored = self.state.get(array.name)
            before = old.arrays.get(array.name)
            if before is None or stored is None or array.differs_from(before):
                state[array.name] = array.codes(array.initial, fixed=fixed)
            elif array.exact:
                state[array.name] = stored
            else:
                state[array.name] = array.codes(stored * (before.lsb / array.lsb), fixed=fixed)
        return state


#: A difference in these explains all the others, so it is the one to report.
_FIRST = ("kind", "task.gym", "task.plant", "task.pettingzoo", "task.csv")


def _json(value: Any) -> str:
    return "left out" if value is None else json.dumps(value, default=str)


def _checksum(header: str, arrays: State) -> str:
    return state_sha256({"": np.frombuffer(header.encode(), np.uint8), **arrays})
