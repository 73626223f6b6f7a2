"""Finished work, kept on disk so that a command that was interrupted goes on where it stopped."""

import hashlib
import json
import os
import re
import zlib
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from cognimat import files, golden
from cognimat.golden.sources import outside_digest
from cognimat.kinds import find_kind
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
        if isinstance(part, Spec):
            kind = type(find_kind(part.kind))
            return part.given(), _inputs_of(part), outside_digest(kind.__mro__)
        return str(part)

    return hashlib.sha256(json.dumps(parts, default=plain).encode()).hexdigest()[:32]


def _inputs_of(spec: Spec) -> list[Any]:
    """When each file that the spec names last changed, and each module that it may import."""
    task: Any = getattr(spec, "task", None)
    if not hasattr(task, "folder_for"):
        return []
    folder, words = task.folder_for(spec.file), set(_words_in(spec.given()))
    paths = {folder / word for word in words}
    if task.reads_files and not task.csv:
        packages = {re.split("[.:/]", word)[0] for word in _words_in(task.model_dump())}
        paths.update(folder.glob("*.py"))
        for package in filter(str.isidentifier, packages):
            paths.update((folder / package).rglob("*.py"))
    found = sorted(filter(os.path.isfile, paths))
    return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in found]


def _words_in(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for part in data.values() if isinstance(data, dict) else data:
            yield from () if isinstance(part, int | float) else _words_in(part)


def _sealed(entry: bytes) -> bytes:
    return b'["%08x", %s]' % (zlib.crc32(entry), entry)


_SEAL_BYTES = len(_sealed(b"")) - 1


class Journal:
    """A line of JSON for each result, with its checksum. A torn or damaged line is ignored."""

    def __init__(self, folder: Path, work: Any) -> None:
        self._path = folder / f"unfinished-{key_of(code_version(), work)[:12]}.jsonl"
        self.results: dict[str, Any] = {}
        folder.mkdir(parents=True, exist_ok=True)
        self._file = self._path.open("a+b", buffering=0)
        for line in self._path.read_bytes().splitlines():
            if line == _sealed(entry := line[_SEAL_BYTES:-1]):
                self.results.update([json.loads(entry)])

    def add(self, key: str, result: Any) -> None:
        self._file.write(b"\n" + _sealed(json.dumps([key, result]).encode()))

    def close(self, *, finished: bool) -> None:
        empty = not os.fstat(self._file.fileno()).st_size
        self._file.close()
        if finished or empty:
            self._path.unlink(missing_ok=True)
