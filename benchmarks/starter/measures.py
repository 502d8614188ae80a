"""Measures of results that have no reference. Pictures are (H, W, 3) uint8."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from benchmarks.starter.target import LUMA

DARK, _CRUSHED, _CLIPPED = 50, 12, 254
_RATIO_TEST, _EPIPOLAR_PIXELS = 0.75, 3.0


def median_luma(picture: np.ndarray) -> float:
    return float(np.median(picture @ LUMA))


def lost_shares(picture: np.ndarray) -> np.ndarray:
    """The percentages of pixels that are crushed, and that are clipped."""
    return 100 * np.array(
        [(picture @ LUMA < _CRUSHED).mean(), (picture.max(-1) >= _CLIPPED).mean()]
    )


def channel_balance(pictures: Sequence[np.ndarray]) -> np.ndarray:
    means = np.mean([picture.mean((0, 1)) for picture in pictures], 0)
    return means / means.mean()


def mean_chroma(picture: np.ndarray) -> complex:
    """a* + b* i, so that its angle is the hue."""
    _, a, b = cv2.cvtColor(picture.astype(np.float32) / 255, cv2.COLOR_RGB2LAB).mean((0, 1))
    return complex(a, b)


def speckle(picture: np.ndarray) -> float:
    """The percentage of pixels that are 20 levels redder, against green, than those around them."""
    redness = picture[..., 0].astype(np.float32) - picture[..., 1]
    return 100 * float((redness - cv2.GaussianBlur(redness, (0, 0), 8) > 20).mean())


def sift_inliers(photos: Sequence[np.ndarray]) -> list[int]:
    """Between each two neighbours: OpenCV's default SIFT, Lowe's ratio test, and RANSAC."""
    sift, matcher = cv2.SIFT.create(), cv2.BFMatcher()
    found = [sift.detectAndCompute(cv2.cvtColor(p, cv2.COLOR_RGB2GRAY), None) for p in photos]
    counts = []
    for (points, features), (next_points, next_features) in pairwise(found):
        nearest = matcher.knnMatch(features, next_features, k=2)
        clear = [best for best, other in nearest if best.distance < _RATIO_TEST * other.distance]
        here = np.array([points[match.queryIdx].pt for match in clear])
        there = np.array([next_points[match.trainIdx].pt for match in clear])
        _, inliers = cv2.findFundamentalMat(here, there, cv2.FM_RANSAC, _EPIPOLAR_PIXELS)
        counts.append(0 if inliers is None else int(inliers.sum()))
    return counts


def grey_world(picture: np.ndarray) -> np.ndarray:
    means = picture.mean((0, 1))
    return (
        (picture * (means.mean() / means).astype(np.float32)).round().clip(0, 255).astype(np.uint8)
    )
