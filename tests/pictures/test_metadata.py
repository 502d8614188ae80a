"""Every tag is kept, but for claims on the old pixels and, on request, what may tell a place."""

import base64
import hashlib
import struct
from itertools import batched
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import IFD
from PIL.PngImagePlugin import PngInfo

from mixrformer.pictures.metadata import photoshop
from mixrformer.pictures.metadata.directories import Directory, Tag, Tags
from mixrformer.pictures.reading import read_photo
from tests.making import save
from tests.shooting import FAILING, encoded, segment, survey_exif, with_segments, xmp_with

CREDIT = "© José Muñoz".encode()
XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"


@pytest.mark.parametrize(
    "options", [(), ("--remove-location",), ("--format", "tiff"), ("--format", "jpeg")]
)
@pytest.mark.parametrize("name", ["a.tif", "a.jpg"])
def test_a_credit_keeps_its_accents(enhanced, picture, name, options):
    exif = survey_exif()
    exif[0x8298] = CREDIT
    if name == "a.tif":
        tifffile.imwrite(name, picture, extratags=[(0x8298, "s", 0, CREDIT)])
    else:
        save(Path(name), picture, exif=exif)
    assert CREDIT in enhanced(name, *options).read_bytes()


def test_a_mistyped_tag_ends_nothing(enhanced, picture):
    tags = Tags.read(survey_exif().tobytes()[6:])
    tags.first[0x011A] = Tag(2, b"seventy-two\0")
    tags.first[IFD.Exif].children[0][0x920A] = Tag(7, b"wide")
    save(Path("a.jpg"), picture, exif=b"Exif\0\0" + tags.as_exif())
    kept = read_photo(enhanced("a.jpg", "--remove-location")).metadata
    assert kept.details(IFD.Exif)[0x9003] == "2025:01:22 09:47:02"
    assert not kept.details(IFD.GPSInfo)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp", "a.avif"])
def test_only_what_is_known_to_be_safe_outlasts_the_location(enhanced, picture, name):
    exif = survey_exif(b"at Secret reef")
    exif[0x010E], exif[0x9C9E] = "Secret reef", b"Secret reef"
    exif.get_ifd(IFD.Exif)[0x9286] = b"ASCII\0\0\0Secret 16.5S"
    xmp = xmp_with(
        'exif:GPSLatitude="Secret" rov:Site="Secret" xmp:CreateDate="2025-01-22T09:47:02"',
        "<dc:coverage>Secret</dc:coverage><!-- Secret --><dc:creator>Ana</dc:creator>"
        "<dc:subject><rdf:Bag><rdf:li>Secret</rdf:li></rdf:Bag></dc:subject>",
    )
    text = PngInfo()
    text.add_text("Comment", "Secret")
    text.add_itxt("XML:com.adobe.xmp", xmp.decode())
    if name == "a.tif":
        exif[700], exif[269], exif[65001] = xmp, "Secret", "Secret"
    save(Path(name), picture, exif=exif.tobytes(), xmp=xmp, pnginfo=text, comment="Secret")
    result = enhanced(name, "--remove-location")
    assert b"Secret" not in result.read_bytes()
    kept = read_photo(result).metadata
    assert b">Ana<" in kept.xmp and b"2025-01-22T09:47:02" in kept.xmp
    assert dict(kept.details(IFD.Exif)) == {0x9003: "2025:01:22 09:47:02", 0x920A: 2.75}
    assert not kept.details(IFD.GPSInfo)
    assert "its GPS position" in enhanced.said


def test_a_capture_time_that_is_only_in_iptc_outlasts_the_location(enhanced, picture):
    iptc = b"\x1c\x02\x37\0\x0820250122" + b"\x1c\x02\x5a\0\x06Secret"
    resources = segment(0xED, photoshop.PREFIX + photoshop.holding(iptc))
    Path("a.jpg").write_bytes(with_segments(encoded(picture), resources))
    assert iptc in enhanced("a.jpg").read_bytes()
    assert read_photo(enhanced("a.jpg", "--remove-location")).metadata.iptc == iptc[:13]


def test_a_gain_map_is_neither_kept_nor_claimed(enhanced):
    result = enhanced(FAILING / "stale-gain-map/phone.jpg").read_bytes()
    assert result.count(b"\xff\xd8") == 1
    assert b"hdrgm" not in result and b"GainMap" not in result
    assert "Not kept: its gain map" in enhanced.said


def test_what_describes_the_old_pixels_goes_and_the_unknown_stays(enhanced, picture):
    preview = encoded(picture[:16, :16])
    xmp = xmp_with(
        'GCamera:MotionPhoto="1" rov:Heading="12"', "<xmp:Thumbnails>old</xmp:Thumbnails>"
    )
    own = segment(0xE6, b"GoPro\0telemetry"), segment(0xFE, b"a comment")
    stale = segment(0xEB, b"JP\0\1jumbc2pa"), segment(0xE3, b"Maker\0" + preview)
    jpeg = encoded(picture, exif=survey_exif(b"head" + preview + b"tail"), xmp=xmp)
    Path("a.jpg").write_bytes(with_segments(jpeg, *own, *stale) + b"\0\0\0\x18ftypmp42 moov")
    result = enhanced("a.jpg").read_bytes()
    assert all(kept in result for kept in (*own, b'rov:Heading="12"'))
    assert b"head" + bytes(len(preview)) + b"tail" in result
    assert not any(claim in result for claim in (b"MotionPhoto", b"c2pa", b"ftyp", b"Thumbnails"))
    assert result.count(b"\xff\xd8") == 1
    assert all(part in enhanced.said for part in ("motion clip", "content credentials", "previews"))


