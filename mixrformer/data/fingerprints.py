"""Recognising a scene whatever its size, compression and colours."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.ndimage import gaussian_filter

from mixrformer.pictures.orientation import upright

THUMBNAIL = 64
SIDE = 16
_TURNED_PENALTY = 0.1  # Seven more chances to match by accident call for a stricter limit.
_BLOCK = 512


def structure(thumbnail: np.ndarray, fine: float = 0.8, coarse: float = 3.0) -> np.ndarray:
    """Edges and texture at equal local contrast: what grading and water leave in place."""
    grey = thumbnail.mean(-1, dtype=np.float32)
    band = gaussian_filter(grey, fine) - gaussian_filter(grey, coarse)
    contrast = np.sqrt(gaussian_filter(band * band, 2 * coarse))
    return band / (contrast + 0.3 * contrast.mean() + 1e-2)


def fingerprint(thumbnail: np.ndarray) -> bytes:
    cell = THUMBNAIL // SIDE
    cells = structure(thumbnail, 1.5, 6.0).reshape(SIDE, cell, SIDE, cell).mean((1, 3))
    return (cells * 50).round().clip(-127, 127).astype(np.int8).tobytes()


def stack(fingerprints: Sequence[bytes | None]) -> np.ndarray:
    """(N, SIDE * SIDE) int8."""
    blank = bytes(SIDE * SIDE)
    return np.frombuffer(b"".join(f or blank for f in fingerprints), np.int8).reshape(-1, SIDE**2)


def unit_vectors(rows: np.ndarray) -> np.ndarray:
    """Centred and scaled along the last axis, so that a dot product is a correlation."""
    centred = rows - rows.mean(-1, keepdims=True, dtype=np.float32)
    return centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-6)


def similarities(queries: np.ndarray, known: np.ndarray, own: bool = False) -> Iterator[np.ndarray]:
    """The rows of the (queries, known) matrix, worked out a block at a time.

    A mirrored or rotated copy counts too. With `own`, the queries are the last of the known
    ones, and a block leaves out the columns after its own rows.
    """
    vectors = unit_vectors(known)
    for start in range(0, len(queries), _BLOCK):
        targets = vectors[: len(known) - len(queries) + start + _BLOCK if own else None].T
        grids = unit_vectors(queries[start : start + _BLOCK]).T.reshape(SIDE, SIDE, -1)
        best = grids.reshape(SIDE**2, -1).T @ targets
        best += _TURNED_PENALTY
        for turn in range(2, 9):
            np.maximum(best, upright(grids, turn).reshape(SIDE**2, -1).T @ targets, out=best)
        yield from best - _TURNED_PENALTY


def has_twin(queries: np.ndarray, known: np.ndarray, threshold: float) -> np.ndarray:
    """For each query, whether a known fingerprint is its near-duplicate."""
    return np.array([(row >= threshold).any() for row in similarities(queries, known)], bool)
