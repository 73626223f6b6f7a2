"""Where the cache lives, and how to write files so that no crash or other run spoils them."""

import hashlib
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """The user's cache, or the folder that ``COGNIMAT_CACHE`` names."""
    chosen = os.environ.get("COGNIMAT_CACHE")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("cognimat")


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` with `data`. Readers see the old content or the new, never a mixture."""
    with _staged(path, data) as partial:
        partial.replace(path)


def replace_keeping(path: Path, data: bytes, *, own: bytes | None = None) -> None:
    """What it replaces may have taken days, so that goes to ``earlier/``, unless it is `own`."""
    replace_together({path: data}, own=own)


def replace_together(files: Mapping[Path, bytes], *, own: bytes | None = None) -> None:
    """`replace_keeping` for files of one folder. A crash leaves no old one beside a new one."""
    from filelock import FileLock

    first = next(iter(files))
    with ExitStack() as stack:
        staged = {path: stack.enter_context(_staged(path, data)) for path, data in files.items()}
        stack.enter_context(FileLock(first.with_name(".cognimat.lock")))
        for path in filter(Path.exists, files):
            if (earlier := path.read_bytes()) not in (files[path], own):
                name = hashlib.sha256(earlier).hexdigest()[:12] + path.suffix
                write_atomically(path.parent / "earlier" / name, earlier)
        for path in files.keys() - {first}:
            path.unlink(missing_ok=True)
        for path, partial in staged.items():
            partial.replace(path)


def append_whole(path: Path, data: bytes) -> None:
    """In one call to the system. If the disk takes only a part, that is taken back."""
    size = path.stat().st_size
    try:
        with path.open("ab") as file:
            file.write(data)
    except OSError as error:
        os.truncate(path, size)
        error.filename = str(path)
        raise


def require_room(folder: Path) -> None:
    """Raises `OSError` if the disk is full, or the user's share of it."""
    with _staged(folder / "room", bytes(1 << 20)):
        pass


@contextmanager
def _staged(path: Path, data: bytes) -> Iterator[Path]:
    """A hidden file beside `path`, with all of `data` on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        try:
            with partial.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            error.filename = str(path)
            raise
        yield partial
    finally:
        partial.unlink(missing_ok=True)
