"""The functions that compiled code may call, kept in a list until a compiler wants them."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


class Declaration(NamedTuple):
    name: Callable[..., Any]  #: What the caller calls.
    choose: Callable[..., Any] | None  #: From the arguments' types to a body. None if intrinsic.
    options: dict[str, Any]


DECLARED: list[Declaration] = []
_listeners: list[Callable[[Declaration], None]] = []


def declare(name: Callable[..., Any], choose: Callable[..., Any] | None, **options: Any) -> None:
    DECLARED.append(Declaration(name, choose, options))
    for listener in _listeners:
        listener(DECLARED[-1])


def listen(listener: Callable[[Declaration], None]) -> None:
    """Tell `listener` of every declaration, past and future."""
    _listeners.append(listener)
    for declaration in DECLARED:
        listener(declaration)


def name_only(function: F) -> F:
    """A stand-in for `function` that only compiled code can call."""

    def declared(*_: Any) -> None:
        raise TypeError(f"{function.__name__} can be called from compiled code only")

    declared.__name__ = declared.__qualname__ = function.__name__
    declared.__module__ = function.__module__
    return cast(F, declared)


def intrinsic(function: F) -> F:
    """Declare a function that `intrinsics.py` gives in LLVM's terms, under the same name."""
    declare(declared := name_only(function), None)
    return declared
