"""Scenes: raw pictures that are too alike to be on both sides of a split."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mixrformer import events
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
    for i, j in _twins(prints, len(old), params.duplicate_similarity):
        scenes.merge(rows[i].sha256, rows[j].sha256)
    return _named(scenes)


def joined(scene_of: dict[str, str], links: Sequence[tuple[str, str]]) -> dict[str, str]:
    scenes = DisjointSet(scene_of)
    for one, other in (*scene_of.items(), *links):
        scenes.merge(one, other)
    return _named(scenes)


def _named(scenes: DisjointSet) -> dict[str, str]:
    return {sha256: name for scene in scenes.subsets() for name in [min(scene)] for sha256 in scene}


def _twins(prints: np.ndarray, first_new: int, threshold: float) -> Iterator[tuple[int, int]]:
    """Just enough links to join each new row to its earlier twins.

    All links would be too many: in a fixed camera's time-lapse, each frame is the twin of all.
    """
    groups = np.arange(len(prints))
    new = prints[first_new:]
    rows = events.progress(similarities(new, prints, own=True), "Finding near-duplicates", len(new))
    for i, row in enumerate(rows, first_new):
        joined = np.unique(groups[:i][row[:i] >= threshold])
        yield from ((i, int(j)) for j in joined)
        if len(joined):
            groups[np.isin(groups, joined)] = i


def _bursts(rows: Sequence[Placement], params: PairParams) -> Iterator[tuple[str, str]]:
    shots = [(r.camera or "", r.captured_at, r.sha256) for r in rows if r.captured_at is not None]
    for (camera, time, sha256), (next_camera, next_time, next_sha256) in pairwise(sorted(shots)):
        if camera == next_camera and next_time - time < params.burst_seconds:
            yield sha256, next_sha256
