"""The manifest's row for one photo, or one frame of a video. No content is decoded twice."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from mixrformer.data.cache import Cache
from mixrformer.data.drift import water_of
from mixrformer.data.fingerprints import THUMBNAIL, fingerprint
from mixrformer.data.inventory import Inventory
from mixrformer.data.layout import OTHER, place_of
from mixrformer.data.manifests import Picture
from mixrformer.errors import FILE_ERRORS, NotAPicture
from mixrformer.files import digest, file_hash, file_state
from mixrformer.pictures.capture import SIMULATED_CAMERA, capture_of
from mixrformer.pictures.decoding import check_file
from mixrformer.pictures.kinds import frame_path, is_frame
from mixrformer.pictures.levels import resize, to_uint8
from mixrformer.pictures.reading import as_shown, read_photo, read_picture

_SIZE = THUMBNAIL, THUMBNAIL
Decoded = tuple[np.ndarray, dict[str, Any]]
"""A thumbnail at the picture's own depth, and values for fields of `Picture`."""


def row_for(relative: str, problem: str | None = None) -> Picture:
    place = place_of(relative)
    return Picture(relative, place.dive, place.role, problem)


def problem_of(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "there was not enough memory to read it; close other programs, and run again"
    if isinstance(error, OSError):
        return f"it cannot be read ({error.strerror}); check its disk and its permissions"
    return str(error)


def _state_digest(data: Path, relative: str) -> str:
    """Names a file as it is now, without reading it."""
    return digest([relative, *(file_state(data / relative) or ())])


def content_hash(data: Path, relative: str, cache: Cache) -> str:
    key = f"hash {_state_digest(data, relative)}"
    return cache.remember(key, lambda: file_hash(data / relative))


def forget_other_files(inventory: Inventory, pictures: Sequence[Picture], cache: Cache) -> None:
    """Prune the cache to the files that are in `data/` now, and the frames taken from them."""
    states = {_state_digest(inventory.data, file.as_posix()) for file in inventory.files}
    hashes = {cache.recall(f"hash {state}") for state in states}
    cache.keep_only(states | hashes | {picture.sha256 for picture in pictures})


def thumbnail_of(data: Path, picture: Picture, cache: Cache) -> np.ndarray:
    """(THUMBNAIL, THUMBNAIL, 3) uint8, upright and in sRGB."""
    decode = _decode_frame if is_frame(picture.path) else decode_photo
    return cache.thumbnail(str(picture.sha256), lambda: to_uint8(decode(data / picture.path)[0]))


def describe_photo(
    data: Path, relative: str, cache: Cache, decode: Callable[[Path], Decoded]
) -> Picture:
    """`decode` is `decode_photo`, in another process."""
    picture = row_for(relative)
    try:
        size = check_file(data / relative)
        picture = replace(picture, sha256=content_hash(data, relative, cache), file_bytes=size)
        return _with_facts(picture, lambda: decode(data / relative), cache)
    except NotAPicture as error:
        return replace(picture, role=OTHER, unused=str(error))
    except FILE_ERRORS as error:
        return replace(picture, problem=problem_of(error))


def describe_frame(data: Path, video: str, sha256: str, seconds: float, cache: Cache) -> Picture:
    """The video, whose hash is `sha256`, stands for its camera: close frames are one scene."""
    path = frame_path(video, seconds)
    frame = replace(row_for(path), camera=sha256[:16], captured_at=seconds)
    frame = replace(frame, sha256=digest([sha256, seconds]))
    return _with_facts(frame, lambda: _decode_frame(data / path), cache)


def decode_photo(path: Path) -> Decoded:
    photo = read_photo(path, at_least=4 * THUMBNAIL)
    capture, (height, width) = capture_of(photo.metadata), photo.upright_size
    facts = {"format": photo.format, "height": height, "width": width, **asdict(capture)}
    return as_shown(photo, _SIZE), facts | {"simulated": capture.camera == SIMULATED_CAMERA}


def _decode_frame(path: Path) -> Decoded:
    frame = read_picture(path)
    facts = {"format": "video", "height": frame.shape[0], "width": frame.shape[1]}
    return resize(frame, _SIZE), facts


def _with_facts(picture: Picture, decode: Callable[[], Decoded], cache: Cache) -> Picture:
    def measure() -> dict[str, Any]:
        small, facts = decode()
        thumbnail = cache.thumbnail(str(picture.sha256), lambda: to_uint8(small))
        marks = {"fingerprint": fingerprint(thumbnail).hex(), "water": water_of(thumbnail).hex()}
        return facts | marks | {"bit_depth": 8 * small.itemsize}

    facts = cache.remember(f"facts {picture.sha256}", measure)
    facts |= {name: bytes.fromhex(facts[name]) for name in ("fingerprint", "water")}
    return replace(picture, **facts)
