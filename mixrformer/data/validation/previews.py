"""The pictures of the data report, within a limit on the page's size."""

from collections.abc import Sequence

import cv2
import numpy as np

from mixrformer.data.manifests import Pair, Picture
from mixrformer.data.pairing.alignment import Alignment, inside, pixel_centres
from mixrformer.data.pairing.examining import Examiner
from mixrformer.data.pairing.views import warped
from mixrformer.pages import data_url
from mixrformer.pictures.levels import fitted, resize

_MOST_BYTES = 10_000_000  # Keeps the page of a very large archive small enough to open.
_LARGE_BYTES = 500_000  # After so many, pairs that need no aligning get thumbnails.
_OUTLINE = (255, 220, 0)


class Previews:
    """Each method gives (path, data URL) rows, and none once the page is full."""

    def __init__(self, pictures: Sequence[Picture], examiner: Examiner) -> None:
        self._by_path, self._examiner = {picture.path: picture for picture in pictures}, examiner
        self._bytes = 0

    @property
    def full(self) -> bool:
        return self._bytes >= _MOST_BYTES

    def of_files(self, paths: Sequence[str | None], large: bool = False) -> list[tuple[str, str]]:
        """A `large` one is worth enlarging, and takes a decoding."""
        if self.full:
            return []
        picture_of = self._examiner.preview if large else self._thumbnail
        return [(path, self._url(picture_of(self._by_path[path]))) for path in paths if path]

    def of_pair(self, pair: Pair) -> list[tuple[str, str]]:
        """If aligned: the crop's outline on the raw picture, and the reference laid on it."""
        if self.full or not (pair.alignment and pair.raw and pair.reference):
            return self.of_files([pair.raw, pair.reference], large=self._bytes < _LARGE_BYTES)
        paths = pair.raw, pair.reference
        raw, reference = (self._examiner.preview(self._by_path[path]) for path in paths)
        u, v = Alignment.of(pair).locate(*pixel_centres(*raw.shape[:2]))
        shared = inside(u, v)
        overlaid = np.where(shared[..., None], warped(reference, u, v), raw)
        contours, _ = cv2.findContours(
            shared.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        outlined = cv2.drawContours(raw.copy(), contours, -1, _OUTLINE)
        return [(pair.raw, self._url(outlined)), (pair.reference, self._url(overlaid))]

    def _thumbnail(self, picture: Picture) -> np.ndarray:
        size = fitted((96 * (picture.height or 1), 96 * (picture.width or 1)), 96)
        return resize(self._examiner.thumbnail(picture), size)

    def _url(self, pixels: np.ndarray) -> str:
        url = data_url(pixels)
        self._bytes += len(url)
        return url
