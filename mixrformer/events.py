"""Messages and progress. Logic emits them, and whoever shows them subscribes.

With no subscriber, as under `Enhancer`, nothing is shown.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from mixrformer.text import printable


@dataclass(frozen=True)
class Message:
    text: str


@dataclass(frozen=True)
class Listing:
    """A line for each of what may be thousands of files. A subscriber may show only some."""

    lines: Sequence[str]
    rest: str
    """Where to find the lines that are not shown, such as "in reports/data.html"."""


@dataclass(frozen=True, eq=False)
class Started:
    """Work that takes a while has begun. Its later events refer to this one."""

    title: str
    total: int | None
    """The number of its steps, where that is known."""


@dataclass(frozen=True)
class Advanced:
    """One more step is done."""

    work: Started


@dataclass(frozen=True)
class Ended:
    work: Started


Event = Message | Listing | Started | Advanced | Ended
Subscriber = Callable[[Event], None]
_subscribers: list[Subscriber] = []


@contextmanager
def subscribed(subscriber: Subscriber) -> Iterator[None]:
    """`subscriber` gets this process's events during the block, on the thread that emits them."""
    _subscribers.append(subscriber)
    try:
        yield
    finally:
        _subscribers.remove(subscriber)


def send_only_to(subscriber: Subscriber) -> None:
    """For a process that works for another, and may be a copy of it."""
    _subscribers[:] = [subscriber]


def message(text: str) -> None:
    emit(Message(text))


def listing(lines: Sequence[str], rest: str) -> None:
    if lines:
        emit(Listing(lines, rest))


@contextmanager
def activity(title: str, total: int | None = None) -> Iterator[Started]:
    """Report that work is going on for as long as the block runs."""
    emit(work := Started(title, total))
    try:
        yield work
    finally:
        emit(Ended(work))


def progress[T](items: Iterable[T], title: str, total: int | None) -> Iterator[T]:
    """Yield `items`, each as one step of an activity."""
    with activity(title, total) as work:
        for item in items:
            yield item
            emit(Advanced(work))


def as_text(event: Message | Listing, most_lines: int = 10) -> str:
    """A listing is cut to its first few lines."""
    if isinstance(event, Message):
        return printable(event.text)
    lines = list(event.lines[:most_lines])
    if len(event.lines) > most_lines:
        lines.append(f"... and {len(event.lines) - most_lines} more, {event.rest}")
    return printable("\n".join(f"  {line}" for line in lines))


def emit(event: Event) -> None:
    for subscriber in _subscribers:
        subscriber(event)
