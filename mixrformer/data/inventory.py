"""What lies in `data/`, found without reading any file, and whether a known dive is missing."""

import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from mixrformer.data.layout import place_of
from mixrformer.errors import UserError
from mixrformer.files import access_problem, digest, walk, write_text
from mixrformer.pictures.kinds import why_no_picture
from mixrformer.text import printable
from mixrformer.workspace import Workspace

KNOWN_FOLDERS = "known-folders.json"


@dataclass(frozen=True)
class Inventory:
    """Paths are relative to `data`."""

    data: Path
    files: list[PurePath] = field(default_factory=list)
    """Those that can be read, sorted."""
    problems: dict[PurePath, str] = field(default_factory=dict)
    """Every other file, link or folder, with the cause and the remedy."""

    @classmethod
    def take(cls, data: Path, within: Path | None = None) -> Inventory:
        """List all dives in `data`, or only the one `within` it."""
        inventory = cls(data)
        for path in walk(within or data) if os.path.lexists(data) else ():
            relative = path.relative_to(data)
            if problem := _name_problem(relative) or access_problem(path):
                inventory.problems[relative] = problem
            else:
                inventory.files.append(relative)
        return inventory

    @property
    def dives(self) -> set[str]:
        return {place_of(file.as_posix()).dive for file in (*self.files, *self.problems)}

    def linked_folders(self) -> set[PurePath]:
        folders = {folder for file in self.files for folder in file.parents[:-1]}
        return {folder for folder in folders if (self.data / folder).is_symlink()}

    def state(self) -> tuple[str, float]:
        """A digest that changes when any file does, and the seconds since the latest change."""
        now = time.time()
        try:
            files = {str(file): (self.data / file).stat() for file in self.files}
            # A folder's time also shows a deletion, and a copy still under its hidden name.
            folders = [(self.data / folder).stat() for folder in {f.parent for f in self.files}]
        except FileNotFoundError:
            return "changing", 0
        # A copy may keep a camera's modification time, even a future one, but not the change time.
        times = [t for s in (*files.values(), *folders) for t in (s.st_ctime, s.st_mtime)]
        latest = max((moment for moment in times if moment <= time.time()), default=0)
        listing = {name: (s.st_size, s.st_mtime_ns) for name, s in files.items()}
        return digest(listing), max(0, now - latest)


def _name_problem(path: PurePath) -> str | None:
    try:
        str(path).encode()
    except UnicodeEncodeError:
        return "its name is not valid Unicode; rename it"
    return None


def check_known_dives(workspace: Workspace, inventory: Inventory) -> None:
    """Stop if a folder that held pictures now looks like an unplugged disk. Else note the folders.

    Training on the other dives would give a worse model, and it could pass the gate on their
    test pictures. A folder or link that is gone altogether was removed on purpose.
    """
    record, present = workspace.state(KNOWN_FOLDERS), _folders_with_pictures(inventory)
    known: dict[str, bool] = {}
    with suppress(OSError, ValueError):
        known = json.loads(record.read_bytes())
    for name, may_be_a_disk in sorted(known.items()):
        folder = inventory.data / name
        emptied = may_be_a_disk and name not in present and os.path.lexists(folder)
        if emptied or PurePath(name) in inventory.problems:
            shown = printable(folder.relative_to(workspace.root).as_posix())
            raise UserError(
                f"{shown} held pictures at the last run, and now has none that can be read. If it "
                "is on another disk, plug that in and run again. To drop it for good, remove that "
                "empty folder or link. Nothing was trained or changed."
            )
    if present != known:
        write_text(record, json.dumps(present))


def _folders_with_pictures(inventory: Inventory) -> dict[str, bool]:
    """Whether each may be another disk's: a dive, a link, a mount or a folder of links."""
    data = inventory.data
    pictures = [file for file in inventory.files if not why_no_picture(data / file)]
    of_links = {file.parent for file in pictures if (data / file).is_symlink()}
    return {
        folder.as_posix(): len(folder.parts) == 1
        or folder in of_links
        or (data / folder).is_symlink()
        or (data / folder).is_mount()
        for folder in {folder for file in pictures for folder in file.parents}
    }
