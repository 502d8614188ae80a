"""What a result lacks of its original's tracks, bands, frames, depth and georeferencing."""

import re
from collections.abc import Iterator

from benchmarks.any_files.losses import Loss
from benchmarks.any_files.readers import Json, pixel_formats
from benchmarks.any_files.reading import Reading

_KINDS_OF_TRACK = {"audio": "sound", "subtitle": "subtitles", "video": "picture tracks"}
_UNSTATED = (None, "unknown", "unspecified", "reserved", "0:1", "1:1", "progressive")
_TRACK_FACTS = {
    "color_primaries": "colour tags",
    "color_transfer": "colour tags",
    "sample_aspect_ratio": "aspect ratio",
}
_SECONDS_OF_SLACK = 0.25
# What GDAL lists as metadata, but works out or takes from tags that are compared as such.
_HELD_BY_TAGS = re.compile("STATISTICS_|TIFFTAG_|EXIF_|AREA_OR_POINT")


def structure_losses(original: Reading, result: Reading) -> Iterator[Loss]:
    if original.value("ProfileDescription") not in ("", *result.values("ProfileDescription")):
        yield Loss("colour profile", original.value("ProfileDescription"))
    if not (original.is_decoded and result.is_decoded):
        return
    # In a HEIF, ffmpeg may find a tile or a sequence in place of the main picture.
    is_sized = not original.is_heif or (original.bands and result.bands)
    if is_sized and sorted(_size(original)) != sorted(_size(result)):
        yield Loss("size", f"{_size(original)} became {_size(result)}")
    if result.frames < original.frames:
        yield Loss("frames", f"{original.frames} became {result.frames}")
    if _bits(result) < _bits(original):
        yield Loss("bit depth", f"{_bits(original)} became {_bits(result)}")
    if _shows_through(original) and not _has_alpha(result):
        yield Loss("alpha", "the result is opaque")
    if original.is_video:
        yield from _track_losses(original, result)
        yield from _picture_track_losses(original, result)
    elif original.bands and result.bands:
        yield from _raster_losses(original, result)


def _size(reading: Reading) -> list[int]:
    if reading.bands:
        return reading.gdal.facts["size"]
    return [reading.picture_tracks[0]["width"], reading.picture_tracks[0]["height"]]


def _pixel_format(reading: Reading) -> Json:
    return pixel_formats().get(reading.picture_tracks[0].get("pix_fmt", ""), {})


def _structure(holder: Json) -> Json:
    return holder.get("metadata", {}).get("IMAGE_STRUCTURE", {})


def _metadata(holder: Json) -> Json:
    return holder.get("metadata", {}).get("", {})


def _is_cmyk(reading: Reading) -> bool:
    return _structure(reading.gdal.facts).get("SOURCE_COLOR_SPACE") in ("CMYK", "YCbCrK")


def _bits(reading: Reading) -> int:
    if not reading.bands:
        parts = _pixel_format(reading).get("components", [])
        widest = max((part["bit_depth"] for part in parts), default=8)
        return int(reading.picture_tracks[0].get("bits_per_raw_sample", widest))
    band = reading.bands[0]
    return int(_structure(band).get("NBITS") or re.sub(r"\D", "", band["type"]) or 8)


def _alpha_bands(reading: Reading) -> list[Json]:
    return [band for band in reading.bands if band.get("colorInterpretation") == "Alpha"]


def _has_alpha(reading: Reading) -> bool:
    if not reading.bands:
        if any(re.search("alpha|auxid:1", kind) for kind in reading.values("AuxiliaryImageType")):
            return True
        is_marked = any(t.get("tags", {}).get("alpha_mode") == "1" for t in reading.picture_tracks)
        return is_marked or bool(_pixel_format(reading).get("flags", {}).get("alpha"))
    band = reading.bands[0]
    palette = band.get("colorTable", {}).get("entries", [])
    has_key = "noDataValue" in band and reading.gdal.facts["driverShortName"] != "GTiff"
    return bool(_alpha_bands(reading)) or has_key or any(entry[3] < 255 for entry in palette)


def _shows_through(reading: Reading) -> bool:
    """An alpha channel that is known to be opaque throughout holds nothing to lose."""
    if alphas := _alpha_bands(reading):
        return alphas[0].get("computedMin") != 2 ** _bits(reading) - 1
    if not reading.bands and _pixel_format(reading).get("flags", {}).get("palette"):
        return False  # ffmpeg gives every palette an alpha.
    return _has_alpha(reading)


