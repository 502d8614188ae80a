"""Grades and rows of `pairs` from pictures of a thumbnail's size, without running any stage."""

import numpy as np

from mixrformer.data.drift import stack_waters, water_of
from mixrformer.data.fingerprints import fingerprint
from mixrformer.data.manifests import Pair
from mixrformer.data.thumbnails import Grade
from mixrformer.enhancing.doubt import Doubter
from mixrformer.files import file_hash
from tests.making import save


def whole_grades(raws, references):
    whole = np.ones(raws[0].shape[:2], bool)
    return [Grade(*pair, whole) for pair in zip(raws, references, strict=True)]


def doubter_of(raws, references, enhance):
    waters = stack_waters([*map(water_of, raws)])
    return Doubter(whole_grades(raws, references), [*map(enhance, raws)], waters)


def share_found(doubts, errors):
    """The share of the truly worst tenth that lies in the most doubted fifth."""
    worst, doubted = (np.argsort(-x)[: round(len(x) / n)] for x, n in ((errors, 10), (doubts, 5)))
    return np.isin(worst, doubted).mean()


def saved_row(workspace, dive, name, raw, reference=None):
    paths, hashes = [None, None], [None, None]
    for i, (role, pixels) in enumerate({"raw": raw, "reference": reference}.items()):
        if pixels is not None:
            paths[i] = f"{dive}/{role}/{name}.png"
            hashes[i] = file_hash(save(workspace.data / paths[i], pixels, compress_level=0))
    marks = {"fingerprint": fingerprint(raw), "water": water_of(raw)}
    return Pair(dive, *paths, None, *hashes, *raw.shape[:2], **marks)
