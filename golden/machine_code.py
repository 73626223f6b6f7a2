"""Compiled functions as object files: a cache that cannot go stale, and loading from it."""

import ctypes
import gc
import hashlib
import json
import struct
import sys
import threading
import uuid
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, NamedTuple

from llvmlite import binding as llvm

from cognimat import files
from cognimat.golden.declarations import DECLARED
from cognimat.golden.marshalling import Marshalled
from cognimat.golden.sources import module_digest, source_digest

_ENTRY = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_char_p, ctypes.c_char_p)
_lock = threading.RLock()


class Compiled(NamedTuple):
    symbol: str
    results: str  #: The formats of the words that it leaves, for `struct`.
    returns_tuple: bool
    needs: list[str]  #: The symbols that it takes from the process.
    portable: bool  #: Whether another process can run it.
    code: bytes

    def stored(self) -> bytes:
        body = json.dumps(self[:-1]).encode() + b"\n" + self.code
        return hashlib.sha256(body).digest() + body

    @classmethod
    def read(cls, path: Path) -> "Compiled | None":
        """None if the file is missing or damaged."""
        with suppress(OSError):
            data = path.read_bytes()
            if data[:32] == hashlib.sha256(data[32:]).digest():
                head, _, code = data[32:].partition(b"\n")
                return cls._make((*json.loads(head), code))
        return None


class Entry:
    """``int32 f(words in, words out)``, which returns 0 unless it raised an exception."""

    def __init__(self, name: str, compiled: Compiled) -> None:
        self._name, self._function = name, _ENTRY(_load(compiled))
        self._results, self._whole = struct.Struct(compiled.results), compiled.returns_tuple

    def caller(self, arguments: Sequence[Marshalled]) -> Callable[[], Any]:
        words, out = b"".join([a.words for a in arguments]), (ctypes.c_char * self._results.size)()
        function, unpack, whole = self._function, self._results.unpack, self._whole

        def enter(_kept: object = arguments) -> Any:
            if function(words, out):
                raise RuntimeError(f"the compiled code of {self._name} raised an exception")
            results = unpack(out)
            return results if whole else results[0] if results else None

        return enter


_entries: dict[Hashable, Entry] = {}


def of_entry(
    function: Any, arguments: Sequence[Any], types: Sequence[Hashable], vectorised: bool
) -> Entry:
    key = function, vectorised, *types
    with _lock:
        if key not in _entries:
            compiled = _fetch(key, lambda c, name: c.entry(name, function, arguments, vectorised))
            _entries[key] = Entry(function.__qualname__, compiled)
        return _entries[key]


def of_c_function(function: Any) -> int:
    with _lock:
        return _load(_fetch((function, "C"), lambda c, name: c.c_function(name, function)))


def _fetch(key: tuple[Any, ...], make: Callable[[Any, str], Compiled]) -> Compiled:
    """From the cache if it is there. Without a cache that can be written, it only takes longer."""
    name = _name_on_disk(key)
    path = files.cache_folder() / "numba" / _setting() / f"{key[0].__name__.strip('<>')}-{name}"
    if name and (compiled := Compiled.read(path)):
        return compiled
    with _collector_paused():
        compiled = make(import_module("cognimat.golden.compiler"), f"cognimat_{uuid.uuid4().hex}")
    if name and compiled.portable:
        with suppress(OSError):
            files.write_atomically(path, compiled.stored())
    return compiled


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A compile makes a million objects that all live to its end."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@cache
def _setting() -> str:
    """A digest of what all compiled code depends on."""
    versions = [sys.version, *map(metadata.version, ("numba", "llvmlite", "numpy"))]
    digest, root = hashlib.sha256(repr((versions, _processor())).encode()), Path(files.__file__)
    for folder in (Path(__file__).parent, root.with_name("tasks"), root.with_name("spec")):
        digest.update(source_digest(folder))
    return digest.hexdigest()[:16]


def _name_on_disk(key: tuple[Any, ...]) -> str | None:
    """None for code that its source files do not determine: a closure's, or a notebook's."""
    parts = list(_flattened(key))
    named = [part for part in parts if callable(part) and part is not tuple]
    if any(getattr(part, "__closure__", None) or "<locals>" in part.__qualname__ for part in named):
        return None
    homes = {_home(part.__module__) for part in named}
    if any(home.partition(".")[0] != "cognimat" for home in homes):  # it may call on a third
        homes |= {_home(declared.name.__module__) for declared in DECLARED}
    digest = hashlib.sha256(repr([_spelt(part) for part in parts]).encode())
    for home in sorted(homes - {"cognimat"}):
        if not (source := module_digest(home)):
            return None
        digest.update(source)
    return digest.hexdigest()[:32]


def _home(module: str | None) -> str:
    """What to hash for code in this module: "cognimat" stands for what `_setting` covers."""
    package, _, within = (module or "").partition(".")
    covered = within.partition(".")[0] in ("golden", "tasks", "spec")
    return f"{package}.{within}" if package == "cognimat" and not covered else package


def _flattened(key: Any) -> Iterator[Any]:
    if isinstance(key, tuple):
        yield len(key)
        for part in key:
            yield from _flattened(part)
    else:
        yield key


def _spelt(part: Any) -> Any:
    if not callable(part):
        return part
    place = list(part.__code__.co_positions()) if hasattr(part, "__code__") else None  # of a lambda
    return part.__module__, part.__qualname__, place


def _processor() -> tuple[str, str, str]:
    features = ""
    with suppress(RuntimeError):  # LLVM cannot tell them on every system
        features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, cpu, features = _processor()
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, opt=3, jit=True)


@cache
def _engine() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())


def _load(compiled: Compiled) -> int:
    engine = _engine()
    if not all(map(llvm.address_of_symbol, compiled.needs)):
        import_module("cognimat.golden.compiler").provide_helpers()
    engine.add_object_file(llvm.ObjectFileRef.from_data(compiled.code))
    engine.finalize_object()
    return int(engine.get_function_address(compiled.symbol))
