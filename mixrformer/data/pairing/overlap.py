"""Which graded raw pictures share seabed.

Pictures are linked where their features agree: each to its neighbours in time, and to the few that
an index proposes. Following the links lays a picture's surroundings out around it, which also finds
slivers too thin to register. Where no links join two shots, nearness in time decides.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mixrformer.data.feature_index import FeatureIndex
from mixrformer.data.features import Features, agreeing, matched
from mixrformer.data.manifests import Picture
from mixrformer.data.pairing.examining import Examiner, longer_side
from mixrformer.pictures.kinds import is_frame

SURELY_SECONDS = 4.0
"""One camera's shots that are this close overlap, whatever their pixels say."""
UNLINKED_SECONDS = 20.0
"""So do these, unless links show that they lie apart. A slow ROV clears a frame in this time."""
_BRIDGED_SECONDS = 30.0  # Between graded shots this close, the ungraded ones are linked too.
_PROPOSED = 6
_MOST_LAID_OUT = 200  # Around one picture. More are a fixed camera's, and one scene anyway.
_MARGIN = 0.02  # Of the longer side, around each picture: a wide lens sees more than links say.
Links = dict[str, dict[str, np.ndarray]]
"""By two hashes: the similarity that takes the second picture's lengths to the first's."""
Overlaps = dict[str, dict[str, np.ndarray | None]]
"""By the hashes of two graded raw pictures that share seabed: the (3, 3) map from places in the
first to places in the second. None where only their times say so."""


def find_overlaps(
    graded: Iterable[Picture], ungraded: Sequence[Picture], examiner: Examiner
) -> Overlaps:
    pictures = {str(p.sha256): p for p in sorted(graded, key=lambda p: (str(p.sha256), p.path))}
    overlaps: Overlaps = {sha256: {} for sha256 in pictures}
    if len(pictures) < 2:
        return overlaps
    walks = list(_walks(list(pictures.values()), ungraded))
    everything = pictures | {str(shot.sha256): shot for walk in walks for shot in walk}
    steps = {(str(a.sha256), str(b.sha256)) for walk in walks for a, b in pairwise(walk)}
    links = _links(everything, steps, examiner)

    joined = DisjointSet(everything)
    for one, others in links.items():
        for other in others:
            joined.merge(one, other)
    outlines = {sha256: _outline(picture) for sha256, picture in everything.items()}
    for one, other, seconds in _near_in_time(list(pictures.values())):
        if seconds <= SURELY_SECONDS or not joined.connected(one, other):
            overlaps[one][other] = overlaps[other][one] = None
    for one, picture in pictures.items():
        for other, placed in _around(one, links, outlines):
            if other in pictures:
                back = np.linalg.inv(_to_lengths(picture)) @ placed @ _to_lengths(pictures[other])
                overlaps[one][other], overlaps[other][one] = np.linalg.inv(back), back
    return overlaps


def _in_time_order(pictures: Sequence[Picture]) -> list[list[tuple[float, Picture]]]:
    """A list for each camera."""
    cameras = defaultdict(list)
    for picture in sorted(pictures, key=lambda p: (p.captured_at or 0, str(p.sha256))):
        if picture.captured_at is not None:
            cameras[picture.camera].append((picture.captured_at, picture))
    return list(cameras.values())


def _near_in_time(pictures: Sequence[Picture]) -> Iterator[tuple[str, str, float]]:
    for shots in _in_time_order(pictures):
        for i, (time, one) in enumerate(shots):
            for later, other in shots[i + 1 : i + _MOST_LAID_OUT]:
                if later - time > UNLINKED_SECONDS:
                    break
                yield str(one.sha256), str(other.sha256), later - time


def _walks(graded: Sequence[Picture], ungraded: Sequence[Picture]) -> Iterator[list[Picture]]:
    """From each graded shot to the next, if that is near, by the shots between them."""
    hashes = {picture.sha256 for picture in graded}
    for shots in _in_time_order([*graded, *(p for p in ungraded if p.sha256 not in hashes)]):
        stops = [i for i, (_, shot) in enumerate(shots) if shot.sha256 in hashes]
        for start, end in pairwise(stops):
            if shots[end][0] - shots[start][0] <= _BRIDGED_SECONDS:
                stride = 1 + (end - start) // 12
                yield [shot for _, shot in (*shots[start:end:stride], shots[end])]


