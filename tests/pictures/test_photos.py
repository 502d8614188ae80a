"""Photos through `mixrformer enhance`: all but the colours comes out as it went in."""

import struct
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, JpegImagePlugin

from mixrformer.pictures import colour
from mixrformer.pictures.orientation import as_stored, upright
from mixrformer.pictures.reading import read_photo, read_picture
from mixrformer.pictures.records import record_in
from tests.making import command, gap, load, save
from tests.shooting import survey_exif

ADOBE = imagecodecs.cms_profile("adobergb")
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF><rdf:Description rov:Heading="12" '
    b'exif:GPSLatitude="47,36N"><photoshop:City>Seattle</photoshop:City></rdf:Description>'
    b"</rdf:RDF></x:xmpmeta>"
)


def tagged(name, picture):
    exif = survey_exif()
    if name.endswith("tif"):
        exif[700] = XMP
    extra = {"pnginfo": png_xmp()} if name.endswith("png") else {"xmp": XMP}
    return save(Path(name), picture, exif=exif.tobytes(), icc_profile=ADOBE, **extra)


def png_xmp():
    from PIL.PngImagePlugin import PngInfo

    info = PngInfo()
    info.add_itxt("XML:com.adobe.xmp", XMP.decode())
    return info


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_metadata_is_kept_and_the_model_recorded(enhanced, picture, model, name):
    result = enhanced(tagged(name, picture), "--strength", 0.8)
    with Image.open(result) as image, Image.open(name) as original:
        assert (image.format, image.size) == (original.format, original.size)
        exif = image.getexif()
        assert exif[0x010F].strip() == "GoPro"
        for directory in (0x8769, 0x8825):
            assert exif.get_ifd(directory) == original.getexif().get_ifd(directory) != {}
        assert image.info["icc_profile"] == ADOBE
        assert XMP.partition(b"</rdf:RDF>")[0] in image.info["xmp"]
    assert (record_in(result).model, record_in(result).strength) == (model.id, 0.8)


def test_the_thumbnail_goes_and_nothing_else_in_the_exif_moves(enhanced, picture):
    thumbnail = save(Path("small.jpg"), picture[:16, :16]).read_bytes()
    first = struct.pack("<2sHIH HHII I", b"II", 42, 8, 1, 0x0112, 3, 1, 1, 26)
    second = struct.pack("<H HHII HHII I", 2, 0x0201, 4, 1, 56, 0x0202, 4, 1, len(thumbnail), 0)
    save(Path("a.jpg"), picture, exif=b"Exif\0\0" + first + second + thumbnail + b"notes")
    expected = first[:-4] + bytes(4) + second + bytes(len(thumbnail)) + b"notes"
    assert read_photo(enhanced("a.jpg")).metadata.exif == expected


def test_a_second_picture_inside_a_jpeg_is_not_carried_over(enhanced, picture):
    preview = [Image.fromarray(picture[:20, :20])]
    save(Path("a.JPG"), picture, format="MPO", save_all=True, append_images=preview)
    with Image.open(enhanced("a.JPG")) as image:
        assert (image.format, image.size) == ("JPEG", (128, 96))


@pytest.mark.parametrize(("quality", "subsampling"), [(40, 2), (92, 1), (100, 0)])
def test_jpeg_quality_is_no_worse(enhanced, engine, picture, quality, subsampling):
    save(Path("a.jpg"), picture, quality=quality, subsampling=subsampling, progressive=True)
    with Image.open(enhanced("a.jpg")) as image, Image.open("a.jpg") as original:
        assert JpegImagePlugin.get_sampling(image) == subsampling
        for number, table in image.quantization.items():
            assert (np.array(table) <= original.quantization[number]).all()
        assert np.abs(np.asarray(image) - engine(np.asarray(original)).astype(int)).mean() < 2


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_orientation(enhanced, engine, picture, orientation, name):
    exif = Image.Exif()
    exif[0x0112] = orientation
    save(Path(name), as_stored(picture, orientation), exif=exif)
    photo = read_photo(enhanced(name))
    assert photo.orientation == orientation
    assert gap(upright(photo.pixels, orientation), engine(picture)) <= 1


@pytest.mark.parametrize("orientation", range(1, 9))
def test_upright_is_what_pillow_shows(picture, orientation):
    from PIL import ImageOps

    image = Image.fromarray(picture)
    image.getexif()[0x0112] = orientation
    assert np.array_equal(upright(picture, orientation), ImageOps.exif_transpose(image))


