"""Finding how a reference lies on a raw picture, to a fraction of a pixel.

Features give a first guess. Then patches are tracked from the reference to the warped raw picture,
from coarse to fine, and the alignment is fitted to those that agree. A retouched patch does not.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from mixrformer.data.features import agreeing, find_features, grey_of, matched, shrunk, texture
from mixrformer.data.pairing import fitting
from mixrformer.data.pairing.alignment import Alignment, Lens, inside, pixel_centres
from mixrformer.data.pairing.borders import border_of, flat_areas
from mixrformer.data.pairing.views import warped

_PATCH = 21  # Pixels a side.
_GRID = 32  # Patches along the longer side.
_FEWEST = 10
_ALIKE = 0.6  # The correlation from which a patch counts as found.
_IN_PLACE = 0.5  # Pixels, at the size at which the pictures are given.
_COARSE = 320


@dataclass(frozen=True)
class Registration:
    alignment: Alignment
    agreement: float
    """The share of the found patches that lie in place. Parallax makes it low for a neighbour."""
    overhang: float
    """How much more of the reference lies beyond one edge of the raw picture than the opposite."""


@dataclass(frozen=True)
class _Tracks:
    """The patches that were found, as `fitting` takes them."""

    theirs: np.ndarray
    ours: np.ndarray
    pixel: float
    """In the raw picture's longer sides."""


def register(raw: np.ndarray, reference: np.ndarray, nearly_same: bool) -> Registration | None:
    """Both are RGB uint8. None if they have nothing in common.

    `nearly_same` says to try the whole frame first, which spares the features.
    """
    whole = Alignment(np.eye(3), Lens(aspect=raw.shape[1] / raw.shape[0]))
    if nearly_same:
        found = _refined(raw, reference, whole, from_afar=False)
        if found and found.agreement > 0.9:
            return found
    start = _first_guess(raw, reference, whole.lens) or whole
    return _refined(raw, reference, start, from_afar=True)


def _refined(
    raw: np.ndarray, reference: np.ndarray, start: Alignment, from_afar: bool
) -> Registration | None:
    ours, theirs = grey_of(raw), grey_of(reference)
    alignment = replace(start, border=border_of(reference))
    finest = min(max(theirs.shape), max(ours.shape) * _extent(start, theirs.shape))
    coarse = [(_COARSE, fitting.ROUGH), (_COARSE, fitting.GENERAL)] if from_afar else []
    rounds = [*coarse, (finest / 2, fitting.GENERAL), *[(finest, fitting.GENERAL)] * 3]
    for number, (side, shape) in enumerate(rounds):
        tracks = _track(ours, shrunk(theirs, min(max(side, _COARSE), finest)), alignment)
        if not tracks:
            return None
        both, before = (tracks.theirs, tracks.ours), alignment
        shape = shape if len(tracks.ours) > 60 else fitting.AFFINE
        alignment = fitting.robust_fit(alignment, *both, shape, tracks.pixel / 4)
        if number > len(coarse):
            # Another round pays only while strong distortion still moves the corners.
            placed = np.stack(alignment.source(*tracks.theirs.T), 1)
            settled = fitting.misses(before, tracks.theirs, placed).max() < tracks.pixel / 2
            if settled or np.median(fitting.misses(alignment, *both)) > tracks.pixel:
                break
    assert tracks
    return _settled(alignment, tracks, theirs)


def _first_guess(raw: np.ndarray, reference: np.ndarray, lens: Lens) -> Alignment | None:
    """Few features are enough, unless the crop is tight or the picture bare."""
    for side, count, enough in ((_COARSE, 600, 20), (800, 3000, 0)):
        ours, theirs = (find_features(pixels, side, count) for pixels in (raw, reference))
        options = []
        for mirror, features in enumerate((theirs, theirs.mirrored())):
            keypoints = matched(features, ours)
            link, agree = agreeing(*keypoints)
            if link and (link.matches >= enough or max(*raw.shape, *reference.shape) <= side):
                options.append((link, agree, mirror, keypoints))
        if options or max(*raw.shape, *reference.shape) <= side:
            break
    if not options:
        return None
    link, agree, mirror, (their_points, our_points) = max(options, key=lambda o: o[0].matches)
    to_lengths = np.diag([*theirs.size, 1.0])
    their_places, our_places = their_points[:, :2] / theirs.size, our_points[:, :2] / ours.size
    if mirror:
        to_lengths[0] = -theirs.size[0], 0, theirs.size[0]
        their_places[:, 0] = 1 - their_places[:, 0]
    back = np.diag([*(1 / ours.size), 1]) @ link.similarity @ to_lengths
    guess = Alignment(np.linalg.inv(back), lens)
    # Under strong distortion only the middle agrees at first. Each fit takes in more.
    for tolerance in (0.03, 0.015):
        shape = fitting.ROUGH if agree.sum() >= 30 else fitting.AFFINE
        guess = fitting.robust_fit(guess, their_places[agree], our_places[agree], shape, 0.003)
        agree = fitting.misses(guess, their_places, our_places) < tolerance
        if agree.sum() < 4:
            return None
    return guess


