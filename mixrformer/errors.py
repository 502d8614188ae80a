"""Errors that users can mend, and how a command ends on one."""

import errno
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class UserError(ValueError):
    """Names the file or setting, the problem and the remedy. Shown without a traceback."""


class NotAPicture(UserError):
    """A sound file, an elevation model or the like: there is nothing to enhance, and no fault."""


STOPPED = 130
"""The exit status after Ctrl-C."""
FILE_ERRORS = (UserError, OSError, MemoryError)
"""What can go wrong with one file, and need not stop the work on the others."""
MENDABLE = (*FILE_ERRORS, sqlite3.OperationalError)


def is_disk_full(error: BaseException) -> bool:
    """SQLite and the libraries above it say so only in words."""
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return True
    return "database or disk is full" in str(error) or "No space left" in str(error)


def explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other programs, or lower MIXRFORMER_THREADS."
    if is_disk_full(error):
        return "The disk is full. Free some space and run again: finished work is kept."
    return str(error)


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the process with one line and status 1 on an error that the user can mend."""
    try:
        yield
    except MENDABLE as error:
        sys.exit(f"Error: {explain(error)}")
