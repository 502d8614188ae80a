"""A copy of each photo's own grade, beside the model's result for it."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from mixrformer.data.manifests import SKIP, USE, Pair
from mixrformer.errors import FILE_ERRORS, explain, is_disk_full
from mixrformer.files import copy_whole, file_hash, remove_empty_folders, write_text
from mixrformer.pictures.kinds import is_frame
from mixrformer.text import folded
from mixrformer.workspace import Workspace

_MEMORY = "graded-copies.json"
"""A copy is the grade's very bytes, so it holds no record."""


def wanted_copies(rows: Sequence[Pair], min_match: float) -> dict[str, Pair]:
    """By their paths in `enhanced/`. A reference that may be another photo's is not copied."""
    taken = {folded(row.raw) for row in rows if row.raw}
    wanted = {}
    for row in rows:
        doubtful = row.problem or (row.ruling != USE and (row.match or 0) < min_match)
        if not (row.raw and row.reference) or is_frame(row.raw) or row.ruling == SKIP or doubtful:
            continue
        raw, suffix = PurePosixPath(row.raw), PurePosixPath(row.reference).suffix
        for name in (raw.stem, raw.name):  # A JPEG and its RAW twin share a stem.
            if folded(path := str(raw.with_name(f"{name}.graded{suffix}"))) not in taken:
                taken.add(folded(path))
                wanted[path] = row
                break
    return wanted


def copies_made(workspace: Workspace) -> dict[str, str]:
    """The hash of each copy as we made it, by its path in `enhanced/`."""
    with suppress(OSError, ValueError):
        return json.loads(workspace.state(_MEMORY).read_bytes())
    return {}


def copy_grades(workspace: Workspace, wanted: Mapping[str, Pair]) -> tuple[list[str], list[str]]:
    """Bring the copies up to date. Returns a line on each that is outdated and kept, or failed.

    An unedited copy goes when its photo is regraded or renamed. One of a withdrawn grade stays.
    """
    memory, folder = workspace.state(_MEMORY), workspace.enhanced
    made, edits, failures = copies_made(workspace), [], []
    try:
        for path, row in wanted.items():
            copy, grade = folder / path, str(row.reference_sha256)
            if made.get(path) == grade and copy.exists():
                continue
            try:
                if not copy.exists() or (found := file_hash(copy)) == made.get(path):
                    copy_whole(workspace.data / str(row.reference), copy)
                elif found != grade:
                    edits.append(f"{copy} was edited, and is kept; move it to get the new grade")
                    continue
                made[path] = grade
            except FILE_ERRORS as error:
                if is_disk_full(error):
                    raise
                failures.append(f"{workspace.data / str(row.reference)}: {explain(error)}")

        current = {path for path, row in wanted.items() if made.get(path) == row.reference_sha256}
        stems, grades = {Path(p).with_suffix("") for p in current}, {made[p] for p in current}
        for path in sorted(made.keys() - wanted.keys()):
            copy = folder / path
            is_succeeded = Path(path).with_suffix("") in stems or made[path] in grades
            if is_succeeded and copy.exists() and file_hash(copy) == made[path]:
                copy.unlink()
                remove_empty_folders(copy.parent, folder)
            if copy.exists():
                edits.append(f"{copy} is of a grade that is no longer in use, and is kept")
            else:
                del made[path]
    finally:
        write_text(memory, json.dumps(made))
    return edits, failures
