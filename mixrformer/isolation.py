"""Work on a user's file in another process: a decoder that crashes or hangs costs only it."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

from mixrformer import events
from mixrformer.errors import UserError

PATIENCE = 60
"""Seconds without a sign of progress, and as many more as the file has megabytes, up to 600."""
_REMEDY = "if it opens in another program, export it from there, and otherwise copy it again"
_SLOWEST = 50_000  # Pixels a second: far fewer than the slowest model and encoder manage.
_starting = threading.Lock()
_parent: Any = None
"""In a worker, the connection to the process that it works for."""
_always_spawn = False


def always_spawn() -> None:
    """For a process whose other threads may hold any lock, which a copy could never take."""
    global _always_spawn
    _always_spawn = True


def allow_for_pixels(count: int) -> None:
    """In a worker: say that the next step works on so many pixels, and may take as long."""
    if _parent:
        _parent.send(("allow", count / _SLOWEST))


class Isolated[R]:
    """`work`, whose first argument is a file. Each thread that calls it gets a process."""

    def __init__(
        self,
        work: Callable[..., R],
        spawn: bool = False,
        prepare: Callable[[], object] | None = None,
    ) -> None:
        """`prepare` loads here, once, what each copy of this process would have to load.

        A copy is ready at once. `spawn` starts a new Python instead, as torch's threads and GPUs
        survive no copying.
        """
        method = "fork" if sys.platform == "linux" and not (spawn or _always_spawn) else "spawn"
        self._work, self._context = work, multiprocessing.get_context(method)
        self._idle: list[_Worker] = []
        self._closed = False
        self._prepare = prepare if method == "fork" else None

    def __call__(self, file: Path, *arguments: Any) -> R:
        if _parent:
            return self._work(file, *arguments)
        worker = self._worker()
        try:
            succeeded, outcome = worker.ask(file, arguments)
        except BaseException:
            worker.stop()
            raise
        self._idle.append(worker)
        if self._closed:
            self.close()
        if not succeeded:
            raise outcome
        return outcome

    def start(self, processes: int) -> None:
        """Ahead of their first call."""
        self._idle += [self._worker() for _ in range(processes)]

    def close(self) -> None:
        """Work that is under way is finished first."""
        self._closed = True
        with suppress(IndexError):
            while True:
                self._idle.pop().stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _worker(self) -> _Worker:
        with suppress(IndexError):
            while not (worker := self._idle.pop()).process.is_alive():
                worker.stop()
            return worker
        with _starting:
            if prepare := self._prepare:
                self._prepare = None
                with suppress(UserError):  # The worker will meet it too.
                    prepare()
            return _Worker(self._context, self._work)


class _Worker:
    def __init__(self, context: Any, work: Callable[..., Any]) -> None:
        self._connection, theirs = context.Pipe()
        arguments = work, theirs, context.get_start_method() == "fork"
        self.process = context.Process(target=_serve, args=arguments, daemon=True)
        self.process.start()
        theirs.close()

    def ask(self, file: Path, arguments: tuple[Any, ...]) -> tuple[bool, Any]:
        usual = PATIENCE
        with suppress(OSError):
            usual += min(file.stat().st_size // 10**6, 600)
        activities: dict[int, events.Started] = {}
        try:
            self._connection.send((file, *arguments))
            seconds = usual
            # A second at a time, so that a laptop's sleep does not count.
            while any(self._connection.poll(1) for _ in range(seconds)):
                kind, value = self._connection.recv()
                if kind in ("result", "error"):
                    return kind == "result", value
                seconds = usual + (round(value) if kind == "allow" else 0)
                _pass_on(kind, value, activities)
        except EOFError, ConnectionError:
            self.process.join()
            raise _death(self.process.exitcode) from None
        finally:
            for activity in activities.values():
                events.emit(events.Ended(activity))
        raise UserError(f"its decoder made no progress for {seconds} seconds; {_REMEDY}")

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self._connection.close()


def _death(status: int | None) -> Exception:
    if status == -9:  # As the system ends a process when memory runs out.
        return MemoryError()
    return UserError(f"it crashed its decoder (status {status}); {_REMEDY}")


def _pass_on(kind: str, value: Any, activities: dict[int, events.Started]) -> None:
    """An activity is known by its identity, which does not cross between processes."""
    if kind == "event":
        key, event = value
        if isinstance(event, events.Started):
            activities[key] = event
        elif isinstance(event, events.Advanced | events.Ended):
            if key not in activities:
                return
            ended = isinstance(event, events.Ended)
            event = type(event)(activities.pop(key) if ended else activities[key])
        events.emit(event)


def _serve(work: Callable[..., Any], connection: Connection, is_copy: bool) -> None:
    global _parent
    _parent = connection
    parent = multiprocessing.parent_process()
    assert parent
    _leave_the_parent({connection.fileno(), parent.sentinel}, is_copy)
    events.send_only_to(lambda e: connection.send(("event", (id(getattr(e, "work", e)), e))))
    # OpenMP, which LibRaw uses, hangs in the very thread that was copied, if that had used it.
    threading.Thread(target=_answer, args=(work, connection), daemon=True).start()
    parent.join()
    os._exit(1)


def _answer(work: Callable[..., Any], connection: Connection) -> None:
    try:
        while True:
            arguments = connection.recv()
            try:
                connection.send(("result", work(*arguments)))
            except Exception as error:
                connection.send(("error", _plain(error)))
    finally:
        os._exit(1)


def _leave_the_parent(needed_files: set[int], is_copy: bool) -> None:
    """Let go of what a copied process inherits."""
    gc.freeze()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Its locks and sockets would stay open here. Decoders print warnings of their own.
    inherited = {1, 2}
    if is_copy:
        inherited |= {int(entry.name) for entry in Path("/proc/self/fd").iterdir()}
    nowhere = os.open(os.devnull, os.O_RDWR)
    for number in inherited - needed_files - {nowhere}:
        os.dup2(nowhere, number)


def _plain(error: Exception) -> Exception:
    """One of `FILE_ERRORS`, of a class that can be sent."""
    if isinstance(error, UserError):
        return error
    if isinstance(error, OSError) and error.errno:
        return OSError(error.errno, error.strerror, error.filename)
    if isinstance(error, MemoryError):
        return MemoryError()
    return UserError(f"working on it failed ({type(error).__name__}: {error}); {_REMEDY}")
