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


def cached(kind: str, inputs: Iterable[str], build: Callable[[Path], Iterable[Path]]) -> Path:
    """The folder with the products for these `inputs`, built now unless a whole one exists.

    `build` works in a scratch folder, and returns the files to keep.
    """
    key = hashlib.sha256(json.dumps(list(inputs)).encode()).hexdigest()[:24]
    folder = cache_folder() / kind / key
    manifest = folder.with_suffix(".manifest")
    with lock(f"{kind}-{key}"):
        if not (manifest.exists() and manifest.read_bytes() == _digest(folder)):
            with tempfile.TemporaryDirectory(prefix="cognimat-") as scratch:
                products = list(build(Path(scratch)))
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(parents=True)
                for product in products:
                    shutil.copy(product, folder)
            write_atomically(manifest, _digest(folder))
    return folder


def _digest(folder: Path) -> bytes:
    files = sorted(folder.glob("*"))
    return json.dumps({f.name: hashlib.sha256(f.read_bytes()).hexdigest() for f in files}).encode()
