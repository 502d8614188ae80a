"""The metadata that any photo format may hold."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from PIL import ExifTags, Image

from mixrformer.pictures.metadata import exif, photoshop, xmp


@dataclass(frozen=True)
class Changes:
    """What a result's metadata gains and loses."""

    record: bytes = b""
    remove_location: bool = False


@dataclass(frozen=True)
class Metadata:
    exif: bytes = b""
    """A TIFF structure, without JPEG's "Exif" prefix."""
    xmp: bytes = b""
    icc: bytes = b""
    """Its own colour profile, or one that stands for what the file says of its colours."""
    iptc: bytes = b""

    @cached_property
    def tags(self) -> Image.Exif:
        """The EXIF's values. What cannot be read of it is missing here, and is still copied."""
        tags = Image.Exif()
        with suppress(Exception):
            tags.load(self.exif)
        return tags

    def details(self, directory: ExifTags.IFD) -> dict[int, object]:
        with suppress(Exception):
            return self.tags.get_ifd(directory)
        return {}


def edited(metadata: Metadata, changes: Changes) -> Metadata:
    """Without claims on the old pixels; on request, with only what is known to tell no place."""
    private = changes.remove_location
    return replace(
        metadata,
        exif=(exif.without_location if private else exif.without_previews)(metadata.exif),
        xmp=xmp.edited(metadata.xmp, private),
        iptc=photoshop.iptc_without_location(metadata.iptc) if private else metadata.iptc,
    )


def contents_of(metadata: Metadata) -> set[str]:
    """A phrase for each thing that it holds, to compare a result with its original."""
    others = {"its colour profile": metadata.icc, "its IPTC": metadata.iptc}
    found = exif.contents(metadata.exif) | xmp.contents(metadata.xmp)
    return found | {name for name, value in others.items() if value}
