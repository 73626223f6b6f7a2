"""The failures that a user can act on. The command line prints them with no traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class CognimatError(Exception):
    exit_status = 1


class InputError(CognimatError, ValueError):
    """Bad input. It prints as ``file: key: the problem and its remedy``."""

    exit_status = 2

    def __init__(self, message: str, *, key: str | None = None, file: Path | None = None) -> None:
        super().__init__(message)
        self.key = key
        self.file = file

    def __str__(self) -> str:
        return ": ".join(str(part) for part in (self.file, self.key, self.args[0]) if part)


class CheckFailed(CognimatError):
    """The input was sound, but the design missed a requirement such as timing or fit."""


class ToolError(CognimatError):
    """An outside program or a device is missing, or did not do its job."""


@contextmanager
def blame(file: Path | None) -> Iterator[None]:
    """Name `file` in any `InputError` that does not name one yet."""
    try:
        yield
    except InputError as error:
        error.file = error.file or file
        raise


def suggest(word: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else all of them."""
    names = list(known)
    spelt = {name.lower(): name for name in names}
    nearest = difflib.get_close_matches(word.lower(), spelt, n=1)
    return f"did you mean '{spelt[nearest[0]]}'?" if nearest else f"use one of: {', '.join(names)}"
