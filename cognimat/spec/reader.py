"""Reading a spec file, and the ``KEY=VALUE`` settings that amend it."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cognimat.errors import InputError

MAX_SPEC_BYTES = 1 << 20


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_SPEC_BYTES + 1)
        if len(content) <= MAX_SPEC_BYTES:
            return tomllib.loads(content.decode("utf-8-sig"))
        problem = "is over 1 MiB, the limit for a spec; check that it is the right file"
    except OSError as error:
        problem = f"cannot be read ({error.strerror}); check the path"
    except UnicodeDecodeError:
        problem = "is not UTF-8 text; save the spec as UTF-8"
    except ValueError as error:
        problem = f'is not valid TOML: {error}; text needs "quotes", and decimals a point'
    except RecursionError:
        problem = "is nested too deeply to be a spec; check that it is the right file"
    raise InputError(problem, file=path)


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """Each value is read as TOML where it can be, and is text otherwise."""
    keys = {}
    for text in settings:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise InputError(
                f"expected KEY=VALUE, like critic.alpha=0.01, got {text!r}", key="--set"
            )
        keys[key] = _value(value)
    return keys


def parse_grid(axes: Iterable[str]) -> dict[str, list[Any]]:
    """Each is ``KEY=A,B,C``, or ``KEY=[A, B, C]``. A value may be a list itself."""
    grid: dict[str, list[Any]] = {}
    for text in axes or [""]:
        key, _, listed = (part.strip() for part in text.partition("="))
        values = _value(listed)
        values = values if isinstance(values, list) else _value(f"[{listed}]")
        if not (key and listed and isinstance(values, list) and values) or key in grid:
            raise InputError(
                f"give each key once, with its values, like critic.alpha=0.01,0.02, got {text!r}",
                key="--over",
            )
        grid[key] = values
    return grid


def _value(text: str) -> Any:
    if text.lower() in ("true", "false"):  # "False" as text would count as true
        return text.lower() == "true"
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        is_list = text.startswith("[") and text.endswith("]") and text.count("[") == 1
        return [_value(word.strip()) for word in text[1:-1].split(",")] if is_list else text
