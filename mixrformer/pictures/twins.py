"""A camera RAW and the JPEG or HEIC of the same shot are one photo, with one of them its source."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath
from typing import Literal

from mixrformer.errors import FILE_ERRORS
from mixrformer.isolation import Isolated
from mixrformer.pictures.kinds import JPEG_SUFFIXES, is_camera_raw
from mixrformer.text import folded

Source = Literal["jpeg", "raw"]
_DEVELOPED = {*JPEG_SUFFIXES, ".heic", ".heif", ".hif"}
_SAME_SHOT, _SAME_SHOT_IN_A_FOLDER = 1.5, 60  # Seconds.


def passed_over(files: Iterable[Path], source: Source) -> dict[Path, Path]:
    """For each of these whose twin is the source, that twin.

    Twins have one stem and one capture time: cameras repeat names. In one folder, the time may be
    unknown.
    """
    by_stem: dict[str, dict[bool, list[Path]]] = defaultdict(lambda: {True: [], False: []})
    for file in files:
        if is_camera_raw(file) or file.suffix.lower() in _DEVELOPED:
            by_stem[folded(file.stem)][is_camera_raw(file) == (source == "raw")].append(file)
    twins: dict[Path, Path] = {}
    with Isolated(_capture_time) as capture_time:

        @cache
        def time_of(file: Path) -> float:
            with suppress(*FILE_ERRORS):
                return capture_time(file)
            return 0

        def gap(one: Path, other: Path) -> float | None:
            return abs(time_of(one) - time_of(other)) if time_of(one) and time_of(other) else None

        for chosen, others in ((group[True], group[False]) for group in by_stem.values()):
            beside = {file.parent: file for file in chosen}
            folders = {file.parent for file in others}
            free = [file for file in chosen if file.parent not in folders]
            for file in others:
                if twin := beside.get(file.parent):
                    if (gap(file, twin) or 0) < _SAME_SHOT_IN_A_FOLDER:
                        twins[file] = twin
                    continue
                for twin in free:
                    if (seconds := gap(file, twin)) is not None and seconds < _SAME_SHOT:
                        twins[file] = twin
    return twins


def twin_reason(file: PurePath, setting: str) -> str:
    """Why it is passed over, and the `setting` that decides so."""
    return f"its {'JPEG' if is_camera_raw(file) else 'RAW'} twin is the source (see {setting})"


def _capture_time(file: Path) -> float:
    """0 if it is not known."""
    from PIL import Image

    from mixrformer.pictures.capture import capture_of
    from mixrformer.pictures.decoding import decode
    from mixrformer.pictures.formats import general, raw
    from mixrformer.pictures.metadata import Metadata

    if not is_camera_raw(file):
        is_jpeg = file.suffix.lower() in JPEG_SUFFIXES
        metadata = general.metadata_of(Image.open(file)) if is_jpeg else decode(file).metadata
        return capture_of(metadata).captured_at or 0
    with file.open("rb") as stream:  # Most RAW formats start as EXIF does.
        quick = capture_of(Metadata(stream.read(1 << 18))).captured_at
    return quick or capture_of(raw.metadata_of(file.read_bytes())).captured_at or 0
