"""Camera RAW: LibRaw develops it, and Exiv2 reads its metadata. GPR is first made a DNG."""

import io
import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL.ExifTags import Base

from mixrformer.errors import UserError
from mixrformer.pictures.findings import PART_OF_NOTES, PREVIEWS, SENSOR_DATA
from mixrformer.pictures.formats.extras import library
from mixrformer.pictures.formats.lens_shading import OPCODES_TAG, GainMap, even_out, gain_maps
from mixrformer.pictures.formats.raw_extent import lacks_sensor_data, missing_bytes, pictures_in
from mixrformer.pictures.highlights import rolled_off
from mixrformer.pictures.metadata import Metadata, contents_of, exif, xmp
from mixrformer.pictures.metadata.directories import Tags
from mixrformer.pictures.named_spaces import PROPHOTO, PROPHOTO_GAMMA, profile_for
from mixrformer.pictures.photo import Photo, check_size, from_channels

_GPR_COMPRESSION, _MOSAIC_OF_FILTERS = 9, 32803
_AIDS = {8, 9, 0x10004}  # The kinds of a DNG's pictures that are depth maps and mattes.
_CUT_SHORT = "it is damaged: part of its sensor's data is missing; copy it again"
_CONVERTER_SECONDS = 50
_KODAK_NOTES, _DNG_NOTES = 33424, 50740
_OLYMPUS_DIRECTORIES = range(0x2000, 0x5001)
"""In older maker notes, Exiv2 would move these without mending the offsets inside them."""
_CANON_SETTINGS = b"CANON OPTIONAL DATA"
_CAMERA_TAGS = {
    Base.UniqueCameraModel,
    Base.LocalizedCameraModel,
    Base.CameraSerialNumber,
    Base.LensInfo,
    Base.OriginalRawFileName,
}
_SENSOR_TAGS = {
    *exif.LAYOUT_TAGS,
    254,
    700,
    33421,
    33422,
    33723,
    34675,
    *range(50706, 52600),
    _KODAK_NOTES,
} - _CAMERA_TAGS
"""They describe the sensor's data, or are carried over in another place."""
_EXIV2_HEADER = len(b"\xff\x01Exiv2\xff\xe1..") + len(exif.PREFIX)


def holds_sensor_data(tags: Tags) -> bool:
    """Whether a file with a TIFF's header is a camera's RAW."""
    return Base.DNGVersion in tags.first or _MOSAIC_OF_FILTERS in _all(tags, 262)


