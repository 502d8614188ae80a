"""Whether a photo of 0.3.0 or before, which has no digest of itself, was edited."""

import hashlib
from pathlib import Path

from mixrformer.pictures.decoding import contents, decode
from mixrformer.pictures.metadata.directories import ASCII, LONG, RATIONAL, Directory, Tags

_OLD_RECORD_TAG = 65_000


def holds_nothing_more(result: Path, again: Path) -> bool:
    """Whether all of it is in the one made `again`, which a later writer lays out otherwise."""
    return _facts(result) <= _facts(again)


def _facts(path: Path) -> set[object]:
    photo = decode(path)
    metadata = photo.metadata
    pixels = hashlib.sha256(photo.pixels.tobytes()).digest()
    others = {value for value in (metadata.xmp, metadata.iptc, metadata.icc) if value}
    parts = contents(path) - {f"the tag {_OLD_RECORD_TAG}"}
    tags = Tags.read(metadata.exif)
    return {pixels, *others, *parts, *_values(tags.first, tags)}


def _values(directory: Directory, tags: Tags) -> set[object]:
    """Texts, and fractions by their value: those releases wrote them in their lowest terms."""
    found: set[object] = set()
    for code, tag in directory.items():
        found = found.union(*(_values(child, tags) for child in tag.children))
        if tag.type == ASCII and code != _OLD_RECORD_TAG:
            found.add((code, tag.value.rstrip(b"\0")))
        elif tag.type == RATIONAL:
            parts = tags.numbers(tag._replace(type=LONG))
            found.add((code, *(a / (b or 1) for a, b in zip(parts[::2], parts[1::2], strict=True))))
    return found
