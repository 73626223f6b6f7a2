"""Where the cache lives, and how to write a file so that a crash cannot leave half of it."""

import hashlib
import os
import uuid
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """The user's cache, or the folder that ``COGNIMAT_CACHE`` names."""
    chosen = os.environ.get("COGNIMAT_CACHE")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("cognimat")


def keep_earlier(path: Path) -> None:
    """Copy a file that is about to be replaced into ``earlier/``. It may have taken days."""
    if path.exists():
        earlier = path.read_bytes()
        name = hashlib.sha256(earlier).hexdigest()[:12] + path.suffix
        write_atomically(path.parent / "earlier" / name, earlier)


def replace_keeping(path: Path, data: bytes) -> None:
    if path.exists() and path.read_bytes() != data:
        keep_earlier(path)
    write_atomically(path, data)


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` with `data`. Readers see the old content or the new, never a mixture."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
