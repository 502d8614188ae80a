"""The names of video files, and those of their results. It imports no codec."""

from pathlib import PurePath

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".avi", ".mts", ".m2ts", ".webm"}


def added_suffix(video: PurePath) -> str:
    """What its result's name gains, where its own container cannot be written. Else ""."""
    return ""
