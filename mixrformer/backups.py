"""Rolling copies of what cannot be made again, in `.mixrformer/backups/<file name>/`."""

import filecmp
import shutil
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from mixrformer.files import written_whole
from mixrformer.workspace import Workspace

KEPT = 3


def copies(workspace: Workspace, name: str) -> list[Path]:
    """The newest first."""
    folder = workspace.home / ".mixrformer" / "backups" / name
    return sorted(folder.glob("[0-9]*"), reverse=True)


def back_up(
    workspace: Workspace, file: Path, copy: Callable[[Path, Path], object] = shutil.copyfile
) -> None:
    """Keep a copy of `file`, which must be sound, unless the newest copy is the same."""
    earlier = copies(workspace, file.name)
    # Numbered, as a laptop's clock can go back.
    number = int(earlier[0].name.partition("-")[0]) + 1 if earlier else 1
    name = f"{number:06}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
    backup = workspace.state("backups") / file.name / name
    with written_whole(backup) as partial:
        partial.unlink(missing_ok=True)
        copy(file, partial)
    if earlier and filecmp.cmp(backup, earlier[0], shallow=False):
        backup.replace(earlier[0])
        return
    for old in earlier[KEPT - 1 :]:
        old.unlink()
