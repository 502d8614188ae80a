"""Mutated photos meet our own parsers. Each ends in a result or in a `UserError`."""

import io
import random
import tempfile
from contextlib import chdir
from functools import cache
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import tifffile
from PIL.PngImagePlugin import PngInfo

from mixrformer.enhancing.rendering import render
from mixrformer.errors import UserError
from mixrformer.pictures import decoding
from mixrformer.pictures.formats import lens_shading, png
from mixrformer.pictures.metadata import Changes, Metadata, contents_of, edited, exif, photoshop
from mixrformer.pictures.metadata.directories import Tags
from mixrformer.pictures.records import UNSEALED, Record, is_intact, record_in
from tests.fuzzing import engine, mutated
from tests.making import scene
from tests.shooting import (
    ON_THE_MAP,
    encoded,
    light_of,
    segment,
    shading_opcodes,
    survey_exif,
    with_segments,
    write_dng,
    xmp_with,
)

XMP = xmp_with('GCamera:MotionPhoto="1"', "<dc:creator>Ana</dc:creator>")
RESOURCES = photoshop.holding(b"\x1c\x02\x37\0\x0820250122\x1c\x02\x5a\0\x04Reef")
ONCE_FAILED = (15349, 27725, 32568, 36241, 37278, 47517)
OPTIONS = ("", "safe metadata only", "as JPEG", "as TIFF")
MOST_PIXELS = 10**6  # A mutated size may be allowed, and still too slow to try.


@cache
def originals():
    pixels = np.ascontiguousarray(scene(0)[0][:32, :32])
    tags = survey_exif(encoded(pixels[:8, :8])).tobytes()
    text = PngInfo()
    text.add_itxt("XML:com.adobe.xmp", XMP.decode(), zip=True)
    text.add_text("Raw profile type exif", f"\nexif\n{len(tags)}\n{tags.hex()}")
    text.add(b"gAMA", (100_000).to_bytes(4))
    own = segment(0xED, photoshop.PREFIX + RESOURCES), segment(0xE6, b"GoPro\0")
    files = [
        with_segments(encoded(pixels, exif=tags, xmp=XMP), *own),
        encoded(pixels, "PNG", pnginfo=text),
        *(encoded(pixels, format, exif=tags, xmp=XMP) for format in ("WEBP", "AVIF", "TIFF")),
        encoded(pixels, "JPEG2000") + (len(XMP) + 8).to_bytes(4) + b"xml " + XMP,
        bytes(imagecodecs.jpegxl_encode(pixels, usecontainer=True)),
        b"8BPS\0\1"
        + bytes(7)
        + b"\3\0\0\0 \0\0\0 \0\x08\0\3"
        + bytes(4)
        + len(RESOURCES).to_bytes(4)
        + RESOURCES
        + bytes(6)
        + pixels.tobytes(),
    ]
    pillow_heif.encode("RGB", (32, 32), pixels.tobytes(), heic := io.BytesIO(), exif=tags, xmp=XMP)
    with tifffile.TiffWriter(mosaic := io.BytesIO(), bigtiff=True) as file:
        tiles = {"tile": (16, 16), "compression": "zlib"}
        file.write(pixels, subifds=1, extratags=[*ON_THE_MAP, (42113, "s", 0, "0")], **tiles)
        file.write(pixels[::2, ::2], subfiletype=1, **tiles)
        file.write(pixels[..., 0] > 9, photometric="mask", subfiletype=4)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        raw = write_dng("a.dng", light_of(pixels)).read_bytes()
    return tags[6:], [*files, heic.getvalue(), mosaic.getvalue(), raw]


def one_round(seed: int, folder: Path) -> None:
    rng, (tags, files) = random.Random(seed), originals()
    data = mutated(rng.choice(files), rng)

    # Each parser alone, which may raise nothing at all: decoders turn many files away first.
    metadata = Metadata(mutated(tags, rng), mutated(XMP, rng), iptc=mutated(RESOURCES[12:], rng))
    for private in (False, True):
        contents_of(edited(metadata, Changes(remove_location=private)))
        photoshop.contents(photoshop.edited(mutated(RESOURCES, rng), private))
    for shading in lens_shading.gain_maps(mutated(shading_opcodes(np.ones((2, 3))), rng)):
        lens_shading.even_out(np.ones((4, 4, 3), np.uint16), {0: shading})
    exif.with_orientation(metadata.exif, 6)
    found = Tags.read(data)
    found.append_to(io.BytesIO(bytes(16)))
    list(png._chunks(data))

    sides = [found.numbers(page.get(code)) for page in found.pages for code in (256, 257)]
    if any(side and side[0] ** 2 > MOST_PIXELS for side in sides):
        return
    source, result = folder / "mutated", folder / "result"
    source.write_bytes(data)
    source = source.rename(source.with_suffix(decoding.format_of(source) or ".jpg"))
    record = Record("model", 1.0, rng.choice(OPTIONS), seal=UNSEALED)
    try:
        render(source, result, record, None, engine=engine())
    except UserError:
        return
    assert is_intact(result, record_in(result))


def test_mutated_photos_are_enhanced_or_refused(tmp_path):
    for seed in (*range(100), *ONCE_FAILED):
        one_round(seed, tmp_path)
    assert (tmp_path / "result").exists()
