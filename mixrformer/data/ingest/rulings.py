"""A dive's `pairs.txt`, in which a user overrules doubts, names pairs and leaves pairs out."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mixrformer.data.ingest.typed_names import Names, unpadded
from mixrformer.data.layout import LOOSE, RAW, REFERENCE
from mixrformer.data.manifests import SKIP, USE, Picture
from mixrformer.errors import UserError
from mixrformer.files import read_text, write_text
from mixrformer.pictures.kinds import is_frame

FILE_NAMES = ("pairs.txt", "pairs.txt.txt")  # Windows hides the extension that Notepad adds.
_ALL = "*"
_LINE = re.compile(rf"""({USE}|{SKIP})["']?[\s:,;]+(.+)""", re.IGNORECASE)


def ruled(file: Path, pictures: Sequence[Picture]) -> tuple[list[Picture], list[str]]:
    """The dive's `pictures` with the file's rulings, and what is wrong with its other lines.

    Of two lines about one picture, the later holds.
    """
    try:
        lines = read_text(file).splitlines()
    except UserError:
        return list(pictures), ["it is not UTF-8 text; save it again with that encoding"]
    rows, problems = {picture.path: picture for picture in pictures}, []
    raws, references = (
        Names([picture.path for picture in pictures if picture.role == role])
        for role in (RAW, REFERENCE)
    )
    for line in lines:
        if not (text := unpadded(line)) or text.startswith("#"):
            continue
        try:
            ruling, paths, raw = _read_line(text, raws, references)
        except UserError as error:
            problems.append(f"the line {line.strip()!r} {error}")
            continue
        for path in paths:
            rows[path] = replace(
                rows[path], ruling=ruling, graded_from=raw or rows[path].graded_from
            )
    return list(rows.values()), problems


def file_for(dive: str) -> str:
    return f"data/{FILE_NAMES[0]}" if dive == LOOSE else f"data/{dive}/{FILE_NAMES[0]}"


def line_to_use(dive: str, reference: str, raw: str | None = None) -> str:
    """The line that overrules the doubts about a reference, and that names its raw picture."""
    paths = [reference, raw] if raw and not is_frame(reference) else [reference]
    return f"{USE} " + " = ".join(path.removeprefix(f"{dive}/") for path in paths)


def line_to_skip(dive: str, reference: str) -> str:
    return f"{SKIP} {reference.removeprefix(f'{dive}/')}"


def add_ruling(root: Path, dive: str, line: str) -> None:
    """At the end of the dive's file, where it overrules earlier lines. `root` is the workspace."""
    if not _LINE.fullmatch(line) or len(line.splitlines()) > 1:
        raise UserError(f"A ruling is one line that starts with {USE} or {SKIP}.")
    file = root / file_for(dive)
    file = next((f for f in file.parent.iterdir() if f.name.lower() in FILE_NAMES), file)
    lines = read_text(file).splitlines() if file.exists() else []
    write_text(file, "".join(f"{each}\n" for each in (*lines, line)))


def _read_line(text: str, raws: Names, references: Names) -> tuple[str, list[str], str | None]:
    """The ruling, the pictures that it is about, and the raw picture that it names, if any."""
    if not (parts := _LINE.fullmatch(text)):
        raise UserError(f"must start with {USE} or {SKIP}, followed by a file's name")
    ruling, name = parts[1].lower(), unpadded(parts[2])
    if name == _ALL:
        return ruling, references.paths, None
    sides = [(name[: cut.start()], name[cut.end() :]) for cut in re.finditer("=", name)]
    for graded, raw in ((references.find(a), raws.find(b)) for a, b in sides if ruling == USE):
        if len(graded) == len(raw) == 1:
            return ruling, graded, raw[0]
        if graded and raw:
            raise UserError("names several pictures; add their folders and extensions")
    # A name with "=" in it must be there in full: half of a pair is not a name.
    found = references.find(name, whole=True) or raws.find(name, whole=True)
    if found := found or ([] if sides else references.find(name) or raws.find(name)):
        return ruling, found, None
    raise UserError(f"names no picture{'s as REFERENCE = RAW' if sides else ''} of this dive")
