"""Pairs from a raw video and its graded twin, which may be trimmed, cut or at another rate."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mixrformer import events
from mixrformer.data.cache import Cache
from mixrformer.data.fingerprints import THUMBNAIL, structure, unit_vectors
from mixrformer.data.ingest.describing import content_hash, describe_frame, problem_of, row_for
from mixrformer.data.layout import RAW, REFERENCE, place_of
from mixrformer.data.manifests import Picture
from mixrformer.data.pairing.names import without_suffixes
from mixrformer.errors import FILE_ERRORS, UserError
from mixrformer.isolation import Isolated
from mixrformer.parallel import in_parallel

_SPACING = 2.5  # Seconds between the frames taken: just over the default burst.
_MAX_FRAMES = 400  # Of one video. Past that the spacing doubles, as often as need be.


def graded_frames(data: Path, videos: Sequence[str], cache: Cache, threads: int) -> list[Picture]:
    """Frames of each graded video and the raw frames that they show, or a row with its problem."""
    raws = defaultdict(list)
    for video in videos:
        if (place := place_of(video)).role == RAW:
            raws[place.dive, place.stem].append(video)

    rows: dict[str, Picture] = {}
    for video in (video for video in videos if place_of(video).role == REFERENCE):
        place, row = place_of(video), row_for(video)
        named = (raws[place.dive, stem] for stem in (place.stem, *without_suffixes(place.stem)))
        candidates = next(filter(None, named), [])
        try:
            if not candidates:
                raise UserError("no raw video of this dive has its name; add that, or rename this")
            rows |= {f.path: f for f in _frames(data, video, candidates, cache, threads)}
        except FILE_ERRORS as error:
            rows[video] = replace(row, problem=problem_of(error))
    return list(rows.values())


def _frames(data: Path, graded: str, raws: list[str], cache: Cache, threads: int) -> list[Picture]:
    hashes = [content_hash(data, video, cache) for video in (graded, *raws)]
    with Isolated(_align) as align:
        twins = cache.remember(f"twins {hashes}", lambda: align(data, graded, raws, threads))

    def both(twin: tuple[float, int, float]) -> tuple[Picture, Picture]:
        seconds, number, raw_seconds = twin
        raw = describe_frame(data, raws[number], hashes[1 + number], raw_seconds, cache)
        frame = describe_frame(data, graded, hashes[0], seconds, cache)
        return raw, replace(frame, graded_from=raw.path)

    pairs = events.progress(in_parallel(both, twins, threads), "Reading frames", len(twins))
    return [frame for pair in pairs for frame in pair]


def _align(
    data: Path, graded: str, raws: list[str], threads: int
) -> list[tuple[float, int, float]]:
    """For spaced frames of `graded`: the time, and the raw video and time that match it best."""
    times, targets = _spaced(_thumbnails(data / graded, threads))
    best, found = np.full(len(times), -np.inf), np.zeros((len(times), 2))
    for number, raw in enumerate(raws):
        try:
            for seconds, thumbnail in _thumbnails(data / raw, threads):
                match = targets @ _look(thumbnail)
                found[match > best], best = (number, seconds), np.maximum(best, match)
        except FILE_ERRORS as error:
            raise UserError(f"its raw video {raw} cannot be used: {problem_of(error)}") from None
    # Where the picture stands still, several may find one raw frame: the best match keeps it.
    owners = {(int(found[i, 0]), float(found[i, 1])): times[i] for i in best.argsort()}
    return sorted((seconds, *raw) for raw, seconds in owners.items())


def _spaced(frames: Iterator[tuple[float, np.ndarray]]) -> tuple[list[float], np.ndarray]:
    """The first second is passed over, as it often fades in, unless there is no more."""
    first = next(frames)
    taken, spacing, due = [], _SPACING, first[0] + 1
    for seconds, thumbnail in frames:
        if seconds >= due:
            taken.append((seconds, thumbnail))
            if len(taken) > _MAX_FRAMES:
                taken, spacing = taken[::2], 2 * spacing
            due = seconds + spacing
    times, thumbnails = zip(*(taken or [first]), strict=True)
    return list(times), np.stack([_look(thumbnail) for thumbnail in thumbnails])


def _look(thumbnail: np.ndarray) -> np.ndarray:
    return unit_vectors(structure(thumbnail).ravel())


def _thumbnails(video: Path, threads: int) -> Iterator[tuple[float, np.ndarray]]:
    from mixrformer.pictures.video import thumbnails

    return events.progress(thumbnails(video, THUMBNAIL, threads), f"Reading {video.name}", None)
