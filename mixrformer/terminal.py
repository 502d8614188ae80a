"""What users see in the terminal. Their own text is never read as markup."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.table import Table

T = TypeVar("T")
_MAX_LISTED = 10
_CONTROLS = dict.fromkeys([*range(10), *range(11, 32), *range(127, 160)], "?")

console = Console(markup=False, highlight=False, emoji=False)
if not console.is_terminal:
    console.width = 200  # A log has no edge.


def printable(text: str) -> str:
    return text.encode(errors="replace").decode().translate(_CONTROLS)


def say(text: str) -> None:
    console.print(printable(text), soft_wrap=True)


def say_some(lines: Sequence[str], rest: str) -> None:
    """List the first few of `lines`; `rest` says where the others are."""
    for line in lines[:_MAX_LISTED]:
        say(f"  {line}")
    if len(lines) > _MAX_LISTED:
        say(f"  ... and {len(lines) - _MAX_LISTED} more, {rest}")


def say_table(header: Sequence[str], *rows: Sequence[str]) -> None:
    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    console.print(table)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


@contextmanager
def waiting(title: str) -> Iterator[None]:
    """Show that work of unknown length is going on, and for how long it has."""
    columns = SpinnerColumn(), TextColumn(title, markup=False), TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        bar.add_task(title)
        yield


def progress(items: Iterable[T], title: str, total: int | None) -> Iterator[T]:
    """Yield `items` under a bar that shows the time left."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
    )
    shown = console.is_terminal and total != 0
    with Progress(*columns, console=console, transient=True, disable=not shown) as bar:
        yield from bar.track(items, total, description=printable(title))
