"""Which files are photos or videos, by name. What format a file holds, its content says."""

import re
from pathlib import PurePath

from mixrformer.pictures.containers import VIDEO_SUFFIXES

RAW_SUFFIXES = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2"}
PHOTO_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp", ".bmp"),
    *(".heic", ".heif", ".hif", *RAW_SUFFIXES),
}


def is_photo(path: PurePath) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES


def is_camera_raw(path: PurePath) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES


def is_video(path: PurePath) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def frame_path(video: str, seconds: float) -> str:
    """Names one frame of a video, wherever a photo's path would stand."""
    return f"{video} at {seconds:.3f}s"


def file_and_time(path: str) -> tuple[str, float | None]:
    """Undoes `frame_path`. A photo has no time."""
    found = re.fullmatch(r"(.*) at (-?\d+\.\d{3})s", path, re.DOTALL)
    return (found[1], float(found[2])) if found else (path, None)


def is_frame(path: str) -> bool:
    return file_and_time(path)[1] is not None
