"""Looking at pictures for the `pair` stage. Whatever is measured is cached by content."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np

from mixrformer import events
from mixrformer.data.cache import Cache
from mixrformer.data.features import Features, find_features, shrunk
from mixrformer.data.fingerprints import THUMBNAIL
from mixrformer.data.ingest.describing import problem_of, thumbnail_of
from mixrformer.data.manifests import Picture
from mixrformer.data.pairing.alignment import Alignment, pixel_centres
from mixrformer.data.pairing.borders import border_of
from mixrformer.data.pairing.likeness import Likeness, compare
from mixrformer.data.pairing.registration import Registration, register
from mixrformer.data.pairing.views import read_view, shared_thumbnails
from mixrformer.errors import FILE_ERRORS
from mixrformer.parallel import in_parallel
from mixrformer.pictures.capture import editor_of
from mixrformer.pictures.kinds import is_frame
from mixrformer.pictures.reading import read_photo

MIN_AGREEMENT = 0.8  # On a real transect, true pairs have over 0.9 and neighbours under 0.2.
MAX_OVERHANG = 0.05
CLOSE_MATCH = 0.9
_SMALL = 1280  # Up to this longer side, thumbnails can show a shift of about a pixel.
_WORKING_SIDE = 1400  # Or a quarter of the full side, if that is more.
_LEAST_FEATURE_SIDE = 200
_PREVIEW_SIDE = 240


@dataclass(frozen=True)
class Fit:
    """A reference against one raw picture."""

    likeness: Likeness
    """Of the area that they share."""
    alignment: bytes | None = None
    """None for the same frame, and where they could not be registered."""
    agreement: float | None = None
    """This and the next are as in `Registration`. None where they were not registered."""
    overhang: float | None = None

    def holds(self, min_match: float) -> bool:
        """Whether the reference shows that very shot."""
        return self.likeness.match >= min_match and not self.of_a_neighbour

    @property
    def of_a_neighbour(self) -> bool:
        if self.agreement is None or self.overhang is None:
            return False
        return self.agreement < MIN_AGREEMENT or self.overhang > MAX_OVERHANG


class Examiner:
    """Safe to share between threads. A file that can no longer be read is like nothing else."""

    def __init__(self, data: Path, cache: Cache, threads: int = 1) -> None:
        self.data, self.cache, self.threads = data, cache, threads
        self.failures: dict[str, str] = {}
        """By path: why a file that `ingest` could read could not be read again."""
        self._view = lru_cache(maxsize=8 + 2 * threads)(self._read_view)

    def each[T, R](self, work: Callable[[T], R], items: Sequence[T], title: str) -> Iterator[R]:
        """Like `map`, on all threads and with a progress bar."""
        done = in_parallel(work, items, self.threads)
        return events.progress(done, title, len(items)) if items else done

    def fit(self, raw: Picture, reference: Picture) -> Fit:
        def measure() -> dict[str, Any]:
            fit = self._measure(raw, reference)
            return asdict(fit) | {"alignment": fit.alignment and fit.alignment.hex()}

        try:
            found = self.cache.remember(f"fit {raw.sha256} {reference.sha256}", measure)
        except _Unreadable:
            return Fit(Likeness(0, 0, 0, 0, 0))
        alignment = found["alignment"] and bytes.fromhex(found["alignment"])
        return Fit(**found | {"likeness": Likeness(**found["likeness"]), "alignment": alignment})

    def features(self, picture: Picture, most: int, to_register: bool = False) -> Features:
        """At about half its size, and a longer side of at most `most`.

        `to_register` decodes it once, for this and for `fit`.
        """
        side = min(max(longer_side(picture) // 2, _LEAST_FEATURE_SIDE), most)

        def find() -> bytes:
            pixels = self._view(picture) if to_register else self._read(picture, side)
            return find_features(pixels, side, max(300, side * side // 160)).to_bytes()

        try:
            key = f"features {picture.sha256} {side} {to_register}"
            return Features.from_bytes(self.cache.blob(key, find))
        except _Unreadable:
            return Features(np.ones(2), np.empty((0, 4)), np.empty((0, 128), np.uint8))

    def preview(self, picture: Picture) -> np.ndarray:
        """(H, W, 3) uint8, for the data report."""

        def encode() -> bytes:
            small = shrunk(self._view(picture), _PREVIEW_SIDE)
            return bytes(imagecodecs.jpeg8_encode(small, level=90))

        try:
            return imagecodecs.jpeg8_decode(self.cache.blob(f"preview {picture.sha256}", encode))
        except _Unreadable:
            return np.zeros((_PREVIEW_SIDE, _PREVIEW_SIDE, 3), np.uint8)

    def thumbnail(self, picture: Picture) -> np.ndarray:
        return thumbnail_of(self.data, picture, self.cache)

    def editor(self, picture: Picture) -> str:
        """The photo editor that saved it, if its metadata names one."""

        def read() -> str:
            return editor_of(read_photo(self.data / picture.path, THUMBNAIL).metadata)

        try:
            return str(self.cache.remember(f"editor {picture.sha256}", read))
        except FILE_ERRORS as error:
            self.failures[picture.path] = problem_of(error)
            return ""

    def _measure(self, raw: Picture, reference: Picture) -> Fit:
        whole = compare(self.thumbnail(raw), self.thumbnail(reference))
        if _plainly_the_same_frame(whole, raw, reference):
            return Fit(whole)
        ours, theirs = self._view(raw), self._view(reference)
        nearly_same = whole.match >= CLOSE_MATCH and whole.shift * THUMBNAIL < 0.4
        found = register(ours, theirs, nearly_same)
        if not found:
            return Fit(whole)
        fit = Fit(whole, None, found.agreement, found.overhang)
        has_border = any(found.alignment.border) and not any(border_of(ours))
        if _moves_nothing(found, raw) and not has_border:
            # In the same frame, patches that disagree are soft or retouched, and no parallax.
            return fit if found.agreement >= MIN_AGREEMENT else Fit(whole)
        if not (shared := shared_thumbnails(ours, theirs, found.alignment)):
            return Fit(whole)
        aligned = compare(*shared)
        if found.agreement < MIN_AGREEMENT and aligned.match <= whole.match:
            return Fit(whole)
        for picture in (raw, reference):  # While they are still in memory.
            self.preview(picture)
        return replace(fit, likeness=aligned, alignment=found.alignment.to_bytes())

    def _read_view(self, picture: Picture) -> np.ndarray:
        return self._read(picture, max(_WORKING_SIDE, longer_side(picture) // 4))

    def _read(self, picture: Picture, side: int) -> np.ndarray:
        try:
            return read_view(self.data / picture.path, side)
        except FILE_ERRORS as error:
            self.failures[picture.path] = problem_of(error)
            raise _Unreadable from error


class _Unreadable(Exception):
    """Keeps what would follow from a passing failure out of the cache."""


def longer_side(picture: Picture) -> int:
    return max(picture.height or 1, picture.width or 1)


def _plainly_the_same_frame(whole: Likeness, raw: Picture, reference: Picture) -> bool:
    """From the thumbnails alone. Grading looks like a small shift too, the more the less alike."""
    larger = max(longer_side(raw), longer_side(reference))
    if whole.match < CLOSE_MATCH or (larger > _SMALL and not is_frame(raw.path)):
        return False
    by_grading = np.sqrt(max(0, 1 - whole.match**2)) / THUMBNAIL
    return whole.shift <= max(1 / longer_side(raw), by_grading)


def _moves_nothing(found: Registration, raw: Picture) -> bool:
    """Small pictures are often soft, and their corners are not known to a pixel."""
    x, y = pixel_centres(32, 32)
    u, v = Alignment(found.alignment.homography, found.alignment.lens).source(x, y)
    moved = np.hypot((u - x) * (raw.width or 1), (v - y) * (raw.height or 1))
    return bool((moved.mean() if longer_side(raw) <= _SMALL else moved.max()) < 0.6)