def test_extended_xmp_keeps_its_depth_map_and_loses_the_old_picture(enhanced, picture):
    depth = base64.b64encode(np.random.default_rng(0).bytes(70_000)).decode()
    old = 'xmlns:GImage="http://ns.google.com/photos/1.0/image/" GImage:Data="old"'
    more = xmp_with(f'rov:Depth="{depth}" {old}')
    name, prefix = (
        hashlib.md5(more).hexdigest().upper().encode(),
        b"http://ns.adobe.com/xmp/extension/\0",
    )
    pieces = [
        segment(0xE1, prefix + name + struct.pack(">II", len(more), at) + more[at : at + 60_000])
        for at in (60_000, 0)
    ]
    note = f'xmlns:n="http://ns.adobe.com/xmp/note/" n:HasExtendedXMP="{name.decode()}"'
    Path("a.jpg").write_bytes(with_segments(encoded(picture, xmp=xmp_with(note)), *pieces))
    with Image.open(enhanced("a.jpg")) as image:
        kept = b"".join(c[len(prefix) + 40 :] for _, c in image.applist if c.startswith(prefix))
        assert hashlib.md5(kept).hexdigest().upper().encode() in image.info["xmp"]
    assert depth.encode() in kept and b"GImage" not in kept


def test_a_png_keeps_unknown_chunks_and_loses_its_signature(enhanced, picture):
    chunks = PngInfo()
    chunks.add(b"prVt", b"mine")
    chunks.add(b"caBX", b"signed")
    chunks.add_text("Log", "x" * 3_000_000, zip=True)
    result = enhanced(save(Path("a.png"), picture, pnginfo=chunks)).read_bytes()
    assert b"prVtmine" in result and b"zTXtLog" in result and b"caBX" not in result
    assert "Not kept: its content credentials." in enhanced.said


def test_maker_notes_keep_their_offset_in_a_tiff(enhanced, picture):
    original = read_photo(save(Path("a.jpg"), picture, exif=survey_exif())).metadata.exif
    result = enhanced("a.jpg", "--format", "tiff").read_bytes()
    assert result.index(b"maker's own") == original.index(b"maker's own")


TAGS = st.dictionaries(
    st.integers(1000, 30_000),
    st.sampled_from([(1, 1), (2, 1), (3, 2), (5, 8), (12, 8)]).flatmap(
        lambda kind: st.integers(0, 5).flatmap(
            lambda n: st.binary(min_size=n * kind[1], max_size=n * kind[1]).map(
                lambda v: Tag(kind[0], v)
            )
        )
    ),
    min_size=1,
)


@given(TAGS, TAGS, st.sampled_from("<>"))
def test_any_tags_are_read_as_they_were_written(outer, inner, order):
    def plain(directory):
        return {code: tag[:2] for code, tag in directory.items() if not tag.children}

    first = Directory(outer | {IFD.Exif: Tag(4, children=[Directory(inner)])})
    again = Tags.read(Tags([first], order).as_exif()).first
    assert (plain(again), plain(again[IFD.Exif].children[0])) == (plain(outer), plain(inner))


@pytest.mark.parametrize(
    ("inner", "named"),
    [
        (b"\xff\xd8\xff\xdb" + bytes(40) + b"\xff\xd9", "previews"),
        (b"\0\0\0\x10ftypmp42moov", "motion"),
    ],
)
def test_a_maker_s_data_beside_a_preview_or_a_clip_is_named_too(enhanced, picture, inner, named):
    path = save(Path("a.jpg"), picture)
    path.write_bytes(path.read_bytes() + inner + b"the time and the network's code SEFT")
    enhanced(path)
    assert named in enhanced.said
    assert "the data after its picture" in enhanced.said


def test_a_comment_after_a_gif_s_pixels_is_named(enhanced, picture):
    Image.fromarray(picture).save("a.gif")
    Path("a.gif").write_bytes(Path("a.gif").read_bytes()[:-1] + b"!\xfe\x04reef\0;")
    enhanced("a.gif")
    assert "its comment" in enhanced.said


def test_a_burst_keeps_the_time_of_its_movie_header(enhanced, picture):
    pillow_heif.from_pillow(Image.fromarray(picture)).save("a.heic")
    header = struct.pack(">I4sI4sII", 116, b"moov", 108, b"mvhd", 0, 3_831_618_030) + bytes(92)
    Path("a.heic").write_bytes(Path("a.heic").read_bytes() + header)
    details = read_photo(enhanced("a.heic")).metadata.details(IFD.Exif)
    assert details[0x9003] == "2025:06:01 10:20:30"


def test_a_gif_s_colour_profile_is_kept(enhanced, picture):
    Image.fromarray(picture).save("a.gif")
    profile = imagecodecs.cms_profile("adobergb")
    blocks = b"".join(bytes([len(block), *block]) for block in batched(profile, 255, strict=False))
    extension = b"!\xff\x0bICCRGBG1012" + blocks + b"\0;"
    Path("a.gif").write_bytes(Path("a.gif").read_bytes()[:-1] + extension)
    assert read_photo(enhanced("a.gif")).metadata.icc == profile
