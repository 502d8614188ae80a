"""Work on all cores, by threads: the codecs and our pixel loop release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel[T, R](work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Like `map`, in order, and never more than a few items ahead of the consumer."""
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def at_once[T, R](work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """A thread for each item, the caller's among them. For work of a few milliseconds."""
    others = [_helpers(os.getpid()).submit(work, item) for item in items[1:]]
    return [work(items[0]), *(other.result() for other in others)]


@cache
def _helpers(_process: int) -> ThreadPoolExecutor:
    """Kept, as a new thread starts on its parent's core. Threads do not survive a fork."""
    return ThreadPoolExecutor(cores())
