"""Scenes: raw pictures that are too alike to be on both sides of a split."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mixrformer.data.fingerprints import similarities, stack
from mixrformer.data.manifests import Placement
from mixrformer.params import PairParams


def group_scenes(
    old: Sequence[Placement],
    new: Sequence[Placement],
    links: Sequence[tuple[str, str]],
    params: PairParams,
) -> dict[str, str]:
    """The scene of each picture, both by hash. Old scenes may merge, and never part."""
    rows = [*old, *new]
    scenes = DisjointSet(row.sha256 for row in rows)
    for one, other in (*((row.sha256, row.scene) for row in old), *links, *_bursts(rows, params)):
        scenes.merge(one, other)
    prints = stack([row.fingerprint for row in rows])
    for start, block in similarities(prints[len(old) :], prints):
        for i, j in np.argwhere(block >= params.duplicate_similarity):
            scenes.merge(new[start + i].sha256, rows[j].sha256)
    return {sha256: name for scene in scenes.subsets() for name in [min(scene)] for sha256 in scene}


def _bursts(rows: Sequence[Placement], params: PairParams) -> Iterator[tuple[str, str]]:
    shots = sorted((r.camera or "", r.captured_at, r.sha256) for r in rows if r.captured_at)
    for (camera, time, sha256), (next_camera, next_time, next_sha256) in pairwise(shots):
        if camera == next_camera and next_time - time < params.burst_seconds:
            yield sha256, next_sha256
