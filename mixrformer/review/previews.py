"""The JPEGs that a page shows: before, after, and with adjustments that are not yet saved."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import cv2
import diskcache
import numpy as np

from mixrformer.data.layout import place_of
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.jobs import job_for
from mixrformer.files import claimed, digest, file_state, written_whole
from mixrformer.isolation import Isolated
from mixrformer.pictures.orientation import upright
from mixrformer.review.adjustments import Adjustments
from mixrformer.review.corrections import Corrections, in_eight_bits
from mixrformer.review.developing import Developer, shrunk
from mixrformer.review.listing import file_in, inside
from mixrformer.review.models import Models
from mixrformer.workspace import Workspace

Side = Literal["before", "after"]
Size = Literal["thumbnail", "screen", "full"]
_LONGEST: dict[Size, int] = {"thumbnail": 400, "screen": 2000, "full": 16_000}
_ADJUSTED_SIDE = 2000
_USUAL, _FINE = 92, 98  # Qualities of JPEG.
_KEPT_BYTES = 1_000_000_000
_CRUSHED, _CLIPPED = 3, 254
_PICKED = 3  # Pixels to each side.
_DEVELOPED_KEPT, _PROXIES_KEPT = 4, 20


@dataclass(frozen=True)
class View:
    file: Path
    engine: Engine | None
    """Enhances the file on its way, where there is no result to show."""
    size: Size
    clipping: bool

    @property
    def key(self) -> str:
        model = self.engine and (self.engine.model.id, self.engine.strength)
        return digest([str(self.file), file_state(self.file), model, self.size, self.clipping])


class Previews:
    """The latest gigabyte of them is kept on disk, and a few photos that are adjusted in memory."""

    def __init__(
        self, workspace: Workspace, models: Models, developer: Developer, corrections: Corrections
    ) -> None:
        self._workspace, self._models = workspace, models
        self._developer, self._corrections = developer, corrections
        self._kept = diskcache.Cache(workspace.state("previews"), size_limit=_KEPT_BYTES)
        self._developed: dict[str, np.ndarray] = {}
        self._fitted: tuple[Any, Any, Any] = None, None, None
        self._developing = threading.Lock()

    def after_file(self, path: str) -> Path | None:
        """Its correction, or else its result; None before it has either."""
        source, place = self._workspace.data / inside(path), self._workspace.enhanced / path
        results = (job_for(source, place, format).target for format in ("same", "jpeg", "tiff"))
        latest = sorted(filter(Path.is_file, results), key=lambda file: -file.stat().st_mtime)
        return next(filter(Path.is_file, (self._corrections.file_of(path), *latest)), None)

    def view(self, path: str, side: Side, size: Size, clipping: bool, version: int | None) -> View:
        """A `version` enhances it anew, in place of the result that is there."""
        if side == "after" and not version and (after := self.after_file(path)):
            return View(after, None, size, clipping)
        source, dive = file_in(self._workspace.data, path), place_of(path).dive
        if side == "before":
            return View(source, None, size, clipping)
        models = self._models
        engine = models.version_for_dive(version, dive) if version else models.for_dive(dive)
        return View(source, engine, size, clipping)

    def kept(self, view: View) -> bytes | None:
        return self._kept.get(view.key)

    def make(self, view: View) -> bytes:
        key, pixels = view.key, self._developer.shown(view.file, _LONGEST[view.size])
        quality = _FINE if view.size == "full" else _USUAL
        picture = _jpeg(view.engine(pixels) if view.engine else pixels, view.clipping, quality)
        if view.size != "full":
            self._kept.set(key, picture)
        return picture

    def playable(self, video: Path) -> Path:
        """A proxy of it, as a file: a browser seeks by asking for ranges."""
        from mixrformer.review.videos import proxy_of

        folder = self._workspace.state("proxies")
        proxy = folder / f"{digest([str(video), file_state(video)])}.webm"
        with claimed(proxy):
            if not proxy.exists():
                earlier = sorted(folder.glob("*.webm"), key=lambda file: file.stat().st_mtime)
                for old in earlier[:-_PROXIES_KEPT]:
                    old.unlink(missing_ok=True)
                with Isolated(proxy_of) as make, written_whole(proxy) as partial:
                    partial.write_bytes(make(video))
        return proxy

    def adjusted(
        self, path: str, adjustments: Adjustments, room: tuple[int, int] | None, clipping: bool
    ) -> bytes:
        """Fitted into the `room` (height, width), so as to be quick; or else at full size."""
        pixels = self._unadjusted(path, full=not room)
        if room:
            source, made_for, fitted = self._fitted
            if source is not pixels or made_for != room:
                scale = min(np.divide(room, pixels.shape[:2]))
                fitted = shrunk(pixels, max(1, round(scale * max(pixels.shape[:2]))))
                self._fitted = pixels, room, fitted
            pixels = fitted
        return _jpeg(in_eight_bits(adjustments(pixels)), clipping, _FINE)

    def colour_at(self, path: str, x: float, y: float) -> np.ndarray:
        """Unadjusted, in 0..1, around a place given as shares of the width and the height."""
        pixels = self._unadjusted(path, full=False)
        row, column = (np.array([y, x]) * np.subtract(pixels.shape[:2], 1)).astype(int)
        rows, columns = (slice(max(0, at - _PICKED), at + _PICKED + 1) for at in (row, column))
        return pixels[rows, columns].mean((0, 1)) / 65535

    def _unadjusted(self, path: str, full: bool) -> np.ndarray:
        """Shrunk from the full-size result, so that it has the saved grade's colours."""
        source, engine = file_in(self._workspace.data, path), self._corrections.engine_for(path)

        def developed() -> np.ndarray:
            photo = self._developer.developed(source, engine)
            pixels = photo.pixels if full else shrunk(photo.pixels, _ADJUSTED_SIDE)
            return np.ascontiguousarray(upright(pixels, photo.orientation))

        return self._remembered(
            View(source, engine, "full" if full else "screen", False), developed
        )

    def _remembered(self, view: View, make: Callable[[], np.ndarray]) -> np.ndarray:
        if (pixels := self._developed.get(key := view.key)) is not None:
            return pixels
        with self._developing:
            if key not in self._developed:
                earlier = list(self._developed.items())[1 - _DEVELOPED_KEPT :]
                self._developed = {k: p for k, p in earlier if max(p.shape) <= _ADJUSTED_SIDE}
                self._developed[key] = make()
            return self._developed[key]


def _jpeg(pixels: np.ndarray, clipping: bool, quality: int) -> bytes:
    """With `clipping`: red where a channel is clipped, and blue where all are crushed."""
    shown = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    if clipping:
        shown[cv2.inRange(pixels, (0, 0, 0), (_CLIPPED - 1,) * 3) == 0] = 0, 0, 255
        shown[cv2.inRange(pixels, (0, 0, 0), (_CRUSHED,) * 3) != 0] = 255, 90, 0
    full_colour = cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
    return cv2.imencode(".jpg", shown, [cv2.IMWRITE_JPEG_QUALITY, quality, *full_colour])[
        1
    ].tobytes()
