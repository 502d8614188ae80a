"""What ExifTool, ffprobe and GDAL each say of a file. Nothing here comes from MixRformer."""

import base64
import hashlib
import json
import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]

_FILES_PER_CALL = 100
_SECONDS = 600
_GDAL_DRIVERS = ("GTiff", "JPEG", "PNG", "GIF", "BMP", "WEBP", "JP2OpenJPEG", "HEIF")
_GDAL_SETTINGS = {"GDAL_PAM_ENABLED": "NO", "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR"}
_TEXT = re.compile(rb"[^\0-\x08\x0e-\x1f]+\0*")
DAMAGE = re.compile(r"corrupt|premature|truncat|partial file|end of file|past end", re.IGNORECASE)


class Tag(NamedTuple):
    family: str
    """The kind of metadata, such as EXIF, XMP or MakerNotes."""
    group: str
    """The place within it, such as IFD0, GPS or XMP-dc."""
    name: str
    value: str
    """A digest stands for a binary value."""
    content: bytes = b""
    """The bytes, if the value is a picture or a clip."""
    is_inner: bool = False
    """Whether it belongs to another picture inside the file, such as a preview."""

    def __str__(self) -> str:
        return f"{self.group}:{self.name}"


@dataclass
class Decoding:
    """What ffprobe or GDAL found in decoding a whole file."""

    facts: Json = field(default_factory=dict)
    complaints: list[str] = field(default_factory=list)


def exiftool(paths: list[Path], timed_data: bool = False) -> Iterator[list[Tag]]:
    """Every tag of each file, known or not. `timed_data` also reads a video's telemetry."""
    options = ["-json", "-binary", "-duplicates", "-unknown", "-n", "-G0:1:3:4"]
    options += ["-api", "LargeFileSupport=1", "--MediaData", "--System:all"]
    if timed_data:
        options.append("-extractEmbedded")
    for start in range(0, len(paths), _FILES_PER_CALL):
        batch = list(map(str, paths[start : start + _FILES_PER_CALL]))
        output, _ = _call(["exiftool", *options, *batch])
        files = json.loads(output or "[]", parse_int=str, parse_float=str, strict=False)
        by_path = {file.pop("SourceFile"): file for file in files}
        for path in batch:
            yield [
                _tag(key, value)._replace(is_inner=bool(re.search(r":Doc[\d-]+:", key)))
                for key, value in by_path.get(path, {}).items()
            ]


def _tag(key: str, value: object) -> Tag:
    *groups, name = (
        part for part in key.split(":") if not re.fullmatch(r"Main|Copy\d+|Doc[\d-]+", part)
    )
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    if not text.startswith("base64:") or isinstance(value, list):
        return Tag(groups[0], groups[-1], name, text.strip(" \0\r\n"))
    content = base64.b64decode(text.removeprefix("base64:"))
    if _TEXT.fullmatch(content):
        return Tag(groups[0], groups[-1], name, content.decode("latin-1").strip(" \0\r\n"))
    digest = hashlib.sha256(content.rstrip(b"\0")).hexdigest()[:12] if any(content) else ""
    is_picture = re.search("Image|Thumbnail|Preview|Video|JpgFromRaw|Trailer", name)
    return Tag(
        groups[0], groups[-1], name, digest and f"<{digest}>", content if is_picture else b""
    )


def ffprobe(path: Path) -> Decoding:
    options = ["-v", "level+warning", "-protocol_whitelist", "file", "-of", "json"]
    options += ["-count_frames", "-count_packets", "-show_streams", "-show_format"]
    output, log = _call(["ffprobe", *options, "-show_chapters", str(path)])
    complaints = [
        line for line in log if re.search(r"\[(error|fatal)]", line) or DAMAGE.search(line)
    ]
    return Decoding(_parsed(output), complaints)


@cache
def pixel_formats() -> dict[str, Json]:
    output, _ = _call(["ffprobe", "-v", "error", "-show_pixel_formats", "-of", "json"])
    return {form["name"]: form for form in _parsed(output)["pixel_formats"]}


def gdalinfo(path: Path) -> Decoding:
    drivers = [word for driver in _GDAL_DRIVERS for word in ("-if", driver)]
    output, log = _call(["gdalinfo", "-json", "-checksum", "-mm", "-stats", *drivers, str(path)])
    facts = _parsed(output)
    log = [line for line in log if "TIFFFetchNormalTag" not in line]  # Of a tag, not of pixels.
    # Failing to open a format, or to place a picture on the globe, says nothing of its pixels.
    errors = [line for line in log if re.match("ERROR.*(read|decod)", line, re.IGNORECASE)]
    return Decoding(
        facts, [line for line in log if DAMAGE.search(line)] + (errors if facts else [])
    )


def _parsed(output: str) -> Json:
    try:
        return json.loads(output, strict=False)
    except json.JSONDecodeError:
        return {}


def _call(command: list[str]) -> tuple[str, list[str]]:
    """The output, and the lines of the log without the file's name, which may hold any word."""
    try:
        done = subprocess.run(
            command,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | _GDAL_SETTINGS,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return "", []
    return done.stdout, done.stderr.replace(command[-1], "the file").splitlines()
