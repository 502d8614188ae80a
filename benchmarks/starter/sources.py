"""The published pairs that a starter may learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import sets

# How often each set's pairs are drawn. These two have synthetic inputs, and the first is large.
_WEIGHTS = {"euvp-dark": 0.15, "ufo-120": 0.3}


@dataclass(frozen=True)
class Published:
    pairs: np.ndarray
    """(N, 2, 256, 256, 3) uint8: each raw picture and its reference."""
    weight: float


def load_published(folders: Sequence[Path]) -> list[Published]:
    """All of each set, but for the pictures of any test.txt and their twins in the other sets."""
    usable, tests = {}, []
    for folder in folders:
        splits = sets.load(folder)
        if (folder / "test.txt").exists():
            usable[folder.name] = sets.pictures_of(splits.train, splits.validation)
            tests.extend(sets.pictures_of(splits.test)[:, 0])
        else:
            usable[folder.name] = sets.pictures_of(splits.train, splits.validation, splits.test)

    held_out = sets.fingerprints(tests)
    return [
        Published(sets.unseen(pairs, held_out), _WEIGHTS.get(name, 1))
        for name, pairs in usable.items()
    ]
