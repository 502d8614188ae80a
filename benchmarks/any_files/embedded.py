"""Previews, gain maps, motion clips and signatures: what a file holds that rests on its pixels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.any_files.losses import Loss
from benchmarks.any_files.readers import Tag
from benchmarks.any_files.reading import Reading

_OLD_PICTURES = re.compile(r"Thumbnail|Preview|JpgFromRaw|OtherImage|MPImage\d|^ImageData$")
_GAIN_MAP = re.compile(rb"hdr-gain-map|hdrgainmap|HDRGainMap|iso:ts:21496")
_DEPTH_MAP = re.compile(rb"depthData|portraiteffectsmatte|semanticsegmentationmatte|:aux:\w*matte")
_HEIF_GAIN_MAP = re.compile(rb"aux:hdrgainmap|infe[\0-\3].{7}tmap", re.DOTALL)
_CLIP = re.compile(rb"\0\0\0.ftyp(mp4|iso|qt  )", re.DOTALL)
_SIGNATURE = re.compile(rb"c2pa\.signature")
_SAMPLE_BYTES = 64
# The tags that announce or describe each kind of thing, and so go with it.
_CLAIMS = {
    "gain map": re.compile(r"XMP-(hdrgm|HDRGainMap|apdi):"),
    "motion clip": re.compile(r":(MotionPhoto|MicroVideo|EmbeddedVideo)"),
    "content credentials": re.compile(r"^(JUMBF|CBOR|JSON):|:(C2pa|Provenance)"),
    "previews": re.compile(
        r"^(IFD1|PreviewIFD|JFXX|XMP-GImage):|Thumbnail|Preview|JpgFromRaw|MPImage\d"
    ),
}


@dataclass(frozen=True)
class Embedded:
    kind: str
    name: str
    mark: re.Pattern[bytes]
    """Bytes by which to know it again, wherever it has moved and even if no tag leads to it."""


def kind_described_by(tag: Tag) -> str | None:
    kinds = (kind for kind, names in _CLAIMS.items() if names.search(str(tag)))
    return "content credentials" if tag.family == "JUMBF" else next(kinds, None)


def embedded_in(reading: Reading) -> Iterator[Embedded]:
    content = reading.path.read_bytes()
    for tag in reading.tags:
        if _OLD_PICTURES.search(tag.name) and (sample := _sample(tag.content)):
            yield Embedded(_kind_of_picture(tag, reading), str(tag), sample)
    if _SIGNATURE.search(content):
        yield Embedded("content credentials", "its signature", _SIGNATURE)
    if reading.is_video:
        return
    if reading.is_heif and _HEIF_GAIN_MAP.search(content):
        yield Embedded("gain map", "its item", _HEIF_GAIN_MAP)
    if (found := _CLIP.search(content, 16)) and (sample := _sample(content[found.start() :])):
        yield Embedded("motion clip", "its video", sample)


def _kind_of_picture(tag: Tag, reading: Reading) -> str:
    if tag.name.startswith("C2pa"):
        return "content credentials"
    if not tag.name.startswith("MPImage"):
        return "previews"
    if _GAIN_MAP.search(tag.content):
        return "gain map"
    if _DEPTH_MAP.search(tag.content):
        return "depth map"
    return "frames" if reading.file_type == "MPO" else "previews"


def _sample(content: bytes) -> re.Pattern[bytes] | None:
    """Varied bytes from past the middle, which are pixels and not a header that others share."""
    first = max(len(content) * 2 // 3, content.rfind(b"\xff\xda"))  # A JPEG's tables end there.
    for start in range(first, len(content) - _SAMPLE_BYTES, _SAMPLE_BYTES):
        if len(set(sample := content[start : start + _SAMPLE_BYTES])) > _SAMPLE_BYTES // 2:
            return re.compile(re.escape(sample))
    return None


def stale_claims(original: Reading, result: Reading) -> Iterator[str]:
    content = result.path.read_bytes()
    things = [thing for thing in embedded_in(original) if thing.kind != "depth map"]
    stale = [thing for thing in things if thing.mark.search(content)]
    yield from (f"{thing.kind}: {thing.name}" for thing in stale)
    removed = {thing.kind for thing in things} - {thing.kind for thing in embedded_in(result)}
    for tag in result.tags:
        announces = tag.name in ("Version", "MotionPhoto", "MicroVideo") and tag.value != "0"
        if announces and (kind := kind_described_by(tag)) in removed:
            yield f"{kind}: gone, but announced by {tag}"
    for before, after in list(zip(original.bands, result.bands, strict=False))[:1]:
        overviews = [
            [view.get("checksum") for view in b.get("overviews", [])] for b in (before, after)
        ]
        if (
            before["checksum"] != after["checksum"]
            and overviews[0]
            and overviews[0] == overviews[1]
        ):
            yield "overviews: the old pixels"


def embedded_losses(original: Reading, result: Reading) -> Iterator[Loss]:
    kept = {thing.kind for thing in embedded_in(result)}
    for thing in embedded_in(original):
        if thing.kind not in kept:
            yield Loss(thing.kind, thing.name)
    for kind in original.values("AuxiliaryImageType"):
        is_depth_or_matte = not re.search("alpha|auxid:1|gainmap", kind)
        if is_depth_or_matte and kind not in result.values("AuxiliaryImageType"):
            yield Loss("depth map", kind)
