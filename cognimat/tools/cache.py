"""Build products, kept under a hash of their inputs and of the tools that made them."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock

from cognimat.files import cache_folder, write_atomically


def lock(name: str) -> FileLock:
    """Keeps other processes out of one part of the cache."""
    return FileLock(cache_folder() / "locks" / name)


def key_for(inputs: Iterable[str]) -> str:
    return hashlib.sha256(json.dumps(list(inputs)).encode()).hexdigest()[:24]


def cached(kind: str, inputs: Iterable[str], build: Callable[[Path], Iterable[Path]]) -> Path:
    """The folder with the products for these `inputs`, built now unless a whole one exists.

    `build` works in a scratch folder, and returns the files to keep.
    """
    key = key_for(inputs)
    folder = cache_folder() / kind / key
    manifest = folder.with_suffix(".manifest")
    with lock(f"{kind}-{key}"):
        if not is_whole(folder, manifest):
            with tempfile.TemporaryDirectory(prefix="cognimat-") as scratch:
                products = list(build(Path(scratch)))
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(parents=True)
                for product in products:
                    shutil.copy(product, folder)
            seal(folder, manifest)
    return folder


def seal(entry: Path, manifest: Path) -> None:
    """Record what a file holds, or the files of a folder."""
    write_atomically(manifest, _digest(entry))


def is_whole(entry: Path, manifest: Path) -> bool:
    try:
        return manifest.read_bytes() == _digest(entry)
    except OSError:
        return False


def _digest(entry: Path) -> bytes:
    digests = {}
    for path in [entry] if entry.is_file() else sorted(entry.glob("*")):
        with path.open("rb") as file:
            digests[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return json.dumps(digests).encode()
