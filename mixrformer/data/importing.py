"""Bringing a dive or an export into `data/`. What is there already is never lost."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from mixrformer import events
from mixrformer.data.layout import LOOSE, RAW, REFERENCE, place_of
from mixrformer.errors import UserError
from mixrformer.files import (
    access_problem,
    digest,
    file_hash,
    is_system_file,
    unused_name,
    walk,
    written_whole,
)
from mixrformer.pictures.kinds import why_no_picture
from mixrformer.text import folded

_CARD_FOLDERS = {"DCIM", "AVCHD", "M4ROOT"}
_UNPORTABLE = re.compile(r'[\\/:*?"<>|\x00-\x1f\ud800-\udfff]|[. ]$')
_LONGEST_NAME = 200  # Bytes.


class Exists(UserError):
    """Another file has that name."""


def is_card(folder: Path) -> bool:
    """Whether it is a camera's card, or lies on one. A card is soon erased, so it is not linked."""
    folder = folder.resolve()
    disk = next(path for path in (folder, *folder.parents) if os.path.ismount(path))
    places = [place / name for place in (folder, disk, disk / "PRIVATE") for name in _CARD_FOLDERS]
    return bool(_CARD_FOLDERS & set(folder.parts)) or any(map(os.path.isdir, places))


def cards() -> list[Path]:
    disks = (Path(partition.mountpoint) for partition in psutil.disk_partitions())
    return [disk for disk in disks if os.path.isdir(disk) and is_card(disk)]  # noqa: PTH112


def check_new_dive(data: Path, name: str, source: Path, link: bool) -> None:
    if not source.is_dir():
        raise UserError(f"There is no folder {source}. If it is on a card or a disk, plug that in.")
    if not _is_plain(name):
        raise UserError('Give the dive a short name, with no dot in front and none of \\/:*?"<>|')
    if place_of(f"{name}/a").dive == LOOSE:
        raise UserError(f"A folder called {name} holds one side of a dive. Choose another name.")
    if data.exists() and folded(name) in (folded(other.name) for other in data.iterdir()):
        raise UserError(f"There is a dive called {name} already. Choose another name.")
    here, there = data.resolve(), source.resolve()
    if here.is_relative_to(there) or there.is_relative_to(here):
        raise UserError(f"{source} holds this workspace's dives. Choose the pictures' own folder.")
    if all(why_no_picture(file) for file in walk(source)):
        raise UserError(f"There are no photos or videos in {source}.")
    if link and is_card(source):
        raise UserError("This is a camera's card, which will be erased. Copy it instead.")


def link_dive(data: Path, name: str, source: Path) -> None:
    """Only `raw` is a link, so that grades are written here and not into the folder."""
    check_new_dive(data, name, source, link=True)
    (data / name).mkdir(parents=True)
    try:
        (data / name / RAW).symlink_to(source, target_is_directory=True)
    except OSError as error:
        (data / name).rmdir()
        raise UserError(f"No link can be made here ({error.strerror}). Copy it instead.") from None


def copy_dive(data: Path, name: str, source: Path) -> int:
    """The dive appears once all its files are copied and read back. Returns their number.

    A copy that was broken off goes on where it was.
    """
    check_new_dive(data, name, source, link=False)
    hidden = unfinished_copy(data, source)
    copies = {file: hidden / RAW / file.relative_to(source) for file in _readable(source)}
    for stray in set(walk(hidden)) - {hidden, *copies.values()}:  # Another card's, in this slot.
        stray.unlink()
    hidden.mkdir(parents=True, exist_ok=True)
    needed = sum(file.stat().st_size for file, copy in copies.items() if not copy.exists())
    if needed > (free := shutil.disk_usage(hidden).free):
        raise UserError(
            f"The copy needs {needed / 1e9:.1f} GB, and the disk has {free / 1e9:.1f} GB free."
        )
    for file, copy in events.progress(copies.items(), "Copying and verifying", len(copies)):
        try:
            _copy_verified(file, copy)
        except OSError as error:
            raise UserError(
                f"{file} could not be copied ({error.strerror}). Check both disks, and add the "
                "dive again: what is copied is kept."
            ) from None
    hidden.rename(data / name)
    return len(copies)


def unfinished_copy(data: Path, source: Path) -> Path:
    return data / f".{digest(str(source))}.copying"


def set_dive_aside(data: Path, name: str) -> Path:
    """Move it to `removed/`, beside `data`. Its copy may be the only one, so nothing is deleted."""
    if name == LOOSE:
        raise UserError(f"Loose pictures have no folder of their own. Move them out of {data}.")
    (removed := data.parent / "removed").mkdir(exist_ok=True)
    return (data / name).rename(unused_name(removed, name))


def _readable(source: Path) -> Iterator[Path]:
    for file in walk(source):
        if not (problem := access_problem(file)):
            yield file
        elif file.name not in ("lost+found", "System Volume Information"):
            raise UserError(f"{file}: {problem}. Nothing was copied.")


def _copy_verified(file: Path, copy: Path) -> None:
    original = file_hash(file)
    if copy.exists() and file_hash(copy) == original:
        return
    with written_whole(copy) as partial:
        shutil.copyfile(file, partial)
    with suppress(AttributeError), copy.open("rb") as written:  # Read the disk, not its cache.
        os.posix_fadvise(written.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    if file_hash(copy) != original:
        raise UserError(f"The copy of {file} differs from it. Check the card reader and the disk.")
    status = file.stat()
    os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))


def export_place(data: Path, dive: str, name: str) -> Path:
    if not _is_plain(name):
        raise UserError(f"{name!r} cannot be a file's name here. Rename it.")
    return data / dive / REFERENCE / name


def add_export(upload: Path, place: Path, replace: bool) -> bool:
    """Move a file to its `export_place`; False if it is there already.

    One that it replaces goes to `.replaced/` beside it.
    """
    if why_no_picture(upload) or not upload.stat().st_size:
        raise UserError(f"{place.name} is not a photo or a video. Export it as JPEG or TIFF.")
    if place.exists():
        if (earlier := file_hash(place)) == file_hash(upload):
            return False
        if not replace:
            raise Exists(f"This dive has another export called {place.name}.")
        aside = place.parent / ".replaced" / earlier[:8] / place.name
        aside.parent.mkdir(parents=True, exist_ok=True)
        place.replace(aside)
    with written_whole(place) as partial:
        shutil.move(upload, partial)
    return True


def _is_plain(name: str) -> bool:
    if not name or is_system_file(name) or _UNPORTABLE.search(name):
        return False
    return len(name.encode()) <= _LONGEST_NAME
