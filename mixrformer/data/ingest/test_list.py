"""A dive's `test.txt`, which fixes its test pictures."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from mixrformer.data.layout import Place, folded, place_of
from mixrformer.errors import UserError
from mixrformer.files import read_text
from mixrformer.pictures.kinds import file_and_time

FILE_NAMES = ("test.txt", "test.txt.txt")  # Windows hides the extension that Notepad adds.


def listed_in(file: Path, paths: Sequence[str]) -> tuple[set[str], list[str]]:
    """Which of `paths` the file names, and its lines that name none.

    A line is a file name, with or without its extension and folders. A bare name that repeats
    in several folders names all of them, and a video's name all of its frames.
    """
    by_name: dict[str, list[tuple[str, Place]]] = defaultdict(list)
    for path in paths:
        place = place_of(file_and_time(path)[0])
        by_name[place.name].append((path, place))
        by_name[place.stem].append((path, place))

    listed, unknown = set(), []
    for line in read_text(file).splitlines():
        # Spreadsheets quote cells and pad rows; Windows writes backslashes.
        name = re.sub(r"^[\s,;]+|[\s,;]+$", "", line).strip("\"'").strip().replace("\\", "/")
        if not name or (name.startswith("#") and folded(name) not in by_name):
            continue
        wanted = PurePosixPath(folded(name))
        found = by_name.get(wanted.name) or by_name.get(wanted.stem, [])
        placed = [(p, at) for p, at in found if at.folder and set(at.folder) <= set(wanted.parts)]
        listed |= {path for path, _ in placed or found}
        unknown += [] if found else [line.strip()]
    if len(unknown) > len(listed):
        raise UserError(
            f"{file}: most lines name no picture of its dive, such as {unknown[0]!r}. "
            "Give one file name a line, and save it as UTF-8."
        )
    return listed, unknown
