"""Finished work, kept on disk so that a command that was interrupted goes on where it stopped."""

import hashlib
import json
import os
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from cognimat import files, golden
from cognimat.spec.schema import Spec


@cache
def code_version() -> str:
    """Differs wherever the same job could give another result."""
    folders = [Path(module.__file__ or "").parent for module in (files, golden)]
    sources = {file.resolve() for folder in folders for file in folder.rglob("*.py")}
    digests = sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in sources)
    libraries = [metadata.version(name) for name in ("cmaes", "gymnasium", "numpy")]
    return key_of(digests, libraries)


def key_of(*parts: Any) -> str:
    def plain(part: Any) -> Any:
        if isinstance(part, np.ndarray):
            return hashlib.sha256(part.tobytes()).hexdigest()
        return (part.given(), _inputs_of(part)) if isinstance(part, Spec) else str(part)

    return hashlib.sha256(json.dumps(parts, default=plain).encode()).hexdigest()[:32]


def _inputs_of(spec: Spec) -> list[Any]:
    """When the files that a task may read last changed: its log, and the modules beside it."""
    task = getattr(spec, "task", None)
    if not (task and task.reads_files):
        return []
    folder = task.folder_for(spec.file)
    paths = [folder / task.csv] if task.csv else sorted(folder.glob("*.py"))
    return [(p.name, p.stat().st_size, p.stat().st_mtime_ns) for p in paths if p.exists()]


class Journal:
    """A line of JSON for each result. A line that a crash has torn is ignored."""

    def __init__(self, folder: Path, work: Any) -> None:
        self._path = folder / f"unfinished-{key_of(code_version(), work)[:12]}.jsonl"
        self.results: dict[str, Any] = {}
        folder.mkdir(parents=True, exist_ok=True)
        self._file = self._path.open("a+b", buffering=0)
        for line in self._path.read_bytes().splitlines():
            with suppress(ValueError, TypeError):
                self.results.update([json.loads(line)])

    def add(self, key: str, result: Any) -> None:
        self._file.write(b"\n" + json.dumps([key, result]).encode())

    def close(self, *, finished: bool) -> None:
        empty = not os.fstat(self._file.fileno()).st_size
        self._file.close()
        if finished or empty:
            self._path.unlink(missing_ok=True)
