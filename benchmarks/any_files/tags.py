"""Which of an original's tags its result lacks, or holds with another value."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from benchmarks.any_files.embedded import kind_described_by
from benchmarks.any_files.encoding import describes_encoding, is_ffprobe_encoding_tag
from benchmarks.any_files.losses import CAPTURE_TIME, Loss
from benchmarks.any_files.readers import Tag
from benchmarks.any_files.reading import Reading

_CONTAINERS = ("File", "QuickTime", "RIFF", "Matroska", "ASF", "H264", "PNG", "GIF", "Jpeg2000")
_CAPTURE_TAGS = ("DateTimeOriginal", "CreationDate", "CreateDate", "DateCreated", "creation_time")
_TIME = re.compile(r"(\d{4})[:-](\d\d)[:-](\d\d)[ T](\d\d:\d\d:\d\d)(?:\.\d+)?(Z|[+-]\d\d:?\d\d)?")
_POSITION = re.compile(r"([+-][\d.]+){2,3}/")
# Tags that a user would know by their subject, and not by where they are stored.
_KINDS = {
    "layers": re.compile(r"^Photoshop:\w*Layer|:ImageSourceData"),
    "depth map": re.compile(r"^XMP-GDepth:"),
    "editor's settings": re.compile(r"^XMP-crs:"),
    "colour tags": re.compile(
        r"^(IFD0|PNG):(WhitePoint|PrimaryChromaticities|TransferFunction|Gamma|SRGBRendering"
        r"|(Red|Green|Blue)[XY])"
    ),
}
_FOR_DEVELOPING = re.compile(
    r"^(PanasonicRaw|SR2\w*|MinoltaRaw|InteropIFD):|^Olympus:(UnknownBlock|\w*RawInfo|ColorMatrix)"
    r"|^IFD0:(Panasonic|Sensor|Crop|Gamma|OriginalDefault|WB|(Red|Blue)Balance|HighISO|Multishot)"
)
_UNSET_YEARS = ("0000", "1601", "1904", "1970")
_DISTINCTIVE_LENGTH = 6


def tags_of(reading: Reading) -> list[Tag]:
    """ExifTool's, and for a video ffprobe's."""
    if not reading.is_video:
        return reading.tags
    places = [("file", reading.ffprobe.facts["format"])]
    tracks = [track for track in reading.tracks if not track["disposition"]["attached_pic"]]
    places += [(f"track {track['index']}", track) for track in tracks]  # A cover counts as a whole.
    return reading.tags + [
        Tag("ffprobe", place, name, value.strip())
        for place, holder in places
        for name, value in holder.get("tags", {}).items()
    ]


def tag_losses(original: Reading, result: Reading) -> Iterator[Loss]:
    """A tag may move to another group, and one with a distinctive value may change its name."""
    kept = defaultdict(list)
    for tag in tags_of(result):
        if tag.family not in ("Composite", "ExifTool"):
            kept[tag.name.lower()].append(tag)
    values = {tag.value for own in kept.values() for tag in own}
    for tag in dict.fromkeys(tags_of(original)):
        if not _must_be_kept(tag, original):
            continue
        now = kept[tag.name.lower()]
        if any(_same(tag.value, other.value) for other in now):
            continue
        if not now and len(tag.value) >= _DISTINCTIVE_LENGTH and tag.value in values:
            continue
        in_place = [other.value for other in now if other.group == tag.group]
        change = f" was {tag.value[:40]!r}, is {in_place[0][:40]!r}" if in_place else ""
        yield Loss(_kind(tag, original), f"{tag}{change}", tag.name)
    yield from _capture_time_loss(original, result)


def _must_be_kept(tag: Tag, original: Reading) -> bool:
    if tag.value in ("", "und") or tag.value.startswith("0000:00:00"):
        return False
    if tag.family == "ffprobe":
        return not is_ffprobe_encoding_tag(tag.name)
    if kind_described_by(tag) or tag.group.startswith("XMP-Container"):
        return False
    if tag.family == "EXIF" and re.fullmatch(r"SubIFD\d*|IFD[1-9]\d*", tag.group):
        return False  # Of other pages, overviews and masks, which are counted as such.
    if tag.family == "MakerNotes" and original.complaints:
        return False  # Those of a damaged file may point at any bytes.
    if tag.group == "JFIF" and tag._replace(name="ResolutionUnit", value="0") in original.tags:
        return False  # Without a unit, it gives no resolution.
    if tag.name == "Orientation":  # These formats are turned upright as they are decoded.
        is_turned = original.is_heif or original.is_raw or original.file_type == "JXL"
        return not is_turned and tag.value != "1"
    return not describes_encoding(tag, original.is_raw)


def _kind(tag: Tag, original: Reading) -> str:
    if tag.is_inner and not original.is_video:
        return "inner pictures"
    if original.is_raw and _FOR_DEVELOPING.search(str(tag)):
        return "sensor data"
    for kind, names in _KINDS.items():
        if names.search(str(tag)):
            return kind
    if tag.family in _CONTAINERS or tag.family == "ffprobe":
        return "container tags"
    return f"{tag.family} tags"


def _same(before: str, after: str) -> bool:
    if before == after or (after.startswith(before) and "mixrformer" in after):
        return True
    if _POSITION.fullmatch(before) and _POSITION.fullmatch(after):
        before, after = (re.sub("(?=[+-])|/", " ", text) for text in (before, after))
    if _TIME.fullmatch(before) and _TIME.fullmatch(after):
        return _same_time(before, after)
    try:
        pairs = list(zip(before.split(), after.split(), strict=True))
        return all(math.isclose(float(a), float(b), rel_tol=1e-6) for a, b in pairs)
    except ValueError:
        return False


def _same_time(before: str, after: str) -> bool:
    """The same reading of the clock, or the same moment in another zone."""
    first, second = (
        "{}-{}-{}T{}{}".format(*_TIME.match(text).groups("")) for text in (before, after)
    )
    try:
        return first[:19] == second[:19] or (
            datetime.fromisoformat(first) == datetime.fromisoformat(second)
        )
    except ValueError:
        return False


def _capture_times(reading: Reading) -> list[Tag]:
    """The most telling first."""
    tags = [
        tag
        for tag in tags_of(reading)
        if tag.name in _CAPTURE_TAGS
        and tag.family not in ("Composite", "JUMBF", "Matroska")  # Matroska's is that of muxing.
        and _TIME.match(tag.value)
        and not tag.value.startswith(_UNSET_YEARS)
    ]
    return sorted(tags, key=lambda tag: (_CAPTURE_TAGS.index(tag.name), tag.family != "EXIF"))


def _capture_time_loss(original: Reading, result: Reading) -> Iterator[Loss]:
    for tag in _capture_times(original)[:1]:
        if not any(_same_time(tag.value, kept.value) for kept in _capture_times(result)):
            yield Loss(CAPTURE_TIME, f"{tag} {tag.value}")
