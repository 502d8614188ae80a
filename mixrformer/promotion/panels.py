"""A run's pictures: before, after and reference, side by side."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path, PurePath

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageOps

from mixrformer.data.aligned import AlignedPair
from mixrformer.data.manifests import Pair
from mixrformer.evaluation.gate import CANDIDATE
from mixrformer.evaluation.scoring import Source
from mixrformer.pictures.levels import fitted, to_uint8

_WORST, _SPREAD, _SAMPLES, _SIDE = 5, 4, 6, 400
_CAPTION = 20  # Pixels.
_ROW = 3 * _SIDE, 3 * _SIDE // 4


def write_panels(
    folder: Path, scores: pd.DataFrame, tests: Sequence[Pair], enhance: Source, data: Path
) -> None:
    """`panels/` are the worst results, and then go evenly to the best. Each bears its name.

    The pictures of `samples.jpg` recur from run to run. MLflow compares no file in a folder.
    """

    @cache
    def panel(pair: Pair) -> Image.Image:
        aligned = AlignedPair.read(data, pair, fitted((pair.height or 1, pair.width or 1), _SIDE))
        raw, grid = aligned.raw.shown(), [np.arange(length) for length in aligned.size]
        reference, shared = aligned.overlay(*grid)
        pictures = raw, enhance(pair, raw), reference * shared[..., None]
        return Image.fromarray(np.hstack([to_uint8(picture) for picture in pictures]))

    ranked = scores[scores.method == CANDIDATE].sort_values("psnr").reset_index()
    worst = np.arange(min(_WORST, len(ranked)))
    others = np.linspace(worst[-1], len(ranked) - 1, _SPREAD + 1).astype(int)
    spread = ranked.loc[np.union1d(worst, others)]
    by_path = {pair.raw: pair for pair in tests}
    (folder / "panels").mkdir()
    for i, row in enumerate(spread.itertuples(), 1):
        stem = re.sub(r"[^\w-]+", "-", PurePath(row.picture).name, flags=re.ASCII)[-60:]
        named = ImageOps.expand(panel(by_path[row.picture]), (0, _CAPTION, 0, 0))
        caption = f"Before, after and reference of {' '.join(row.picture.split())}"
        ImageDraw.Draw(named).text((4, 2), caption, font_size=_CAPTION - 6)
        named.save(folder / f"panels/{i}_{row.psnr:.1f}dB_{stem}.jpg", quality=90)

    samples = map(panel, sorted(tests, key=lambda pair: str(pair.raw_sha256))[:_SAMPLES])
    sheet = np.vstack([np.asarray(ImageOps.pad(sample, _ROW)) for sample in samples])
    Image.fromarray(sheet).save(folder / "samples.jpg", quality=90)
