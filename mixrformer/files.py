"""Writing files whole, naming content by its hash, and finding users' files."""

import hashlib
import json
import mmap
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from mixrformer import events
from mixrformer.errors import UserError


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which takes the place of `path` only on success.

    Its name depends on `path` alone, so a rerun reuses what a killed process left behind.
    It waits for the disk, so that a power cut cannot leave the new name on no content.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{digest(path.name)}.partial")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def locked(lock_file: Path, waiting: str) -> Iterator[None]:
    """Hold a lock, with the message `waiting` if it is taken. A holder's death frees it."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_file)
    try:
        lock.acquire(timeout=0.5)
    except Timeout:
        events.message(waiting)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Be the only process that is about to write `path`, in a folder that is the user's."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock_file = path.with_name(f".{digest(path.name)}.lock")
    with locked(lock_file, f"Waiting for another command to finish {path}"):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it on release instead.
                lock_file.unlink()


def copy_whole(source: Path, target: Path) -> None:
    with written_whole(target) as partial:
        shutil.copyfile(source, partial)


def unused_name(folder: Path, name: str) -> Path:
    """That name in the folder, or else "name (2)" and so on."""
    names = (folder / (f"{name} ({number})" if number > 1 else name) for number in count(1))
    return next(path for path in names if not os.path.lexists(path))


def remove_empty_folders(lowest: Path, top: Path) -> None:
    """From `lowest` upwards, as far as they are empty, and short of `top`."""
    with suppress(OSError):
        while lowest != top:
            lowest.rmdir()
            lowest = lowest.parent


def write_text(path: Path, text: str) -> None:
    with written_whole(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="replace", newline="")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again with that encoding.") from None


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_state(path: Path) -> tuple[int, int, int] | None:
    """What changes when a file does, or None if there is no file.

    The change time also catches an edit that restores the modification time.
    """
    if not path.exists():
        return None
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def digest(value: Any) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def is_system_file(name: str) -> bool:
    """What operating systems and file servers leave in folders, and our own partial files."""
    return name.startswith(".") or name.casefold() in _SYSTEM_NAMES


_SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin"}


@contextmanager
def mapped(path: Path) -> Iterator[mmap.mmap]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


def walk(folder: Path, _above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Users' files under `folder`, sorted, through links too. A link to an ancestor is skipped.

    A folder that cannot be opened is yielded as if it were a file: see `access_problem`.
    """
    above = _above | {folder.resolve()}
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield folder
        return
    for entry in entries:
        if is_system_file(entry.name):
            continue
        path = folder / entry.name
        if not (os.path.isdir(path) if entry.is_symlink() else entry.is_dir()):  # noqa: PTH112
            yield path
        elif path.resolve() not in above:
            yield from walk(path, above)


def access_problem(path: Path) -> str | None:
    """Why a path from `walk` cannot be read, with the remedy; None if it can."""
    try:
        mode = path.stat().st_mode
    except OSError as error:
        if os.path.islink(path):  # noqa: PTH114
            return f"it is a link to {path.readlink()}, which is missing; plug in its disk"
        return f"it cannot be read ({error.strerror}); check its disk and its permissions"
    if stat.S_ISDIR(mode):
        return "it is a folder that cannot be opened; check its permissions, if it holds pictures"
    if not stat.S_ISREG(mode):
        return "it is not an ordinary file; move it away"
    return None if os.access(path, os.R_OK) else "it cannot be read; check its permissions"
