"""A run's pictures: before, after and reference, side by side."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from mixrformer.data.manifests import Pair
from mixrformer.evaluation.baselines import Method
from mixrformer.evaluation.gate import CANDIDATE
from mixrformer.evaluation.scoring import Protocol
from mixrformer.pictures.levels import to_uint8

_PANELS, _SAMPLES, _SIDE = 8, 6, 400


def write_panels(
    folder: Path, scores: pd.DataFrame, tests: Sequence[Pair], enhance: Method, data: Path
) -> None:
    """`panels/` go evenly from the worst result to the best. `samples/` recur from run to run."""
    ranked = scores[scores.method == CANDIDATE].sort_values("psnr").reset_index()
    spread = ranked.loc[np.unique(np.linspace(0, len(ranked) - 1, _PANELS).astype(int))]
    by_path = {pair.raw: pair for pair in tests}
    chosen = {
        f"panels/{i}_{row.psnr:.1f}dB_before-after-reference.jpg": by_path[row.picture]
        for i, row in enumerate(spread.itertuples(), 1)
    }
    by_hash = {f"samples/{str(pair.raw_sha256)[:8]}.jpg": pair for pair in tests}
    chosen |= {name: by_hash[name] for name in sorted(by_hash)[:_SAMPLES]}
    for name, pair in chosen.items():
        raw, reference = Protocol(_SIDE).read(data, pair)
        (folder / name).parent.mkdir(exist_ok=True)
        panel = np.hstack([to_uint8(picture) for picture in (raw, enhance(raw), reference)])
        Image.fromarray(panel).save(folder / name, quality=90)
