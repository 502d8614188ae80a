"""One description of a file, put together from the three readers."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.any_files import readers
from benchmarks.any_files.readers import DAMAGE, Decoding, Json, Tag

_CAMERA_RAW = re.compile(
    "3FR|ARW|CR2|CR3|CRW|DCR|DNG|ERF|GPR|IIQ|KDC|MEF|MOS|MRW|NEF|NRW|ORF|PEF|RAF|RAW|RW2|RWL|SR2"
    "|SRF|SRW|X3F"
)
_HEIF = re.compile("HEIC|HEIF|HEIFS|HEICS|AVIF")
_MAY_BE_ANIMATED = re.compile("GIF|APNG|AVIF|MP4")
_LEAST_RAW_BITS_PER_PIXEL = 0.5


@dataclass
class Reading:
    path: Path
    tags: list[Tag]
    gdal: Decoding = field(default_factory=Decoding)
    ffprobe: Decoding = field(default_factory=Decoding)

    def values(self, name: str) -> list[str]:
        return [tag.value for tag in self.tags if tag.name == name]

    def value(self, name: str) -> str:
        return next(iter(self.values(name)), "")

    @property
    def file_type(self) -> str:
        return self.value("FileType")

    @property
    def is_raw(self) -> bool:
        suffix = self.path.suffix[1:].upper()
        return bool(_CAMERA_RAW.fullmatch(self.file_type) or _CAMERA_RAW.fullmatch(suffix))

    @property
    def is_heif(self) -> bool:
        return bool(_HEIF.fullmatch(self.file_type))

    @property
    def is_video(self) -> bool:
        is_image = self.value("MIMEType").startswith("image/") or self.is_raw or self.is_heif
        container = self.ffprobe.facts.get("format", {}).get("format_name", "")
        return (
            bool(self.picture_tracks) and not is_image and not re.search("image2|_pipe", container)
        )

    @property
    def bands(self) -> list[Json]:
        """GDAL's bands, if it decoded them."""
        bands = self.gdal.facts.get("bands", [])
        return bands if all(band.get("checksum", -1) >= 0 for band in bands) else []

    @property
    def tracks(self) -> list[Json]:
        return self.ffprobe.facts.get("streams", [])

    @property
    def picture_tracks(self) -> list[Json]:
        """Those that ffmpeg decoded, without cover art, and without text, which it can draw."""
        return [
            track
            for track in self.tracks
            if track.get("codec_type") == "video"
            and int(track.get("nb_read_frames", 0))
            and not track["disposition"]["attached_pic"]
            and track["codec_name"] not in ("ansi", "bintext")
        ]

    @property
    def is_decoded(self) -> bool:
        return bool(self.bands or self.picture_tracks)

    @property
    def opens(self) -> bool:
        return self.is_decoded or ((self.is_raw or self.is_heif) and self._is_complete())

    @property
    def complaints(self) -> list[str]:
        warnings = self.values("Warning") + self.values("Error")
        # ExifTool's warnings mostly concern metadata: only a missing end counts.
        cut = [text for text in warnings if re.search("Truncated '?(mdat|RIFF|PNG)", text)]
        by_ffprobe = self.ffprobe.complaints if self.picture_tracks and not self.bands else []
        return self.gdal.complaints + by_ffprobe + cut

    @property
    def is_healthy(self) -> bool:
        return self.is_decoded and not self.complaints

    @property
    def frames(self) -> int:
        """Of a video or an animation, or the pages of a still."""
        subdatasets = self.gdal.facts.get("metadata", {}).get("SUBDATASETS", {})
        counts = [int(track["nb_read_frames"]) for track in self.picture_tracks]
        return max(1, len(subdatasets) // 2, *counts)

    @property
    def is_animation(self) -> bool:
        return not self.is_video and any(int(t["nb_read_frames"]) > 1 for t in self.picture_tracks)

    @property
    def is_colour(self) -> bool:
        if self.is_heif and set(self.values("ChromaFormat")) == {"0"}:
            return False
        if self.bands:
            if palette := self.bands[0].get("colorTable"):
                return any(len(set(entry[:3])) > 1 for entry in palette["entries"])
            meanings = [band.get("colorInterpretation") for band in self.bands]
            if self.gdal.facts["driverShortName"] == "GTiff":
                return bool({"Red", "Cyan", "YCbCr_Y"} & set(meanings))
            return len(meanings) >= 3
        if self.picture_tracks:
            return not re.match("gray|ya|mono", self.picture_tracks[0].get("pix_fmt", ""))
        return True

    def _is_complete(self) -> bool:
        size = self.path.stat().st_size
        pixels = float(self.value("Megapixels") or 0) * 1e6
        if not pixels or self.values("Error") or any(map(DAMAGE.search, self.values("Warning"))):
            return False
        if self.is_raw and 8 * size < _LEAST_RAW_BITS_PER_PIXEL * pixels:
            return False
        return all(end <= size for end in self._ends_of_data())

    def _ends_of_data(self) -> Iterator[int]:
        for starts, lengths in (
            ("StripOffsets", "StripByteCounts"),
            ("TileOffsets", "TileByteCounts"),
            ("MediaDataOffset", "MediaDataSize"),
        ):
            for start, length in zip(self.values(starts), self.values(lengths), strict=False):
                if re.fullmatch(r"[\d ]+", start) and re.fullmatch(r"[\d ]+", length):
                    yield int(start.split()[-1]) + int(length.split()[-1])


def read(paths: list[Path], threads: int, timed_data: bool = False) -> list[Reading]:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(_decoded, paths, readers.exiftool(paths, timed_data)))


def _decoded(path: Path, tags: list[Tag]) -> Reading:
    reading = Reading(path, tags)
    if reading.is_raw:  # Both decoders would take its preview for the photo.
        return reading
    if not reading.value("MIMEType").startswith("video/"):
        reading.gdal = readers.gdalinfo(path)
    if not reading.bands or _MAY_BE_ANIMATED.fullmatch(reading.file_type):
        reading.ffprobe = readers.ffprobe(path)
    return reading
