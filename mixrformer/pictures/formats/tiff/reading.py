"""A TIFF file: its pictures, with their masks and overviews, and what it holds besides."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tifffile
from PIL.ExifTags import IFD, Base

from mixrformer import isolation
from mixrformer.errors import NotAPicture, UserError
from mixrformer.files import mapped
from mixrformer.pictures.findings import (
    ALPHA,
    CREDENTIALS,
    INKS,
    LAYERS,
    PREVIEWS,
    Findings,
    depth_contents,
)
from mixrformer.pictures.formats.tiff.pages import BLOCK_PIXELS, Block, Page
from mixrformer.pictures.formats.tiff.storage import Storage
from mixrformer.pictures.kinds import head_of
from mixrformer.pictures.metadata import exif, photoshop, xmp
from mixrformer.pictures.metadata.directories import Directory, Tags, child
from mixrformer.pictures.photo import MAX_PIXELS, Photo

STALE_TAGS = {37724: LAYERS, 52545: CREDENTIALS}
_PREVIEW_REACH = 1 << 16


@dataclass
class Tiff:
    tags: Tags
    pages: list[Page]
    """All of them, the nested ones too."""
    pictures: list[Page]
    """Those to enhance, less their overviews."""

    def findings(self) -> Findings:
        """Of all that was read so far."""
        stores = [page.storage for page in self.pages]
        errors = [error for store in stores for error in store.unreadable.values()]
        cut_short = any(store.cut_short for store in stores)
        if not any(store.read_any for store in stores) and (errors or cut_short):
            raise EOFError("it is truncated") if cut_short else errors[0]
        if cut_short:
            return Findings(damage="its last bytes are missing", cut_short=True)
        damage = f"{len(errors)} of its tiles or strips could not be decoded, and are left black"
        return Findings(damage=damage if errors else None)


def tags_of(path: Path) -> Tags:
    with mapped(path) as data:
        return Tags.read(data)


@contextmanager
def opened(path: Path, threads: int = 1) -> Iterator[Tiff]:
    with _pages(path, threads) as (tags, pages):
        sidecar = path.with_name(f"{path.name}.msk")  # Where GDAL keeps a mask outside the file.
        if not sidecar.is_file():
            yield Tiff(tags, pages, _pictures(pages, []))
            return
        with _pages(sidecar, threads) as (_, masks):
            yield Tiff(tags, pages, _pictures(pages, masks))


def read(path: Path, at_least: int | None) -> Photo:
    """Its first picture. `at_least` lets a mosaic be sampled down to that side."""
    with opened(path) as tiff:
        page = tiff.pictures[0]
        photo = (
            sampled(page, at_least) if at_least and page.is_mosaic else page.as_photo(page.whole())
        )
        return replace(photo, findings=tiff.findings())


def sampled(page: Page, at_least: int) -> Photo:
    """Every so-manyth pixel, read a block at a time."""
    source = page
    if page.size[0] * page.size[1] > MAX_PIXELS:
        fitting = [overview for overview in page.overviews if min(overview.size) >= at_least]
        source = min(fitting, key=lambda overview: overview.size, default=page)
    step = max(1, min(source.size) // at_least)
    places = [
        np.arange(step // 2, side + step // 2, step).clip(max=side - 1) for side in source.size
    ]
    shape, whole = (len(places[0]), len(places[1])), None
    for window in source.windows():
        isolation.allow_for_pixels(BLOCK_PIXELS)
        block = source.read(window)
        if whole is None:
            samples, pixels = (
                np.empty((*shape, a.shape[2]), a.dtype) for a in (block.samples, block.pixels)
            )
            whole, empty = Block(window, samples, pixels, None), np.zeros(shape, bool)
        inside = [
            slice(*np.searchsorted(p, (s.start, s.stop)))
            for p, s in zip(places, window, strict=True)
        ]
        taken = np.ix_(*(p[i] - s.start for p, i, s in zip(places, inside, window, strict=True)))
        whole.samples[*inside], whole.pixels[*inside] = block.samples[taken], block.pixels[taken]
        empty[*inside] = False if block.empty is None else block.empty[taken]
    assert whole
    whole.pixels = np.ascontiguousarray(whole.pixels[..., :3])
    photo = page.as_photo(replace(whole, empty=empty if empty.any() else None))
    return replace(photo, full_size=page.size)


def contents(path: Path) -> set[str]:
    found, pictures = set(), 0
    if b"LAYOUT=IFDS_BEFORE_DATA" in head_of(path):
        found.add("its cloud-optimised layout")
    with _pages(path, 1) as (_, pages):
        for page in pages:
            tags = {code: tag.value for code, tag in page.directory.items()}
            found |= exif.directory_contents(
                Directory(
                    {
                        c: t
                        for c, t in page.directory.items()
                        if c not in STALE_TAGS and c != Base.ImageResources
                    }
                )
            )
            found |= {name for code, name in STALE_TAGS.items() if code in tags}
            found |= xmp.contents(tags.get(Base.XMLPacket, b""))
            found |= photoshop.contents(tags.get(Base.ImageResources, b""))
            found |= depth_contents(int(np.max(page.stored.bitspersample)))
            pictures += not (page.is_mask or page.is_overview)
            parts = {
                ALPHA: any(page.extra_samples),
                "its other bands": page.extra_samples.count(0) > (2 if page.is_banded else 0),
                INKS: page.stored.photometric == tifffile.PHOTOMETRIC.SEPARATED,
                PREVIEWS: _has_preview_after_notes(path, page),
                "its mask": page.is_mask,
                "its overviews": page.is_overview,
                "its other pages": pictures > 1,
            }
            found |= {name for name, there in parts.items() if there}
    return found


def _has_preview_after_notes(path: Path, page: Page) -> bool:
    """Nikon's maker notes point to one that lies past their own end."""
    if not (notes := child(page.directory, IFD.Exif).get(Base.MakerNote)):
        return False
    start = notes.at + len(notes.value)
    with path.open("rb") as file:
        file.seek(start)
        following = file.read(_PREVIEW_REACH)
    pixels_at = min((at for at in page.stored.dataoffsets if at >= start), default=None)
    return bool(exif.EMBEDDED_JPEG.search(following[: pixels_at and pixels_at - start]))


@contextmanager
def _pages(path: Path, threads: int) -> Iterator[tuple[Tags, list[Page]]]:
    tags = tags_of(path)
    pages: list[Page] = []
    if not tags.pages:
        raise EOFError("it is truncated before its list of tags")
    with tifffile.TiffFile(path) as file:
        for number, directory in enumerate(tags.pages):
            nested = directory[Base.SubIFDs].children if Base.SubIFDs in directory else ()
            for own in (directory, *nested):
                file.filehandle.seek(own.at)
                stored = tifffile.TiffPage(file, index=len(pages))
                pages.append(Page(stored, Storage(path, stored, number, threads), tags, own))
        yield tags, pages


def _pictures(pages: list[Page], masks: list[Page]) -> list[Page]:
    """A page of measurements beside a picture is left as it is."""
    masks = [page for page in pages if page.is_mask] + masks
    pictures: list[Page] = []
    for page in (page for page in pages if not page.is_mask):
        page.mask = next((mask for mask in masks if mask.size == page.size), None)
        with suppress(NotAPicture):
            page.check()
            smaller = pictures and page.is_overview and page.size <= pictures[-1].size
            (pictures[-1].overviews if smaller else pictures).append(page)
    if not pictures:
        pages[0].check()
        raise UserError("it holds a mask and no picture; give the picture itself")
    return pictures