def _extent(alignment: Alignment, shape: tuple[int, ...]) -> float:
    """The length of the reference's longer side, in the raw picture's longer sides."""
    aspect = alignment.lens.aspect
    area = aspect / max(aspect, 1) ** 2 / abs(np.linalg.det(alignment.homography[:2, :2]))
    return float(np.sqrt(area * max(shape) / min(shape)))


def _track(ours: np.ndarray, theirs: np.ndarray, alignment: Alignment) -> _Tracks | None:
    height, width = theirs.shape
    if min(height, width) <= _PATCH + 2:
        return None
    pixel = _extent(alignment, theirs.shape) / max(height, width)
    u, v = pixel_centres(height, width)
    x, y = alignment.source(u, v)
    shown = inside(x, y) & alignment.within_border(u, v)
    target, moved = (
        texture(cv2.GaussianBlur(grey, (0, 0), 0.8), 3)
        for grey in (theirs, warped(shrunk(ours, max(1 / pixel, _PATCH)), x, y))
    )
    square = np.ones((_PATCH + 2,) * 2, np.uint8)
    usable = cv2.erode(shown.astype(np.uint8), square, borderValue=(0,))
    margin, step = _PATCH // 2 + 1, max(max(height, width) / _GRID, _PATCH / 3)
    columns, rows = (
        np.linspace(margin, side - 1 - margin, round(side / step)).round()
        for side in (width, height)
    )
    points = np.stack(np.meshgrid(columns, rows), -1).reshape(-1, 2).astype(np.float32)
    points = points[usable[points[:, 1].astype(int), points[:, 0].astype(int)] > 0]
    if len(points) < _FEWEST:
        return None
    found, status, _ = cv2.calcOpticalFlowPyrLK(
        target, moved, points, points.copy(), winSize=(_PATCH, _PATCH), maxLevel=1
    )
    alike = _correlations(target, points, moved, found) * status.ravel()
    good = alike >= _ALIKE
    if good.sum() < max(_FEWEST, 0.1 * len(points)):
        return None
    their_places, found_places = ((p[good] + 0.5) / (width, height) for p in (points, found))
    our_places = np.stack(alignment.source(*found_places.T), 1)
    return _Tracks(their_places, our_places, pixel)


def _correlations(
    one: np.ndarray, places: np.ndarray, other: np.ndarray, other_places: np.ndarray
) -> np.ndarray:
    """Of the patches around the places, which are in pixels."""
    down, across = (np.indices((_PATCH, _PATCH), np.float32) - _PATCH // 2).reshape(2, 1, -1)
    a, b = (
        cv2.remap(grey, at[:, :1] + across, at[:, 1:] + down, cv2.INTER_LINEAR).astype(np.float32)
        for grey, at in ((one, places), (other, other_places))
    )
    a, b = a - a.mean(1, keepdims=True), b - b.mean(1, keepdims=True)
    return (a * b).sum(1) / np.sqrt((a * a).sum(1) * (b * b).sum(1) + 1)


def _settled(alignment: Alignment, tracks: _Tracks, theirs: np.ndarray) -> Registration:
    """With the simplest alignment that fits the patches in place, and no further than they go."""
    missed = fitting.misses(alignment, tracks.theirs, tracks.ours) / tracks.pixel
    close = missed <= max(3 * np.median(missed), 0.1)
    alignment = fitting.simplest_fit(alignment, tracks.theirs[close], tracks.ours[close])
    in_place = fitting.misses(alignment, tracks.theirs, tracks.ours) < _IN_PLACE * tracks.pixel
    lens = alignment.lens
    furthest = np.nanmax(lens.radius(*lens.correct(*tracks.ours[close].T)), initial=0)
    lens = replace(lens, reach=float(furthest * (1.5 if len(lens.terms) <= 2 else 1.1)))
    alignment = replace(alignment, lens=lens)
    return Registration(alignment, float(in_place.mean()), _overhang(alignment, theirs))


def _overhang(alignment: Alignment, theirs: np.ndarray) -> float:
    """A RAW twin shows a little more all round. A neighbour shows more on one side."""
    small = shrunk(theirs, 160)
    u, v = pixel_centres(*small.shape)
    pictured = alignment.within_border(u, v) & ~flat_areas(small)
    beyond = [
        np.mean(pictured & (places > 1)) - np.mean(pictured & (places < 0))
        for places in alignment.source(u, v)
    ]
    return float(np.abs(beyond).max())
