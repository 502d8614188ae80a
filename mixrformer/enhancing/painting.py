"""Carrying a picture's field out on its full-size pixels: colour first, then detail."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mixrformer.enhancing.detail_pixels import apply_detail
from mixrformer.enhancing.look_pixels import LookNumbers, apply_look
from mixrformer.enhancing.pixels import Frame, Grid, apply_field, in_strips
from mixrformer.model.stored import StoredModel
from mixrformer.pictures.levels import white

if TYPE_CHECKING:  # The MLflow model runs without the codecs that this imports.
    from mixrformer.pictures.gamut import Space

_CACHED_PIXELS = 60_000  # So many, as floats, stay in the processor's cache from step to step.
Reach = tuple[float, float]


class Painter:
    def __init__(self, model: StoredModel) -> None:
        self._look = LookNumbers.of(model.part("look")) if model.arch.look else None
        # A look's gains and mix hold past sRGB. A network's colour maps have never been there.
        self._reach = (-2.0, 2.0) if model.arch.adds_to_a_look else (0.0, 1.0)
        self._detail = model.part("detail")

    def paint(
        self,
        field: np.ndarray,
        picture: np.ndarray,
        out: np.ndarray,
        strength: float,
        space: Space | None,
        threads: int,
        frame: Frame | None = None,
    ) -> None:
        """Contiguous (H, W, 3 or 4) pixels, into `out` or in place. The field lies as they do."""
        if not self._detail:
            self.colour(field, picture, out, strength, space, threads, frame)
            return
        # Sharpening would bring out the rounding of 8 bits.
        coloured = np.empty(out.shape, np.promote_types(out.dtype, np.uint16))
        self.colour(field, picture, coloured, strength, space, threads, frame)
        in_strips(partial(apply_detail, self._detail, coloured, out, strength), out.shape, threads)

    def colour(
        self,
        field: np.ndarray,
        picture: np.ndarray,
        out: np.ndarray,
        strength: float,
        space: Space | None,
        threads: int,
        frame: Frame | None = None,
    ) -> None:
        grid = Grid.over(field, picture.shape, frame)

        def colour_rows(rows: slice, source: np.ndarray, target: np.ndarray) -> None:
            if self._look:
                reach = self._reach if space else (0, 1)
                apply_look(self._look, grid.part(rows), source, target, strength, reach)
            else:
                apply_field(grid.part(rows), source, target, strength)

        def colour_strip(strip: slice) -> None:
            if not space:
                colour_rows(strip, picture[strip], out[strip])
                return
            step = 1 + _CACHED_PIXELS // picture.shape[1]
            for start in range(strip.start, strip.stop, step):
                rows = slice(start, min(start + step, strip.stop))
                through_srgb(
                    space, picture[rows], out[rows], self._reach, partial(colour_rows, rows)
                )

        in_strips(colour_strip, picture.shape, threads)


def through_srgb(
    space: Space,
    picture: np.ndarray,
    out: np.ndarray,
    reach: Reach,
    enhance: Callable[[np.ndarray, np.ndarray], None],
) -> None:
    """`enhance` works in sRGB, on levels within its `reach`. What lies beyond is carried over."""
    extended = space.to_extended(picture)
    within = extended.clip(*reach)
    extended -= within
    enhance(within, within)
    extended += within
    space.from_extended(extended, out)
    out[..., 3:] = picture[..., 3:] * out.dtype.type(white(out.dtype) / white(picture.dtype))
