"""SIFT features, by which part of one picture is recognised in another."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from mixrformer.pictures.levels import fitted

_RECORD = np.dtype([("keypoint", "<f4", 4), ("descriptor", "u1", 128)])
_RATIO = 0.92  # A match is this much nearer than the next best.
_TOLERANCE = 0.03  # Of the longer side: room for parallax and for a lens's distortion.
_FEWEST = 6


@dataclass(frozen=True)
class Features:
    """The strongest first. Lengths are in the picture's longer sides."""

    size: np.ndarray
    """The picture's width and height."""
    keypoints: np.ndarray
    """(N, 4): x, y, diameter, and direction in radians."""
    descriptors: np.ndarray
    """(N, 128) uint8."""

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        records = np.frombuffer(stored, _RECORD, offset=8)
        return cls(np.frombuffer(stored, "<f4", 2), records["keypoint"], records["descriptor"])

    def to_bytes(self) -> bytes:
        records = np.empty(len(self.keypoints), _RECORD)
        records["keypoint"], records["descriptor"] = self.keypoints, self.descriptors
        return self.size.astype("<f4").tobytes() + records.tobytes()

    def mirrored(self) -> Features:
        """Those of the picture flipped left to right."""
        keypoints = self.keypoints * (-1, 1, 1, -1) + (self.size[0], 0, 0, np.pi)
        # A descriptor is 4x4 cells of 8 directions, all relative to the keypoint's own.
        cells = self.descriptors.reshape(-1, 4, 4, 8)[:, ::-1, :, -np.arange(8)]
        return Features(self.size, keypoints, cells.reshape(-1, 128))


@dataclass(frozen=True)
class Link:
    """How one picture lies on another."""

    similarity: np.ndarray
    """(3, 3): turns, scales and shifts the one's lengths to the other's."""
    matches: int


def texture(grey: np.ndarray, radius: float) -> np.ndarray:
    """uint8: detail finer than `radius` pixels at even contrast, however dark or graded."""
    levels = np.sqrt(grey + np.float32(2))
    detail = levels - cv2.GaussianBlur(levels, (0, 0), radius)
    window = (2 * round(3 * radius) + 1,) * 2
    contrast = np.sqrt(np.abs(cv2.blur(detail * detail, window)))
    even = 128 + 45 * detail / (contrast + 0.15 * contrast.mean() + 1e-3)
    return even.clip(0, 255).astype(np.uint8)


def grey_of(pixels: np.ndarray) -> np.ndarray:
    """float32 from 0 to 255, of an RGB uint8 picture."""
    return cv2.cvtColor(pixels.astype(np.float32), cv2.COLOR_RGB2GRAY)


def shrunk(pixels: np.ndarray, side: float) -> np.ndarray:
    """With a longer side of at most `side`."""
    height, width = fitted(pixels.shape[:2], round(side))
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)


def find_features(pixels: np.ndarray, side: int, count: int) -> Features:
    """About `count` features of an RGB uint8 picture, seen at a longer side of at most `side`."""
    grey = shrunk(grey_of(pixels), side)
    side = max(grey.shape)
    sift = cv2.SIFT.create(count, enable_precise_upscale=True)
    found, descriptors = sift.detectAndCompute(texture(grey, max(side / 50, 4)), None)
    size = np.array(grey.shape[::-1], np.float32) / side
    if not found:
        return Features(size, np.empty((0, 4), np.float32), np.empty((0, 128), np.uint8))
    rows = np.array([(*k.pt, k.size, k.angle, k.response) for k in found], np.float32)
    order = np.lexsort((*rows.T[:4], -rows[:, 4]))
    keypoints = (rows[:, :4] + (0.5, 0.5, 0, 0)) * (1 / side, 1 / side, 1 / side, np.pi / 180)
    return Features(size, keypoints[order].astype(np.float32), descriptors[order].astype(np.uint8))


def matched(one: Features, other: Features) -> tuple[np.ndarray, np.ndarray]:
    """The keypoints of each that are clearly most like each other, row for row."""
    if min(len(one.keypoints), len(other.keypoints)) < 2:
        return one.keypoints[:0], other.keypoints[:0]
    a, b = (features.descriptors.astype(np.float32) for features in (one, other))
    # A matrix product is several times as fast as OpenCV's brute-force matcher.
    squared = (a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T
    rows, nearest = np.arange(len(a)), squared.argmin(1)
    best = squared[rows, nearest]
    mutual = best == squared.min(0)[nearest]
    squared[rows, nearest] = np.inf
    clear = mutual & (best < _RATIO**2 * squared.min(1))
    return one.keypoints[clear], other.keypoints[nearest[clear]]


def agreeing(ones: np.ndarray, others: np.ndarray) -> tuple[Link | None, np.ndarray]:
    """The link that most matched keypoints agree on, if enough do, and which those are."""
    nothing = None, np.zeros(len(ones), bool)
    if len(ones) < _FEWEST:
        return nothing
    matrix, inliers = cv2.estimateAffinePartial2D(
        ones[:, :2].astype(np.float32),
        others[:, :2].astype(np.float32),
        ransacReprojThreshold=_TOLERANCE,
    )
    if matrix is None:
        return nothing
    # True matches also grow and turn with the picture.
    turn = complex(matrix[0, 0], matrix[1, 0])
    own_turns = others[:, 2] / ones[:, 2] * np.exp(1j * (others[:, 3] - ones[:, 3]))
    agree = inliers.ravel().astype(bool) & (np.abs(own_turns - turn) < 0.4 * abs(turn))
    places = len(np.unique((ones[agree, :2] / _TOLERANCE).round(), axis=0))
    if places < _FEWEST:
        return nothing
    return Link(np.vstack([matrix, (0, 0, 1)]), int(agree.sum())), agree
