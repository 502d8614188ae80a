"""The thumbnails that ingest has cached, for the rows of `pairs`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mixrformer.data.cache import Cache
from mixrformer.data.fingerprints import THUMBNAIL
from mixrformer.data.ingest.describing import thumbnail_of
from mixrformer.data.layout import RAW, REFERENCE
from mixrformer.data.manifests import Pair, Picture
from mixrformer.data.pairing.alignment import Alignment, inside
from mixrformer.errors import FILE_ERRORS


@dataclass(frozen=True)
class Grade:
    """A graded pair's thumbnails, both on the raw picture's grid."""

    raw: np.ndarray
    reference: np.ndarray
    shared: np.ndarray
    """(THUMBNAIL, THUMBNAIL) bool: where the reference shows the raw picture."""


def spread[T](items: Sequence[T], most: int) -> list[T]:
    """At most `most` of them, evenly from the first to the last."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]


def raw_thumbnail(data: Path, row: Pair, cache: Cache) -> np.ndarray | None:
    """None if it is not cached and the file cannot be read any more, which ingest will report."""
    return _thumbnail(data, Picture(str(row.raw), row.dive, RAW, sha256=row.raw_sha256), cache)


def grade_of(data: Path, pair: Pair, cache: Cache) -> Grade | None:
    """None as in `raw_thumbnail`, and if the two pictures share next to nothing."""
    graded = Picture(str(pair.reference), pair.dive, REFERENCE, sha256=pair.reference_sha256)
    raw, reference = raw_thumbnail(data, pair, cache), _thumbnail(data, graded, cache)
    if raw is None or reference is None:
        return None
    if not pair.alignment:
        return Grade(raw, reference, np.ones(raw.shape[:2], bool))
    middles = (np.arange(THUMBNAIL) + 0.5) / THUMBNAIL
    x, y = Alignment.of(pair).locate(*np.meshgrid(middles, middles))
    shared = inside(x, y)
    x, y = ((THUMBNAIL * places - 0.5).astype(np.float32) for places in (x, y))
    laid_over = cv2.remap(reference, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return Grade(raw, laid_over, shared) if shared.sum() >= THUMBNAIL else None


def _thumbnail(data: Path, picture: Picture, cache: Cache) -> np.ndarray | None:
    try:
        return thumbnail_of(data, picture, cache).copy()  # The pixel loops want to own it.
    except FILE_ERRORS:
        return None