def read(data: bytes, at_least: int | None) -> Photo:
    """With the camera's white balance, as 16-bit ProPhoto: sRGB cannot hold the colour of water."""
    rawpy, metadata = library("rawpy", "raw"), metadata_of(data)
    is_gpr = _GPR_COMPRESSION in _all(Tags.read(data), Base.Compression)
    if missing_bytes(data) if is_gpr else lacks_sensor_data(data):
        raise UserError(_CUT_SHORT)
    if is_gpr:
        data = _gpr_as_dng(data)
    try:
        with rawpy.imread(io.BytesIO(data)) as raw:
            size, flip = (raw.sizes.height, raw.sizes.width), raw.sizes.flip
            check_size(*size)
            smaller = bool(at_least and 2 * at_least <= min(size) and raw.sizes.pixel_aspect == 1)
            maps = _maps_by_channel(data, raw)  # Developing renumbers the colours.
            light = raw.postprocess(
                use_camera_wb=True,
                half_size=smaller,
                no_auto_bright=True,
                adjust_maximum_thr=0,  # Or each photo would get its own exposure.
                highlight_mode=rawpy.HighlightMode.Blend,
                output_color=rawpy.ColorSpace.ProPhoto,
                output_bps=16,
                gamma=(1, 1),
                user_flip=0,
            )
            tags = metadata.exif or exif.with_time_alone(raw.other.timestamp)
            gains = _white_balance(raw.camera_whitebalance, raw.daylight_whitebalance)
    except rawpy.LibRawFileUnsupportedError:
        raise UserError(
            "it is not a RAW file that LibRaw knows; convert it to DNG, or export it as TIFF"
        ) from None
    except rawpy.LibRawIOError, rawpy.LibRawDataError:
        raise UserError(_CUT_SHORT) from None
    tags = exif.with_orientation(tags, {3: 3, 5: 8, 6: 6}.get(flip, 1))
    metadata = replace(metadata, exif=tags, icc=profile_for(PROPHOTO, PROPHOTO_GAMMA))
    headroom = max(gains) / min(gains) * (even_out(light, maps) if len(maps) == 3 else 1)
    photo = from_channels(_tone_curve(headroom)[light], "RAW", metadata)
    halved = light.shape[:2] == ((size[0] + 1) // 2, (size[1] + 1) // 2)
    return replace(photo, full_size=size if smaller and halved else None)


def contents(data: bytes) -> set[str]:
    if not (source := _opened(data)):
        return {"its metadata, but for the capture time", PREVIEWS, SENSOR_DATA}
    notes = Base.MakerNote, _KODAK_NOTES, _DNG_NOTES
    has_notes = any(tag.tag() in notes for tag in source.exifData())
    parts = {
        "its maker notes": has_notes,
        PART_OF_NOTES: has_notes,  # Exiv2 writes them anew, from what it understands.
        "its depth map or mattes": bool(_all(Tags.read(data), Base.NewSubfileType) & _AIDS),
        "its editor's settings": "camera-raw-settings" in source.xmpPacket()
        or _CANON_SETTINGS in data[-256:],
        PREVIEWS: True,
        SENSOR_DATA: True,
    }
    return contents_of(metadata_of(data)) | {name for name, there in parts.items() if there}


def metadata_of(data: bytes) -> Metadata:
    """The file's own, and not that of the preview inside it."""
    exiv2, source = library("exiv2", "raw"), _opened(data)
    if not source:
        return Metadata()
    tags = exiv2.ExifData()
    for tag in source.exifData():
        if _is_carried(tag.groupName(), tag.tag(), tag.tagName()):
            tags.add(tag)
    holder = exiv2.ImageFactory.create(exiv2.ImageType.exv)
    if source.byteOrder() != exiv2.ByteOrder.invalidByteOrder:
        holder.setByteOrder(source.byteOrder())
    holder.setExifData(tags)
    holder.writeMetadata()
    packet = source.xmpPacket().encode(errors="surrogateescape")
    iptc = Tags.read(data).first.get(Base.IPTCNAA)
    return Metadata(
        bytes(holder.data())[_EXIV2_HEADER:-2],
        xmp.without_developing(packet),
        iptc=iptc.value if iptc else b"",
    )


def _opened(data: bytes) -> Any:
    """None if Exiv2 does not know this camera's files."""
    exiv2 = library("exiv2", "raw")
    exiv2.LogMsg.setLevel(exiv2.LogMsg.Level.mute)
    try:
        source = exiv2.ImageFactory.open(data)
        source.readMetadata()
    except exiv2.Exiv2Error:
        return None
    return source


def _is_carried(group: str, code: int, name: str) -> bool:
    if group == "Image":
        return code not in _SENSOR_TAGS
    if group == "Olympus" and code in _OLYMPUS_DIRECTORIES:
        return False
    other_picture = group.startswith(("SubImage", "SubThumb", "Image", "Thumbnail", "PanasonicRaw"))
    # The interoperability index may claim Adobe RGB.
    return not (other_picture or group == "Iop" or "Preview" in group + name or "Thumbnail" in name)


def _all(tags: Tags, code: int) -> set[int]:
    """That tag's numbers, in any of the file's pictures."""
    return {number for page in pictures_in(tags) for number in tags.numbers(page.get(code))}


def _maps_by_channel(data: bytes, raw: Any) -> dict[int, GainMap]:
    lists = (
        page[OPCODES_TAG].value for page in pictures_in(Tags.read(data)) if OPCODES_TAG in page
    )
    maps = list(gain_maps(next(lists, b"")))
    if not maps or raw.raw_pattern is None:
        return {}
    filters = raw.raw_colors_visible
    colours = (raw.color_desc[filters[each.corner]] for each in maps)
    return {b"RGB".index(c): each for c, each in zip(colours, maps, strict=True) if c in b"RGB"}


def _white_balance(camera: list[float], daylight: list[float]) -> list[float]:
    return next((gains[:3] for gains in (camera, daylight) if min(gains[:3]) > 0), [1.0])


def _tone_curve(headroom: float) -> np.ndarray:
    """Levels by light. It was darkened by `headroom`, so that no gain clipped it."""
    light = rolled_off(np.linspace(0, headroom, 1 << 16), headroom)
    return (65535 * light ** (1 / PROPHOTO_GAMMA)).round().astype(np.uint16)


def _gpr_as_dng(data: bytes) -> bytes:
    if not (converter := shutil.which("gpr_tools")):
        raise UserError(
            "reading GPR needs GoPro's converter: install gpr_tools from github.com/gopro/gpr, "
            "and put it on the PATH"
        )
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "photo.GPR"), Path(folder, "photo.DNG")
        source.write_bytes(data)
        command = [converter, "-i", str(source), "-o", str(target)]
        with suppress(subprocess.SubprocessError):
            subprocess.run(command, capture_output=True, check=True, timeout=_CONVERTER_SECONDS)
            if target.exists():
                return target.read_bytes()
    raise UserError("gpr_tools could not convert it; copy it again, or update gpr_tools")