def test_a_wide_gamut_photo_looks_like_its_srgb_twin(enhanced, engine, picture):
    save(Path("tagged.png"), colour.from_srgb(picture, ADOBE), icc_profile=ADOBE)
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({0xA001: 0xFFFF, 0xA005: {1: "R03"}})
    save(Path("camera.jpg"), load("tagged.png"), exif=exif, quality=100, subsampling=0)
    assert gap(load("tagged.png"), picture) > 20
    for name in ("tagged.png", "camera.jpg"):
        assert np.abs(read_picture(enhanced(name)) - engine(picture).astype(int)).mean() < 2


@pytest.mark.parametrize("top", [65535, 200])
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_sixteen_bits(enhanced, engine, picture, suffix, top):
    deep = ((picture + np.random.default_rng(0).random(picture.shape)) / 256 * top).astype("u2")
    imagecodecs.imwrite(f"a.{suffix}", deep)
    result = imagecodecs.imread(enhanced(f"a.{suffix}"))
    assert result.dtype == np.uint16
    assert np.array_equal(result, engine(deep))
    assert len(np.unique(result)) >= min(257, len(np.unique(deep)))  # The dim one counts as unlit.


def test_a_geotiff_mosaic_keeps_its_place_alpha_and_compression(enhanced, engine, picture):
    scale = (33550, "d", 3, (0.01, 0.01, 0.0), True)
    planes = np.dstack([picture, picture[..., 1]]).transpose(2, 0, 1)
    options = {"photometric": "rgb", "planarconfig": "separate", "byteorder": ">"}
    tifffile.imwrite(
        "a.tif", planes, tile=(32, 32), compression="lzw", extratags=[scale], **options
    )
    with tifffile.TiffFile(enhanced("a.tif")) as file:
        page = file.pages.first
        assert (page.tags[33550].value, page.compression.name) == (scale[3], "LZW")
        assert np.array_equal(page.asarray(), np.dstack([engine(picture), picture[..., 1]]))


@pytest.mark.parametrize(
    ("name", "mode", "expected"),
    [
        *[(f"a.{suffix}", mode, mode) for suffix in ("png", "tif") for mode in ("L", "LA", "RGBA")],
        *[(f"a.{suffix}", "P", "RGB") for suffix in ("png", "tif", "bmp")],
        *[(f"a.{suffix}", "1", "L") for suffix in ("png", "tif")],
        ("a.jpg", "L", "L"),
        ("a.jpg", "CMYK", "RGB"),
        ("a.tif", "CMYK", "RGB"),
        ("a.webp", "RGBA", "RGBA"),
    ],
)
def test_modes(enhanced, engine, picture, name, mode, expected):
    image = Image.fromarray(picture).convert(mode)
    if "A" in mode:
        image.putalpha(Image.fromarray(picture[..., 1]))
    image.save(name, **{"jpg": {"quality": 100}, "ebp": {"lossless": True}}.get(name[-3:], {}))
    wanted = Image.fromarray(engine(np.asarray(Image.open(name).convert("RGB"))))
    with Image.open(enhanced(name)) as result:
        assert result.mode == expected
        plain = expected.rstrip("A")
        assert np.abs(np.asarray(result.convert(plain), int) - wanted.convert(plain)).mean() < 1
        assert "A" not in mode or np.array_equal(result.getchannel("A"), picture[..., 1])


def test_a_jpeg_named_png_stays_a_jpeg(enhanced, picture):
    save(Path("a.png"), picture, format="JPEG")
    assert Image.open(enhanced("a.png")).format == "JPEG"


def test_strength_zero_changes_nothing_even_in_a_jpeg(enhanced, picture):
    original = save(Path("a.jpg"), picture)
    assert enhanced("a.jpg", "--strength", 0).read_bytes() == original.read_bytes()
    assert gap(load(enhanced("a.jpg")), picture) > 10


@pytest.mark.parametrize("orientation", [1, 6])
def test_heic(enhanced, engine, picture, model, orientation):
    exif = survey_exif()
    exif[0x0112] = orientation
    stored = Image.fromarray(np.ascontiguousarray(as_stored(picture, orientation)))
    pillow_heif.encode(
        "RGB", stored.size, stored.tobytes(), "a.heic", quality=95, exif=exif.tobytes()
    )
    result = enhanced("a.heic")
    assert np.abs(np.asarray(pillow_heif.open_heif(result), int) - engine(picture)).mean() < 3
    assert read_photo(result).metadata.tags.get_ifd(0x8825)[1] == "S"
    assert record_in(result).model == model.id


@pytest.mark.parametrize(
    ("name", "module", "extra"), [("a.heic", "pillow_heif", "heic"), ("a.nef", "rawpy", "raw")]
)
def test_a_missing_extra_gives_the_install_command(model_file, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    Path(name).write_bytes(b"\0\0\0\x18ftypheic" if extra == "heic" else b"II*\0")
    result = command("enhance", name, "-o", "out", "--model", model_file)
    assert result.status == 1
    assert f'pip install ".[{extra}]"' in result.text
