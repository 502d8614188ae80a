"""Errors that users can mend, and how a command ends on one."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class UserError(ValueError):
    """Names the file or setting, the problem and the remedy. Shown without a traceback."""


MENDABLE = (UserError, OSError, MemoryError)


def explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other programs, or lower MIXRFORMER_THREADS."
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "The disk is full. Free some space and run again: finished work is kept."
    return str(error)


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the process with one line and status 1 on an error that the user can mend."""
    try:
        yield
    except MENDABLE as error:
        sys.exit(f"Error: {explain(error)}")
