"""Child processes: reading what they print, and leaving none behind."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

from mixrformer.text import printable

_GRACE_SECONDS = 10
_LAST_LINES_SECONDS = 2
_CLOCK_SECONDS = 5


@contextmanager
def taking_down_children() -> Iterator[None]:
    """On any way out, stop all that was started inside the block."""
    before = set(psutil.Process().children(recursive=True))
    try:
        yield
    finally:
        take_down(list(set(psutil.Process().children(recursive=True)) - before))


def take_down(processes: list[psutil.Process]) -> None:
    for send in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                send(process)
        deadline = time.monotonic() + _GRACE_SECONDS
        while (processes := list(filter(_is_alive, processes))) and time.monotonic() < deadline:
            time.sleep(0.05)


Identity = tuple[int, float]
"""A process's number and its starting time, as numbers are used again."""


def identity(pid: int) -> Identity:
    return pid, psutil.Process(pid).create_time()


def living(wanted: Identity | None) -> psutil.Process | None:
    with suppress(psutil.Error):
        if wanted and _is_alive(process := psutil.Process(wanted[0])):
            # The system's own figure for a starting time moves as its clock is corrected.
            return process if abs(process.create_time() - wanted[1]) < _CLOCK_SECONDS else None
    return None


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def copying_output(log: Callable[[str], object]) -> Iterator[None]:
    """Each line that this process or its children print in the block also goes to `log`."""
    reading, writing = os.pipe()
    originals = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    shown = os.fdopen(os.dup(1), "wb", buffering=0)

    def copy() -> None:
        with os.fdopen(reading, "rb") as lines, shown:
            for line in lines:
                shown.write(line)
                log(printable(line.decode(errors="replace").rstrip()))

    copier = threading.Thread(target=copy, daemon=True)
    copier.start()
    for descriptor in originals:
        os.dup2(writing, descriptor)
    os.close(writing)
    try:
        yield
    finally:
        for descriptor, original in originals.items():
            os.dup2(original, descriptor)
            os.close(original)
        copier.join(_LAST_LINES_SECONDS)  # A stage may leave a process that holds the pipe open.
