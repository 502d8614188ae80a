"""A sign of life while a command imports what it needs."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def announced(title: str) -> Iterator[None]:
    """As a decorator, it leaves `--help` without the cost of importing Rich."""
    from mixrformer.terminal import waiting

    with waiting(title):
        yield
