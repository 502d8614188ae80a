"""Telling whether `data/` has changed, and whether it is still changing, without reading it."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from mixrformer.errors import UserError
from mixrformer.files import digest, walk
from mixrformer.workspace import Workspace

EXPECTED = "_MIXRFORMER_EXPECTED_DATA"


@dataclass(frozen=True)
class Snapshot:
    digest: str
    quiet_seconds: float
    """Since the latest change."""


def snapshot(data: Path) -> Snapshot:
    now = time.time()
    try:
        files = {path: path.stat() for path in walk(data) if path.exists()} if data.exists() else {}
        # A folder's time also shows a deletion, and a copy still under its hidden name.
        stats = [*files.values(), *(folder.stat() for folder in {path.parent for path in files})]
    except FileNotFoundError:
        return Snapshot("changing", 0)
    # A copy may keep a camera's modification time, even a future one, but not the change time.
    times = [t for stat in stats for t in (stat.st_ctime, stat.st_mtime * (stat.st_mtime <= now))]
    listing = [(str(p.relative_to(data)), s.st_size, s.st_mtime_ns) for p, s in files.items()]
    return Snapshot(digest(listing), now - max(times, default=0))


def check_as_expected(workspace: Workspace) -> None:
    """A scheduled run takes only the data that it saw lying still."""
    expected = os.environ.get(EXPECTED)
    if expected and snapshot(workspace.data).digest != expected:
        raise UserError("Files are arriving in data/. A later tick will take them.")
