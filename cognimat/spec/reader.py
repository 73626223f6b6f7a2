"""Reading a spec file, and the ``KEY=VALUE`` settings that amend it."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cognimat.errors import InputError

#: The largest map that `fit` can write is within these.
MAX_SPEC_BYTES, MAX_ENTRIES, MAX_VALUES = 1 << 27, 1 << 21, 1 << 23
MAX_DEPTH = 32
_NAME = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
#: tomllib takes time and memory by the square of a dotted key's length.
_LONG_KEY = re.compile(rf"\.{_NAME}(?:\.{_NAME}){{{MAX_DEPTH}}}")
_TOO_DEEP = f"is nested too deeply, beyond {MAX_DEPTH} levels"


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_SPEC_BYTES + 1)
        if len(content) > MAX_SPEC_BYTES:
            problem = "is over 128 MiB, the limit for a spec; check that it is the right file"
        elif sum(map(content.count, b"=[{")) > MAX_ENTRIES or content.count(b",") > MAX_VALUES:
            problem = (
                f"has over {MAX_ENTRIES:,} keys, lists and tables or {MAX_VALUES:,} values, the "
                "limits for a spec; check that it is the right file"
            )
        else:
            return _parsed(content.decode("utf-8-sig"))
    except OSError as error:
        problem = f"cannot be read ({error.strerror}); check the path"
    except UnicodeDecodeError:
        problem = "is not UTF-8 text; save the spec as UTF-8"
    except ValueError as error:
        problem = (
            f'is not valid TOML: {error}; text needs straight "quotes", decimals a point, and a '
            "pasted line ordinary spaces"
        )
    except RecursionError:
        problem = f"{_TOO_DEEP}; check that it is the right file"
    raise InputError(problem, file=path)


def _parsed(text: str) -> dict[str, Any]:
    if _LONG_KEY.search(text) or is_too_deep(data := tomllib.loads(text)):
        raise RecursionError
    return data


def is_too_deep(data: Any) -> bool:
    """Whether its lists and tables nest beyond `MAX_DEPTH`."""
    level = [data] if isinstance(data, dict | list) else []
    for _ in range(MAX_DEPTH):
        parts = (node.values() if isinstance(node, dict) else node for node in level)
        level = [node for part in parts for node in part if isinstance(node, (dict, list))]
    return bool(level)


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """Each value is read as TOML where it can be, and is text otherwise."""
    keys = {}
    for text in settings:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise InputError(
                f"expected KEY=VALUE, like critic.alpha=0.01, got {text!r}", key="--set"
            )
        keys[_key(key)] = _value(value)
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
        grid[_key(key)] = values
    return grid


def _key(key: str) -> str:
    if key.count(".") >= MAX_DEPTH:
        raise InputError(f"{_TOO_DEEP}; give a key of the spec", key=f"{key:.60}")
    return key


def _value(text: str) -> Any:
    if text.lower() in ("true", "false"):  # "False" as text would count as true
        return text.lower() == "true"
    try:
        return _parsed(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        is_list = text.startswith("[") and text.endswith("]") and text.count("[") == 1
        return [_value(word.strip()) for word in text[1:-1].split(",")] if is_list else text
