"""The `ingest` stage: list and describe every picture of every dive."""

from collections import defaultdict
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from mixrformer.data import listed
from mixrformer.data.cache import Cache
from mixrformer.data.drift import water_of
from mixrformer.data.fingerprints import THUMBNAIL, fingerprint
from mixrformer.data.layout import OTHER, place_of
from mixrformer.data.manifests import Picture
from mixrformer.errors import UserError
from mixrformer.files import digest, file_hash, walk
from mixrformer.parallel import in_parallel
from mixrformer.pictures.capture import SIMULATED_CAMERA, capture_of
from mixrformer.pictures.kinds import is_photo
from mixrformer.pictures.levels import to_uint8
from mixrformer.pictures.reading import as_shown, check_file, read_photo
from mixrformer.terminal import printable, progress


def ingest(data: Path, cache: Cache, threads: int, within: Path | None = None) -> list[Picture]:
    """All dives in `data`, or only the one `within` it."""
    files = [path.relative_to(data) for path in walk(within or data)]
    photos = [f.as_posix() for f in files if is_photo(f) and place_of(f.as_posix()).role != OTHER]
    described = in_parallel(lambda path: describe(data, path, cache), photos, threads)
    by_dive = defaultdict(list)
    for picture in progress(described, "Reading pictures", len(photos)):
        by_dive[picture.dive].append(picture)

    for file in files:
        if file.name.lower() == listed.FILE_NAME and len(file.parts) <= 2:
            dive = place_of(file.as_posix()).dive
            named, unknown = listed.listed_in(data / file, [p.path for p in by_dive[dive]])
            by_dive[dive] = [replace(p, listed=p.path in named) for p in by_dive[dive]]
            by_dive[dive] += [
                Picture(file.as_posix(), dive, OTHER, f"the line {line!r} names no picture")
                for line in unknown
            ]
    return [picture for pictures in by_dive.values() for picture in pictures]


def describe(data: Path, relative: str, cache: Cache) -> Picture:
    place, path = place_of(relative), data / relative
    try:
        relative.encode()
    except UnicodeEncodeError:
        problem = "its name is not valid Unicode; rename it"
        return Picture(printable(relative), printable(place.dive), place.role, problem)
    picture = Picture(relative, place.dive, place.role)
    try:
        stat = check_file(path)
        # The change time also catches an edit that restores the modification time.
        state = digest([relative, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
        sha256 = cache.remember(f"hash {state}", lambda: file_hash(path))
        picture = replace(picture, sha256=sha256, file_bytes=stat.st_size)
        facts = cache.remember(f"facts {sha256}", lambda: _decode(path, sha256, cache))
    except UserError as error:
        return replace(picture, problem=str(error))
    except OSError as error:
        return replace(picture, problem=f"it cannot be read ({error.strerror})")
    facts |= {name: bytes.fromhex(facts[name]) for name in ("fingerprint", "water")}
    return replace(picture, **facts)


def _decode(path: Path, sha256: str, cache: Cache) -> dict[str, Any]:
    photo = read_photo(path, at_least=4 * THUMBNAIL)
    thumbnail = to_uint8(as_shown(photo, (THUMBNAIL, THUMBNAIL)))
    cache.put_thumbnail(sha256, thumbnail)
    capture = capture_of(photo.metadata)
    height, width = photo.upright_size
    return {
        "format": photo.format,
        "height": height,
        "width": width,
        "bit_depth": 8 * photo.pixels.itemsize,
        "fingerprint": fingerprint(thumbnail).hex(),
        "water": water_of(thumbnail).hex(),
        "simulated": capture.camera == SIMULATED_CAMERA,
        **asdict(capture),
    }
