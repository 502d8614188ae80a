"""Graded pictures that lie among the raw ones, because their folder's name is not one we know."""

from collections.abc import Iterator, Sequence

import numpy as np

from mixrformer.data.drift import stack_waters
from mixrformer.data.fingerprints import similarities, stack
from mixrformer.data.layout import LOOSE
from mixrformer.data.manifests import Pair
from mixrformer.data.pairing.pairs import ungraded_dives

_SAMPLE = 500
_SAME_FRAME = 0.85
_MORE_CONTRAST = 1.15
_FEWEST = 3


def misplaced_grades(rows: Sequence[Pair]) -> Iterator[str]:
    """Advice for each dive without references in which many pictures are clearer twins."""
    for dive, frames in ungraded_dives(rows).items():
        prints = stack([frame.fingerprint for frame in frames])
        levels = stack_waters([frame.water for frame in frames]).astype(int)
        contrast = (levels[:, -3:] - levels[:, :3]).sum(1)
        sample = slice(None, None, 1 + len(frames) // _SAMPLE)
        alike = np.stack(list(similarities(prints[sample], prints)))
        grades = (alike > _SAME_FRAME) & (contrast[sample, None] > _MORE_CONTRAST * contrast)
        # A grade has one twin. A fixed camera's frame in better light has many.
        grades &= (alike > _SAME_FRAME).sum(1, keepdims=True) == 2
        if grades.sum() >= _FEWEST:
            grade, raw = (index[0] for index in grades.nonzero())
            folder = "data/reference/" if dive == LOOSE else f"data/{dive}/reference/"
            yield (
                f"{frames[sample][grade].raw} looks like a grade of {frames[raw].raw}, but counts "
                f"as a raw picture. Put the graded pictures in {folder}"
            )
