"""Each format's pixels are read as its file says, and written in a format that holds them."""

import io
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
from PIL import Image
from PIL.ExifTags import IFD
from PIL.PngImagePlugin import PngInfo

from mixrformer.pictures import colour
from mixrformer.pictures.highlights import from_hdr
from mixrformer.pictures.levels import to_uint8
from mixrformer.pictures.metadata import photoshop
from mixrformer.pictures.reading import read_photo, read_picture
from tests.making import gap, load, save
from tests.shooting import FAILING, light_of, survey_exif

SRGB_TO_BT2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]


def error(result, wanted):
    return np.abs(to_uint8(read_picture(result)) - wanted.astype(int)).mean()


@pytest.mark.parametrize("suffix", ["jp2", "jxl", "ppm", "tga", "qoi", "sgi"])
def test_a_format_that_is_only_read_gives_a_tiff(enhanced, engine, picture, suffix):
    if suffix == "jxl":
        Path("a.jxl").write_bytes(imagecodecs.jpegxl_encode(picture, lossless=True))
    else:
        save(Path(f"a.{suffix}"), picture)
    result = enhanced(f"a.{suffix}")
    assert result.name == f"a.{suffix}.tif"
    assert np.array_equal(load(result), engine(picture))


def test_avif_stays_avif_with_its_capture_time(enhanced, engine, picture):
    result = enhanced(save(Path("a.avif"), picture, quality=100, exif=survey_exif()))
    assert Image.open(result).format == "AVIF"
    assert error(result, engine(picture)) < 4 < error(result, picture) / 2
    assert read_photo(result).metadata.details(IFD.Exif)[0x9003] == "2025:01:22 09:47:02"


def test_twelve_bits_fill_the_range(enhanced, engine, picture):
    deep = (picture / 255 * 4095).round().astype(np.uint16)
    Path("a.jp2").write_bytes(imagecodecs.jpeg2k_encode(deep, 0, bitspersample=12))
    result = imagecodecs.imread(enhanced("a.jp2"))
    assert result.dtype == np.uint16
    assert gap(result, engine(picture)) < 1.5


@pytest.mark.parametrize("dtype", ["u1", ">u2"])
def test_a_photoshop_document(enhanced, engine, picture, dtype):
    planes = (picture.astype(int) * (np.iinfo(dtype).max // 255)).astype(dtype).transpose(2, 0, 1)
    exif = photoshop.holding(survey_exif().tobytes()[6:]).replace(b"\4\4", b"\4\x22", 1)
    header = struct.pack(
        ">4sH6xHIIHHII", b"8BPS", 1, *planes.shape, 8 * planes.itemsize, 3, 0, len(exif)
    )
    Path("a.psd").write_bytes(header + exif + bytes(6) + planes.tobytes())
    photo = read_photo(enhanced("a.psd"))
    assert photo.pixels.itemsize == planes.itemsize
    assert gap(photo.pixels, engine(picture)) <= 1
    assert photo.metadata.details(IFD.GPSInfo)[1] == "S"
    assert "its layers" in enhanced.said


def test_a_heif_in_a_named_colour_space_looks_like_its_srgb_twin(enhanced, engine, picture):
    wide = (
        (255 * (light_of(picture) @ np.transpose(SRGB_TO_BT2020)) ** (1 / 2.2)).round().astype("u1")
    )
    codes = {"color_primaries": 9, "transfer_characteristics": 4, "matrix_coefficients": 9}
    pillow_heif.encode("RGB", (128, 96), wide.tobytes(), "a.heic", quality=95, **codes)
    assert np.abs(wide - picture.astype(int)).mean() > 6
    assert error(Path("a.heic"), picture) < 3
    assert error(enhanced("a.heic"), engine(picture)) < 4.5


def test_hdr_becomes_sdr_and_says_so(enhanced):
    result = pillow_heif.open_heif(enhanced(FAILING / "pq-heif/pq.hif"))
    assert result.info.get("nclx_profile", {}).get("transfer_characteristics") != 16
    assert "its HDR range" in enhanced.said


@pytest.mark.parametrize(("curve", "grey", "white"), [(16, 0.38, 0.58), (18, 0.38, 0.75)])
def test_hdr_grey_and_white_lie_where_the_standard_puts_them(curve, grey, white):
    """ITU-R BT.2408 gives these levels for 26 and 203 nits."""
    levels = from_hdr((65535 * np.array([grey, white, 1])).astype(np.uint16), curve) / 257
    assert levels == pytest.approx([100, 227, 255], abs=4)


@pytest.mark.parametrize(
    ("kind", "body"), [(b"gAMA", (100_000).to_bytes(4)), (b"cICP", b"\1\x08\0\1")]
)
def test_a_linear_png_looks_like_its_srgb_twin(enhanced, engine, picture, kind, body):
    chunks = PngInfo()
    chunks.add(kind, body)
    save(Path("a.png"), (255 * light_of(picture)).round().astype("u1"), pnginfo=chunks)
    assert error(enhanced("a.png"), engine(picture)) < 3


def test_clear_pixels_stay_and_do_not_sway_the_rest(enhanced, engine, picture):
    canvas = np.full((96, 256, 4), (255, 0, 255, 0), np.uint8)
    canvas[:, 128:] = np.dstack([picture, np.full((96, 128), 255)])
    result = load(enhanced(save(Path("a.png"), canvas)))
    assert np.array_equal(result[:, :128], canvas[:, :128])
    assert gap(result[:, 128:, :3], engine(picture)) <= 1


def test_either_output_format_can_be_asked_for(enhanced, engine, picture):
    adobe = imagecodecs.cms_profile("adobergb")
    save(Path("a.png"), colour.from_srgb(picture, adobe), icc_profile=adobe, exif=survey_exif())
    for format, name, dtype in ("tiff", "a.png.tif", np.uint16), ("jpeg", "a.png.jpg", np.uint8):
        enhanced("a.png", "--format", format)
        photo = read_photo(Path("out", name))
        assert (photo.format, photo.pixels.dtype, photo.metadata.icc) == (
            format.upper(),
            dtype,
            adobe,
        )
        assert photo.metadata.details(IFD.Exif)[0x9003] == "2025:01:22 09:47:02"
        assert error(Path("out", name), engine(picture)) < 3
        assert "Not kept" not in enhanced.said


def test_an_animation_is_refused_with_a_remedy(enhance, picture):
    frames = [Image.fromarray(picture), Image.fromarray(~picture)]
    for name in ("a.gif", "a.png", "a.webp"):
        frames[0].save(buffer := io.BytesIO(), name[2:], save_all=True, append_images=frames[1:])
        Path(name).write_bytes(buffer.getvalue())
    assert enhance("a.gif", "a.png", "a.webp").text.count("save it as a video") == 3
