"""Showing events in the terminal. Users' own text is never read as markup."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from mixrformer import events
from mixrformer.text import printable

if TYPE_CHECKING:  # Rich is imported at the first event, which spares `--help` its cost.
    from rich.console import Console
    from rich.progress import Progress, TaskID


class Terminal:
    """A subscriber that prints messages, and draws a bar for each activity."""

    def __init__(self) -> None:
        self._tasks: dict[events.Started, TaskID] = {}

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.Message() | events.Listing():
                self._console.print(events.as_text(event), soft_wrap=True)
            case events.Started(title, total) if self._console.is_terminal and total != 0:
                self._tasks[event] = self._bars.add_task(printable(title), total=total)
                self._bars.start()
            case events.Advanced(work) if work in self._tasks:
                self._bars.advance(self._tasks[work])
            case events.Ended(work) if work in self._tasks:
                self._bars.remove_task(self._tasks.pop(work))
                if not self._tasks:
                    self._bars.stop()

    def close(self) -> None:
        """An error can leave a bar unfinished, and the cursor hidden."""
        for work in list(self._tasks):
            self(events.Ended(work))

    @cached_property
    def _console(self) -> Console:
        return _console()

    @cached_property
    def _bars(self) -> Progress:
        from rich import progress

        return progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn("{task.completed:.0f}/{task.total:.0f}"),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            console=self._console,
            transient=True,
        )


@contextmanager
def showing_events() -> Iterator[None]:
    terminal = Terminal()
    try:
        with events.subscribed(terminal):
            yield
    finally:
        terminal.close()


def print_table(header: Sequence[str], *rows: Sequence[str]) -> None:
    from rich.table import Table

    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    _console().print(table)


def _console() -> Console:
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200  # A log has no edge.
    return console