def _raster_losses(original: Reading, result: Reading) -> Iterator[Loss]:
    counts = [len(each.bands) - len(_alpha_bands(each)) for each in (original, result)]
    if counts[1] < counts[0]:
        yield Loss("bands", f"{counts[0]} became {counts[1]}")
    before, after = original.gdal.facts, result.gdal.facts
    if _is_cmyk(original) and not _is_cmyk(result):
        yield Loss("bands", "CMYK became RGB")
    for key in ("geoTransform", "coordinateSystem", "gcps"):
        if key in before and before[key] != after.get(key):
            yield Loss("georeferencing", key)
    if before.get("metadata", {}).get("RPC") not in (None, after.get("metadata", {}).get("RPC")):
        yield Loss("georeferencing", "RPC")
    if before["driverShortName"] != "GTiff":
        return
    first, second = original.bands[0], result.bands[0]
    if "noDataValue" in first and first["noDataValue"] != second.get("noDataValue"):
        yield Loss("nodata", f"{first['noDataValue']} became {second.get('noDataValue')}")
    shares = [_metadata(band).get("STATISTICS_VALID_PERCENT") for band in (first, second)]
    if "noDataValue" in first and all(shares) and abs(float(shares[0]) - float(shares[1])) > 1:
        yield Loss("empty pixels", f"{shares[0]}% had a value, and now {shares[1]}% do")
    for old, new in zip([before, *original.bands], [after, *result.bands], strict=False):
        for key, value in _metadata(old).items():
            if not _HELD_BY_TAGS.match(key) and value != _metadata(new).get(key):
                yield Loss("GDAL metadata", key)
    masks = [band.get("mask", {}).get("flags") for band in (first, second)]
    if masks[0] == ["PER_DATASET"] != masks[1]:
        yield Loss("mask", "its mask")
    overviews = [len(band.get("overviews", [])) for band in (first, second)]
    if overviews[1] < overviews[0] - len(original.values("ThumbnailTIFF")):
        yield Loss("overviews", f"{overviews[0]} became {overviews[1]}")


def _tracks_by_kind(reading: Reading, kind: str) -> list[Json]:
    """Those that hold anything. The text track behind QuickTime's chapters counts as chapters."""
    return [
        track
        for track in reading.tracks
        if _KINDS_OF_TRACK.get(track.get("codec_type", ""), "data tracks") == kind
        and (int(track.get("nb_read_packets", 0)) or track.get("codec_type") == "attachment")
        and not (track.get("codec_name") == "bin_data" and track["codec_tag_string"] == "text")
    ]


def _track_losses(original: Reading, result: Reading) -> Iterator[Loss]:
    for kind in (*_KINDS_OF_TRACK.values(), "data tracks"):
        before, after = _tracks_by_kind(original, kind), _tracks_by_kind(result, kind)
        if len(after) < len(before):
            codecs = ", ".join(t.get("codec_name", t["codec_tag_string"]) for t in before)
            yield Loss(kind, f"{len(after)} left of {len(before)} ({codecs})")
        elif kind != "picture tracks":
            changes = map(_change_in_track, before, after, strict=False)
            yield from (Loss(kind, change) for change in changes if change)
    chapters = [
        [(round(float(c["start_time"]), 1), c.get("tags", {}).get("title")) for c in listed]
        for listed in (each.ffprobe.facts.get("chapters", []) for each in (original, result))
    ]
    if missing := [chapter for chapter in chapters[0] if chapter not in chapters[1]]:
        yield Loss("chapters", f"{len(missing)} of {len(chapters[0])}")


def _change_in_track(before: Json, after: Json) -> str:
    if int(before.get("nb_read_frames", 0)) and not int(after.get("nb_read_frames", 0)):
        return f"{before.get('codec_name')} no longer decodes"
    if after.get("channels", 0) < before.get("channels", 0):
        return f"{before['channels']} channels became {after.get('channels')}"
    packets = [int(track.get("nb_read_packets", 0)) for track in (before, after)]
    seconds = [float(track.get("duration", "nan")) for track in (before, after)]
    if before.get("codec_type") != "audio":
        return f"{packets[0]} packets became {packets[1]}" if packets[1] < packets[0] else ""
    if packets[1] < packets[0] and seconds[1] < seconds[0] - _SECONDS_OF_SLACK:
        return f"{seconds[0]} seconds became {seconds[1]}"
    return ""


def _picture_track_losses(original: Reading, result: Reading) -> Iterator[Loss]:
    before, after = original.picture_tracks[0], result.picture_tracks[0]
    for fact, kind in _TRACK_FACTS.items():
        if before.get(fact) not in (*_UNSTATED, after.get(fact)):
            yield Loss(kind, f"{fact} {before[fact]} became {after.get(fact)}")
    if before.get("field_order") not in _UNSTATED and after.get("field_order") in _UNSTATED:
        yield Loss("fields", "interlaced became progressive")
    kept = {data["side_data_type"]: data for data in after.get("side_data_list", [])}
    for data in before.get("side_data_list", []):
        name = data["side_data_type"]
        if name == "Display Matrix":
            if data["rotation"] % 360 != kept.get(name, {}).get("rotation", 0) % 360:
                yield Loss("rotation", f"{data['rotation']} degrees")
        elif name != "CPB properties" and name not in kept:
            is_colour = re.search("Mastering|light level|ICC", name)
            yield Loss("colour tags" if is_colour else "side data", name)