def _links(pictures: dict[str, Picture], steps: set[tuple[str, str]], examiner: Examiner) -> Links:
    def features(sha256: str) -> Features:
        picture = pictures[sha256]
        # Fine features link kelp and other soft ground. A video's frames lie closer together.
        fine = longer_side(picture) > 1280 and not is_frame(picture.path)
        return examiner.features(picture, 640 if fine else 320)

    def link(both: tuple[str, str]) -> list[list[float]]:
        if any(pictures[sha256].path in examiner.failures for sha256 in both):
            return []
        key = f"link {both[0]} {both[1]}"
        return examiner.cache.remember(key, lambda: _similarity(*map(features, both)))

    hashes = sorted(pictures)
    index = FeatureIndex(examiner.each(features, hashes, "Looking for shared seabed"))
    votes = examiner.each(lambda sha256: index.votes(features(sha256)), hashes, "Comparing shots")
    proposed = {
        (sha256, hashes[number])
        for sha256, counts in zip(hashes, votes, strict=True)
        for number, _ in counts.most_common(1 + _PROPOSED)
    }
    tried = sorted({(min(both), max(both)) for both in steps | proposed if both[0] != both[1]})
    links: Links = defaultdict(dict)
    for (one, other), rows in zip(tried, examiner.each(link, tried, "Linking shots"), strict=True):
        if rows:
            links[other][one], links[one][other] = np.array(rows), np.linalg.inv(rows)
    return links


def _similarity(one: Features, other: Features) -> list[list[float]]:
    """Empty if they are not linked.

    What stays in place in part of the frame is a logo, a clock or the vehicle, and not seabed. So
    is a thin strip, where most of the frame should agree: a watermark on pictures of two shapes.
    """
    ones, others = matched(one, other)
    still = np.hypot(*(ones - others)[:, :2].T) < 0.005
    cells = np.unique((4 * ones[still, :2] / one.size).astype(int), axis=0)
    if len(cells) < 8:
        ones, others = ones[~still], others[~still]
    link, agree = agreeing(ones, others)
    if not link:
        return []
    thickness = np.sqrt(np.linalg.eigvalsh(np.cov(ones[agree, :2].T))[0].clip(0))
    moved = np.linalg.norm((link.similarity @ (*one.size / 2, 1))[:2] - other.size / 2)
    return [] if thickness < 0.025 and moved < 0.25 else link.similarity.tolist()


def _to_lengths(picture: Picture) -> np.ndarray:
    """(3, 3): from places, which are shares of each side, to shares of the longer side."""
    longer = longer_side(picture)
    return np.diag([(picture.width or 1) / longer, (picture.height or 1) / longer, 1])


def _outline(picture: Picture) -> np.ndarray:
    """(4, 3): the corners with the margin, in homogeneous lengths."""
    right, bottom, _ = _to_lengths(picture).diagonal() + _MARGIN
    near = -_MARGIN
    return np.array([(near, near, 1), (right, near, 1), (right, bottom, 1), (near, bottom, 1)])


def _around(
    start: str, links: Links, outlines: dict[str, np.ndarray]
) -> Iterator[tuple[str, np.ndarray]]:
    """The pictures that lie on `start`, each placed by the fewest links."""
    own = outlines[start][:, :2].astype(np.float32)
    seen, waiting = {start}, deque([(start, np.eye(3))])
    while waiting and len(seen) < _MOST_LAID_OUT:
        picture, placement = waiting.popleft()
        for other, similarity in links.get(picture, {}).items():
            if other not in seen:
                seen.add(other)
                placed = placement @ similarity
                outline = (outlines[other] @ placed.T)[:, :2].astype(np.float32)
                if cv2.intersectConvexConvex(own, outline)[0] > 0:
                    waiting.append((other, placed))
                    yield other, placed
