"""A dive's `test.txt`, which fixes its test pictures."""

from collections.abc import Sequence
from pathlib import Path

from mixrformer.data.ingest.typed_names import Names, unpadded
from mixrformer.errors import UserError
from mixrformer.files import read_text

FILE_NAMES = ("test.txt", "test.txt.txt")  # Windows hides the extension that Notepad adds.


def listed_in(file: Path, paths: Sequence[str]) -> tuple[set[str], list[str]]:
    """Which of `paths` the file names, one a line, and its lines that name none."""
    names, listed, unknown = Names(paths), set(), []
    for line in read_text(file).splitlines():
        name = unpadded(line)
        comment = name.startswith("#")
        found = names.find(name, whole=comment) if name else []
        listed.update(found)
        if name and not found and not comment:
            unknown.append(line.strip())
    if len(unknown) > len(listed):
        raise UserError(
            f"{file}: most lines name no picture of its dive, such as {unknown[0]!r}. "
            "Give one file name a line, and save it as UTF-8."
        )
    return listed, unknown
