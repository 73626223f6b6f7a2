"""Progress bars and notes, on standard error. They show only inside `shown`."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout

from rich import progress
from rich.console import Console

_displays: list[progress.Progress] = []


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _displays[-1].console.print(record.getMessage(), style="yellow")


@contextmanager
def shown() -> Iterator[None]:
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    notes, log = _Notes(), logging.getLogger("cognimat")
    _displays.append(display)
    log.addHandler(notes)
    try:
        with redirect_stdout(sys.stderr), display:  # what a task prints must not spoil the JSON
            yield
    finally:
        log.removeHandler(notes)
        _displays.pop()


def say(line: str) -> None:
    """One line among the bars."""
    if _displays:
        _displays[-1].console.print(line)


@contextmanager
def bar(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Gives a function that advances the bar. A log file gets one line in its place."""
    if not _displays:
        yield lambda amount: None
        return
    display = _displays[-1]
    if display.disable:
        display.console.print(f"{description} ...")
    task = display.add_task(description, total=total)
    try:
        yield lambda amount: display.advance(task, amount)
    finally:
        display.remove_task(task)
