"""Rows of `pairs` for pictures that are saved in a workspace, without running its stages."""

from mixrformer.data.drift import water_of
from mixrformer.data.fingerprints import fingerprint
from mixrformer.data.manifests import Pair
from mixrformer.files import file_hash
from tests.making import save


def saved_row(workspace, dive, name, raw, reference=None):
    """`raw` is of a thumbnail's size."""
    paths, hashes = [None, None], [None, None]
    for i, (role, pixels) in enumerate({"raw": raw, "reference": reference}.items()):
        if pixels is not None:
            paths[i] = f"{dive}/{role}/{name}.png"
            hashes[i] = file_hash(save(workspace.data / paths[i], pixels, compress_level=0))
    marks = {"fingerprint": fingerprint(raw), "water": water_of(raw)}
    return Pair(dive, *paths, None, *hashes, *raw.shape[:2], **marks)
