"""What a photo's EXIF says about how it was taken."""

import math
import re
from dataclasses import dataclass
from datetime import UTC, datetime

from PIL.ExifTags import IFD, Base

from mixrformer.pictures.metadata import Metadata

SIMULATED_CAMERA = "MixRformer simulated"
_EDITORS = re.compile(
    "lightroom|photoshop|camera raw|rawtherapee|darktable|capture one|dxo|affinity|gimp|luminar",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Capture:
    camera: str | None
    captured_at: float | None
    """Seconds since 1970 on the camera's clock, whose zone is unknown."""
    water_depth_m: float | None
    focal_length_mm: float | None
    exposure_s: float | None
    iso: float | None


def capture_of(metadata: Metadata) -> Capture:
    tags, details = metadata.tags, metadata.details(IFD.Exif)
    camera = " ".join(_text(tags.get(tag, "")) for tag in (Base.Make, Base.Model)).strip()
    return Capture(
        camera=camera or None,
        captured_at=_time(_text(details.get(Base.DateTimeOriginal, ""))),
        water_depth_m=_number(details.get(Base.WaterDepth)),
        focal_length_mm=_number(details.get(Base.FocalLength)),
        exposure_s=_number(details.get(Base.ExposureTime)),
        iso=_number(details.get(Base.ISOSpeedRatings)),
    )


def editor_of(metadata: Metadata) -> str:
    """The photo editor that the EXIF names, or "". Cameras name their firmware in that place."""
    software = _text(metadata.tags.get(Base.Software, ""))
    return software if _EDITORS.search(software) else ""


def _text(value: object) -> str:
    return str(value).strip(" \0")


def _time(text: str) -> float | None:
    try:
        return datetime.strptime(text, "%Y:%m:%d %H:%M:%S").replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None


def _number(value: object) -> float | None:
    try:
        number = float(str(value))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
