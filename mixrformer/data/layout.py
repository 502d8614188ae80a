"""What a file's place under `data/` says about it, in our layout and in the published ones."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import PurePosixPath

from mixrformer.text import folded

RAW, REFERENCE, OTHER = "raw", "reference", "other"
DEMO = "demo-simulated"
LOOSE = "."  # The dive of pictures that lie directly in data/.

_FOLDERS = {
    RAW: r"raws?|inputs?|inp|originals?|unedited|before|traina|testa|lrd",
    REFERENCE: r"references?|refs?|edited|edits|graded|exports?|after|gtr?|trainb|testb|hr",
    OTHER: r"masks?",  # UFO-120's saliency masks.
}
_GRADED = {"edited", "edits", "graded", "export", "exports", "exported"}
_NEUTRAL = {
    *("lightroom", "lr", "photoshop", "darktable", "resolve", "my", "final", "colour", "color"),
    *("photos", "pictures", "images", "files", "videos", "jpg", "jpeg", "jpgs", "jpegs", "tiff"),
}


@dataclass(frozen=True)
class Place:
    dive: str
    role: str
    folder: tuple[str, ...]
    """The folders below the dive, less the ones that give the role."""
    stem: str
    name: str


def _names_grades(folder: str) -> bool:
    """Such as "Lightroom exports" or "photos_edited", but not "to be graded" or "raw export"."""
    words = set(re.findall(r"[^\W\d_]+", folder))
    return bool(words & _GRADED) and words <= _GRADED | _NEUTRAL


def _role(folder: str) -> str | None:
    # UIEB's folders end in their size: raw-890, reference-890.
    found = (r for r, names in _FOLDERS.items() if re.fullmatch(rf"({names})(-\d+)?", folder))
    return next(found, None)


def place_of(relative: str) -> Place:
    """A picture in no folder with a known role is a raw one."""
    path = PurePosixPath(relative)
    folders = [folded(part) for part in path.parts[:-1]]
    dive = LOOSE
    if folders and not _role(folders[0]):
        dive, folders = unicodedata.normalize("NFC", path.parts[0]), folders[1:]
    folders = [REFERENCE if _names_grades(folder) else folder for folder in folders]
    roles = [role for folder in folders if (role := _role(folder))]
    role = roles[-1] if roles else RAW
    if role == REFERENCE and "unpaired" in map(folded, path.parts):
        role = OTHER  # EUVP's Unpaired/trainB shows other scenes than its trainA.
    rest = tuple(folder for folder in folders if not _role(folder))
    return Place(dive, role, rest, folded(path.stem), folded(path.name))
