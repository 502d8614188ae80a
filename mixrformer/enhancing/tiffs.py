"""Enhancing a TIFF page by page, and a mosaic block by block with one correction for all of it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from mixrformer import events, isolation
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.photos import Correction, telling_measurements
from mixrformer.model.architecture import DETAIL_REACH
from mixrformer.pictures.findings import Findings
from mixrformer.pictures.formats.tiff.pages import Block, Page
from mixrformer.pictures.formats.tiff.reading import opened, sampled
from mixrformer.pictures.formats.tiff.storage import Window
from mixrformer.pictures.formats.tiff.writing import rewrite
from mixrformer.pictures.metadata import Changes
from mixrformer.pictures.photo import MAX_PIXELS, TooLarge

_SAMPLED_SIDE = 512


def enhance_tiff(
    source: Path,
    target: Path,
    engine: Engine,
    changes: Changes,
    field: np.ndarray | None,
    deep: bool,
) -> Findings:
    """`deep` gives 8-bit photos 16 bits. Not those with other bands or a value for empty areas."""
    with opened(source, engine.threads) as tiff:
        owners = {overview: picture for picture in tiff.pictures for overview in picture.overviews}
        corrections: dict[Page, Correction] = {}

        def read(page: Page, window: Window) -> Block:
            height, width = (side.stop - side.start for side in window)
            isolation.allow_for_pixels(height * width)
            block = page.read(window)
            plain = block.pixels is block.samples and all(page.extra_samples)
            if deep and plain and block.samples.dtype == np.uint8:
                block.pixels = block.samples = block.samples * np.uint16(257)
            return block

        def blocks(page: Page) -> Iterator[np.ndarray]:
            owner = page if engine.native else owners.get(page, page)
            if page.is_mosaic and not engine.native:
                if owner is page:
                    small = sampled(page, _SAMPLED_SIDE)
                    corrections[page] = Correction.of(small, engine, field, in_parts=True)
                detail = owner is page and engine.model.arch.detail
                windows = list(page.windows())
                for window in events.progress(windows, source.name, len(windows)):
                    wider = _widened(window, DETAIL_REACH if detail else 0, page.size)
                    yield _enhanced(page, read(page, wider), corrections[owner], detail)[
                        _within(window, wider)
                    ]
                return
            if page.size[0] * page.size[1] > MAX_PIXELS:
                raise TooLarge(
                    f"it is over the limit of {MAX_PIXELS // 10**6} megapixels for a model of the "
                    "paper's recipe; use another model"
                )
            block = read(page, (slice(0, page.size[0]), slice(0, page.size[1])))
            if owner is page:
                photo = replace(page.as_photo(block), pixels=block.pixels)
                corrections[page] = Correction.of(photo, engine, field, bool(page.overviews))
            yield _enhanced(page, block, corrections[owner], detail=owner is page)

        with telling_measurements(tiff.pictures[0].is_grey):
            rewrite(source, tiff, blocks, target, changes, engine.threads)
        return tiff.findings()


def _enhanced(page: Page, block: Block, correction: Correction, detail: bool) -> np.ndarray:
    corner = block.window[0].start, block.window[1].start
    correction.apply(block.pixels, block.empty, corner, page.size, detail)
    return page.with_new_colours(block)


def _widened(window: Window, margin: int, size: tuple[int, int]) -> Window:
    rows, columns = (
        slice(max(0, side.start - margin), min(length, side.stop + margin))
        for side, length in zip(window, size, strict=True)
    )
    return rows, columns


def _within(window: Window, wider: Window) -> Window:
    rows, columns = (
        slice(side.start - outer.start, side.stop - outer.start)
        for side, outer in zip(window, wider, strict=True)
    )
    return rows, columns
