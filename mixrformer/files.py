"""Writing files whole, and naming content by its hash."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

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


def digest(value: Any) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def is_system_file(name: str) -> bool:
    """What operating systems and file servers leave in folders, and our own partial files."""
    return name.startswith(".") or name.casefold() in _SYSTEM_NAMES


_SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin"}


def walk(folder: Path, _above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Users' files under `folder`, sorted, through links too. A link to an ancestor is skipped."""
    above = _above | {folder.resolve()}
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if is_system_file(entry.name):
            continue
        path = folder / entry.name
        if not entry.is_dir():
            yield path
        elif path.resolve() not in above:
            yield from walk(path, above)
