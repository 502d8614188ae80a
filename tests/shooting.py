"""Photos as cameras and GIS tools write them: with maker notes and previews, RAW, or on a map."""

import io
import struct
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from PIL.ExifTags import IFD

from mixrformer.pictures.highlights import srgb_light
from mixrformer.pictures.metadata.directories import Tags
from tests.making import taken_at

FAILING = Path(__file__).parent / "pictures" / "failing"
ON_THE_MAP = [
    (33550, "d", 3, (0.01, 0.01, 0.0), True),
    (33922, "d", 6, (0, 0, 0, 500_000, 4_000_000, 0), True),
    (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32630), True),
]
_XYZ_TO_SRGB = (32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570)


def encoded(pixels, format="JPEG", **options):
    Image.fromarray(np.ascontiguousarray(pixels)).save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


def segment(marker, content):
    return bytes([0xFF, marker]) + (len(content) + 2).to_bytes(2) + content


def with_segments(jpeg, *segments):
    return jpeg[:2] + b"".join(segments) + jpeg[2:]


def xmp_with(attributes="", elements=""):
    spaces = {
        "dc": "http://purl.org/dc/elements/1.1/",
        "xmp": "http://ns.adobe.com/xap/1.0/",
        "exif": "http://ns.adobe.com/exif/1.0/",
        "photoshop": "http://ns.adobe.com/photoshop/1.0/",
        "GCamera": "http://ns.google.com/photos/1.0/camera/",
        "rov": "urn:rov:",
    }
    declared = " ".join(f'xmlns:{prefix}="{address}"' for prefix, address in spaces.items())
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f"<rdf:Description {declared} {attributes}>{elements}</rdf:Description>"
        "</rdf:RDF></x:xmpmeta>"
    ).encode()


def survey_exif(notes=b"maker's own notes"):
    exif = taken_at("09:47:02")
    exif.get_ifd(IFD.Exif).update({0x920A: 2.75, 0x927C: notes})
    exif.get_ifd(IFD.GPSInfo).update({1: "S", 2: (16.0, 30.0, 27.5)})
    return exif


def write_dng(path, light, exif=None, gains=(2.0, 1.0, 1.6), more_tags=()):
    """`light` is (H, W, 3), linear sRGB with 1 for white. `gains` are the white balance."""
    rows, columns = np.ogrid[: light.shape[0], : light.shape[1]]
    sensed = (light / np.array(gains)).clip(0, 1)[rows, columns, rows % 2 + columns % 2]
    matrix = np.reshape(_XYZ_TO_SRGB, (3, 3)) / np.array(gains)[:, None]
    tags = [
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50708, "s", 0, "Simulated"),
        (50721, "2i", 9, [part for value in matrix.ravel() for part in (round(value), 10_000)]),
        (50728, "2I", 3, [part for gain in gains for part in (round(10_000 / gain), 10_000)]),
        (50778, "H", 1, 21),
        *more_tags,
    ]
    own = Tags.read((exif or survey_exif()).tobytes().removeprefix(b"Exif\0\0"))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    mosaic = (sensed * 65535).round().astype(np.uint16)
    tifffile.imwrite(
        path, mosaic, photometric="cfa", extratags=tags, metadata=None, byteorder=own.order
    )
    own.first.update(Tags.read(Path(path).read_bytes()).first)
    with Path(path).open("r+b") as file:
        own.append_to(file)
    return Path(path)


def light_of(pixels):
    return srgb_light(pixels / 255)


def shading_opcodes(gains):
    """A DNG's opcodes, with that (rows, columns) map for each place of its Bayer pattern."""
    spacing = [1 / (side - 1) for side in gains.shape]
    opcodes = struct.pack(">I", 4)
    for corner in ((0, 0), (0, 1), (1, 0), (1, 1)):
        body = struct.pack(
            ">10I4dI", *corner, 999, 999, 0, 1, 2, 2, *gains.shape, *spacing, 0, 0, 1
        )
        body += gains.astype(">f4").tobytes()
        opcodes += struct.pack(">4I", 9, 0x01030000, 1, len(body)) + body
    return opcodes
