"""Photoshop's PSD, which is read as its layers look together."""

import io

from PIL import Image

from mixrformer.errors import UserError
from mixrformer.pictures.findings import LAYERS, depth_contents
from mixrformer.pictures.formats import by_ffmpeg, general
from mixrformer.pictures.metadata import Metadata, contents_of, photoshop
from mixrformer.pictures.photo import Photo, check_size, from_channels

_EXIF, _XMP, _PROFILE = 0x0422, 0x0424, 0x040F
_HEADER_BYTES = 26


def read(data: bytes) -> Photo:
    if data[5] != 1:
        raise UserError("it is a large Photoshop document (PSB); export it as TIFF")
    check_size(int.from_bytes(data[14:18]), int.from_bytes(data[18:22]))
    grey_with_alpha = data[25] == 1 and data[13] == 2
    if _bits(data) == 16 or grey_with_alpha:
        return from_channels(by_ffmpeg.decode(data, "psd"), "PSD", _metadata(data))
    return general.decode(Image.open(io.BytesIO(data), formats=["PSD"]), None, _metadata(data))


def contents(data: bytes) -> set[str]:
    found = contents_of(_metadata(data)) | photoshop.contents(_resources(data))
    return found | depth_contents(_bits(data)) | {f"{LAYERS} and extra channels"}


def _bits(data: bytes) -> int:
    return int.from_bytes(data[22:24])


def _resources(data: bytes) -> bytes:
    start = _HEADER_BYTES + 8 + int.from_bytes(data[_HEADER_BYTES : _HEADER_BYTES + 4])
    return data[start : start + int.from_bytes(data[start - 4 : start])]


def _metadata(data: bytes) -> Metadata:
    resources = _resources(data)
    codes = _EXIF, _XMP, _PROFILE, photoshop.IPTC
    return Metadata(*(photoshop.resource(resources, code) for code in codes))
