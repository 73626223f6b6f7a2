"""The teachers that can be asked about any situation: a function, an optimiser, or another cog."""

import json
import site
import sys
import sysconfig
import traceback
from collections.abc import Callable, Mapping
from importlib import import_module, invalidate_caches, metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import numpy as np

from cognimat.checkpoint import Checkpoint
from cognimat.errors import InputError
from cognimat.golden.jit import Numbers
from cognimat.kinds import find_kind
from cognimat.situational.tables import words_of
from cognimat.spec.situational.design import RulesDesign, codes_of
from cognimat.spec.situational.schema import Columns, SituationalSpec
from cognimat.tasks.predictive import find_process, optimiser

Function = Callable[[Numbers], Any]


class Teacher:
    """It checks every answer of `function`, or else of the teacher that the spec names."""

    def __init__(self, spec: SituationalSpec, function: Function | None = None) -> None:
        self._task, self._field = spec.task, RulesDesign(spec).decision
        self._key = "teacher" if function else f"task.{spec.task.source}"
        self._function = function or _FINDERS[spec.task.source or ""](spec)

    def ask(self, situation: Numbers) -> Numbers:
        """The decision, in real values. It is NaN if the teacher has none, and so returns None."""
        try:
            answer = self._function(situation.copy())
            if answer is None:
                return np.full(self._field.size, np.nan)
        except (Exception, SystemExit) as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{Path(frame.filename).name}, line {frame.lineno}"
            raise self._failure(situation, f"raised {error!r:.200} ({where})") from error
        try:
            return checked(answer, self._task.decisions, self._field, "")
        except InputError as error:
            raise self._failure(situation, f"returned {answer!r:.60}", error.args[0]) from None

    def _failure(self, situation: Numbers, what: str, remedy: str = "mend it") -> InputError:
        pairs = zip(self._task.inputs.columns, situation, strict=True)
        where = ", ".join(f"{name} = {value:g}" for name, value in pairs)
        return InputError(
            f"at {where}, the teacher {what}: {remedy}. With no decision, return None",
            key=self._key,
        )


def checked(given: Any, columns: Columns, field: Any, key: str) -> Numbers:
    """A situation or a decision that a rule can hold."""
    values = numbers_of(given, columns, key)
    if (values[columns.discrete] % 1).any():
        raise InputError("give whole numbers for ordinal and Boolean columns", key=key)
    codes_of(field, values, key)
    return values


def numbers_of(given: Any, columns: Columns, key: str) -> Numbers:
    """One finite number for each column. A word of an ordinal column stands for its place."""
    try:
        if isinstance(given, Mapping):
            given = [given[name] for name in columns.columns]
        if any(kind not in ("real", "ordinal") for kind in columns.types):
            cells = zip(np.ravel(np.array(given, object)), columns.types, strict=True)
            given = [
                words_of(k)[c.strip().casefold()] if isinstance(c, str) else c for c, k in cells
            ]
        values = np.array(given, float).reshape(len(columns.columns))
        if np.isfinite(values).all():
            return values
    except (TypeError, ValueError, KeyError):
        pass
    raise InputError(f"give a finite value for each of: {', '.join(columns.columns)}", key=key)


def _imported(spec: SituationalSpec) -> Function:
    """Its module is sought beside the spec first."""
    name, _, member = (spec.task.teacher or "").partition(":")
    remedy = 'give "module:function", with a module of your own beside the spec'
    sys.path.insert(0, folder := str(spec.task.folder_for(spec.file).resolve()))
    try:
        module = _own_module(name, folder)
    except (Exception, SystemExit) as error:
        message = f"{name} cannot be imported ({error!r:.200}); {remedy}"
        raise InputError(message, key="task.teacher") from error
    finally:
        sys.path.remove(folder)
    if module is None:
        raise InputError(
            f"{name} is a library, or has the name of one; {remedy}", key="task.teacher"
        )
    function: Function | None = getattr(module, member, None)
    if not callable(function):
        raise InputError(f"{name} has no function '{member}'; {remedy}", key="task.teacher")
    return function


def _own_module(name: str, folder: str) -> ModuleType | None:
    """None for a library. To import one is to run it, so each package on the way is checked."""
    invalidate_caches()
    for package in accumulate(name.split("."), "{}.{}".format):
        if (found := find_spec(package)) and _is_library(found, Path(folder)):
            return None
        beside = None if "." in package else PathFinder.find_spec(package, [folder])
        if found and beside and beside.origin and beside.origin != found.origin:
            # Python still holds another folder's module of this name.
            for stale in [key for key in sys.modules if key.partition(".")[0] == package]:
                del sys.modules[stale]
    return import_module(name)


def _is_library(module: ModuleSpec, folder: Path) -> bool:
    """A project that is installed from where it lies is one too, unless `folder` is part of it."""
    if not module.has_location:  # built in, or else a plain folder, which runs nothing
        return module.origin is not None
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    file, ours = Path(module.origin or "").resolve(), Path(__file__).parents[1]
    if any(file.is_relative_to(Path(each).resolve()) for each in (*libraries, str(ours))):
        return True
    projects = [
        root for root in map(_root_of, metadata.distributions()) if file.is_relative_to(root)
    ]
    return bool(projects) and not any(map(folder.is_relative_to, projects))


def _root_of(project: metadata.Distribution) -> Path:
    origin = json.loads(project.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        return Path(url2pathname(urlsplit(origin["url"]).path)).resolve()
    return Path(str(project.locate_file(""))).resolve()


def _optimising(spec: SituationalSpec) -> Function:
    process = find_process(spec.task.plant or "")
    return optimiser(process, spec.task.horizon or process.horizon)


def saved_teacher(spec: SituationalSpec) -> Checkpoint:
    return Checkpoint.load(spec.task.folder_for(spec.file) / (spec.task.checkpoint or ""))


def _restored(spec: SituationalSpec) -> Function:
    """A cog that has episodes meets each situation as the start of one."""
    saved = saved_teacher(spec)
    kind = find_kind(saved.spec.kind)
    model = kind.model(saved.spec, fixed=saved.fixed)
    model.write(saved.state)
    agent: Any = kind.agent(saved.spec, model)
    agent.freeze()
    ask = getattr(agent, "reset", None) or agent.step

    def decide(situation: Numbers) -> Any:
        answer = ask(situation)
        return None if np.any(getattr(answer, "miss", 0)) else getattr(answer, "decision", answer)

    return decide


_FINDERS = {"teacher": _imported, "plant": _optimising, "checkpoint": _restored}
