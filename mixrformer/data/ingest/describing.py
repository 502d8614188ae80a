"""The manifest's row for one photo, or one frame of a video. No content is decoded twice."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from mixrformer.data.cache import Cache
from mixrformer.data.drift import water_of
from mixrformer.data.fingerprints import THUMBNAIL, fingerprint
from mixrformer.data.layout import place_of
from mixrformer.data.manifests import Picture
from mixrformer.errors import MENDABLE
from mixrformer.files import digest, file_hash
from mixrformer.pictures.capture import SIMULATED_CAMERA, capture_of
from mixrformer.pictures.kinds import frame_path
from mixrformer.pictures.levels import resize, to_uint8
from mixrformer.pictures.reading import as_shown, check_file, read_photo, read_picture
from mixrformer.text import printable

_SIZE = THUMBNAIL, THUMBNAIL
Decoded = tuple[np.ndarray, dict[str, Any]]


def row_for(relative: str) -> Picture:
    place = place_of(relative)
    try:
        relative.encode()
    except UnicodeEncodeError:
        problem = "its name is not valid Unicode; rename it"
        return Picture(printable(relative), printable(place.dive), place.role, problem)
    return Picture(relative, place.dive, place.role)


def problem_of(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "there was not enough memory to read it; close other programs, and run again"
    return f"it cannot be read ({error.strerror})" if isinstance(error, OSError) else str(error)


def content_hash(data: Path, relative: str, cache: Cache) -> str:
    stat = (data / relative).stat()
    # The change time also catches an edit that restores the modification time.
    state = digest([relative, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
    return cache.remember(f"hash {state}", lambda: file_hash(data / relative))


def describe_photo(data: Path, relative: str, cache: Cache) -> Picture:
    def decode() -> Decoded:
        photo = read_photo(data / relative, at_least=4 * THUMBNAIL)
        capture, (height, width) = capture_of(photo.metadata), photo.upright_size
        facts = {"format": photo.format, "height": height, "width": width, **asdict(capture)}
        return as_shown(photo, _SIZE), facts | {"simulated": capture.camera == SIMULATED_CAMERA}

    picture = row_for(relative)
    if picture.problem:
        return picture
    try:
        size = check_file(data / relative).st_size
        picture = replace(picture, sha256=content_hash(data, relative, cache), file_bytes=size)
        return _with_facts(picture, decode, cache)
    except MENDABLE as error:
        return replace(picture, problem=problem_of(error))


def describe_frame(data: Path, video: str, sha256: str, seconds: float, cache: Cache) -> Picture:
    """The video, whose hash is `sha256`, stands for its camera: close frames are one scene."""
    path = frame_path(video, seconds)

    def decode() -> Decoded:
        frame = read_picture(data / path)
        facts = {"format": "video", "height": frame.shape[0], "width": frame.shape[1]}
        return resize(frame, _SIZE), facts | {"camera": sha256[:16], "captured_at": seconds}

    return _with_facts(replace(row_for(path), sha256=digest([sha256, seconds])), decode, cache)


def _with_facts(picture: Picture, decode: Callable[[], Decoded], cache: Cache) -> Picture:
    def measure() -> dict[str, Any]:
        small, facts = decode()
        cache.put_thumbnail(str(picture.sha256), thumbnail := to_uint8(small))
        marks = {"fingerprint": fingerprint(thumbnail).hex(), "water": water_of(thumbnail).hex()}
        return facts | marks | {"bit_depth": 8 * small.itemsize}

    facts = cache.remember(f"facts {picture.sha256}", measure)
    facts |= {name: bytes.fromhex(facts[name]) for name in ("fingerprint", "water")}
    return replace(picture, **facts)
