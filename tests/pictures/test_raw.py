"""Camera RAW, GPR through its converter, and RAW and JPEG twins."""

import gzip
import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL.ExifTags import IFD

from mixrformer.pictures.capture import capture_of
from mixrformer.pictures.formats.raw_extent import lacks_sensor_data, missing_bytes
from mixrformer.pictures.levels import resize, to_uint8
from mixrformer.pictures.metadata.directories import Tags
from mixrformer.pictures.reading import read_photo, read_picture
from mixrformer.pictures.twins import passed_over
from tests.making import save, taken_at
from tests.shooting import FAILING, light_of, shading_opcodes, survey_exif, write_dng


def test_raw_is_developed_true_at_sixteen_bits_with_its_own_exif(enhanced, picture):
    exif, dim = survey_exif(), picture // 4 * 3
    exif[0x0112] = 6
    result = enhanced(write_dng("a.dng", light_of(dim), exif), "--strength", 0)
    photo = read_photo(result)
    assert (result.name, photo.pixels.dtype, photo.orientation) == ("a.dng.tif", np.uint16, 6)
    assert photo.metadata.details(IFD.GPSInfo)[1] == "S"
    assert 0xC612 not in photo.metadata.tags  # Or readers take it for a DNG.
    assert "its sensor's data" in enhanced.said
    jpeg = enhanced("a.dng", "--strength", 0, "--format", "jpeg")
    for file in (result, jpeg):
        wanted = resize(np.ascontiguousarray(np.rot90(dim, -1)), (32, 24))
        assert np.abs(to_uint8(read_picture(file, (32, 24))) - wanted.astype(int)).mean() < 1.5
    assert capture_of(read_photo(jpeg).metadata) == capture_of(photo.metadata)


def test_highlights_that_white_balance_would_clip_are_kept():
    ramp = np.linspace(0.8, 1.9, 128)[None, :, None] * [1, 0.3, 0.3]
    red = read_photo(write_dng("a.dng", np.tile(ramp, (64, 1, 1)))).pixels[32, 8:-8:8, 0]
    assert (np.diff(red.astype(int)) > 100).all()


def test_the_lens_s_falloff_is_evened_out_as_the_file_says():
    opcodes = shading_opcodes(np.array([[1, 3], [1, 3]]))
    light = np.full((64, 128, 3), 0.2) / np.linspace(1, 3, 128)[:, None]
    path = write_dng("a.dng", light, more_tags=[(51009, 7, len(opcodes), opcodes)])
    for size in (None, (16, 32)):  # The latter is developed at half its size.
        assert np.abs(to_uint8(read_picture(path, size))[4:-4, 4:-4] - 124.0).max() <= 2


def test_a_maker_s_own_container_keeps_time_depth_and_south(enhanced):
    Path("a.ORF").write_bytes(
        gzip.decompress((FAILING / "olympus-orf/P6010001.ORF.gz").read_bytes())
    )
    metadata = read_photo(enhanced("a.ORF")).metadata
    assert metadata.details(IFD.Exif)[0x9003] == "2025:06:01 10:20:30"
    assert capture_of(metadata).water_depth_m == 12.5
    assert metadata.details(IFD.GPSInfo)[1] == "S"
    assert b"\xff\xd8\xff" not in metadata.exif


@pytest.fixture
def gpr(picture):
    """A DNG that claims GoPro's codec."""
    tags = Tags.read(write_dng("plain.dng", light_of(picture)).read_bytes())
    data, compression = bytearray(Path("plain.dng").read_bytes()), tags.first[259]
    data[compression.at : compression.at + 2] = tags.number_tag(3, 9).value
    Path("a.GPR").write_bytes(data)
    Path("bin").mkdir()
    os.environ["PATH"] = str(Path("bin").absolute())
    return Path("a.GPR")


def converter(code):
    Path("bin/gpr_tools").write_text(f"#!{sys.executable}\nimport shutil, sys\n{code}\n")
    Path("bin/gpr_tools").chmod(0o755)


def test_gpr_without_its_converter_is_named_with_the_remedy(enhance, gpr):
    result = enhance(gpr)
    assert result.status == 1
    assert "Failed: a.GPR: reading GPR needs GoPro's converter: install gpr_tools" in result.text


def test_gpr_goes_through_its_converter(enhance, enhanced, gpr):
    converter("sys.exit(1)")
    assert "gpr_tools could not convert it" in enhance(gpr).text
    converter("shutil.copy('plain.dng', sys.argv[sys.argv.index('-o') + 1])")
    assert np.array_equal(*(read_photo(enhanced(name)).pixels for name in (gpr, "plain.dng")))


@pytest.mark.parametrize(
    ("options", "made"),
    [
        ((), {"a.JPG"}),
        (("--source", "raw"), {"a.dng.tif"}),
        (("--source", "both"), {"a.JPG", "a.dng.tif"}),
    ],
)
def test_twins_are_one_photo(enhance, picture, options, made):
    write_dng("card/a.dng", light_of(picture))
    save(Path("card/a.JPG"), picture)
    result = enhance("card", *options)
    assert {path.name for path in Path("out").iterdir()} == made
    assert ("twin is the source" in result.text) == (len(made) == 1)


def test_twins_in_other_folders_share_a_time_as_well_as_a_name(picture):
    raws = [write_dng(f"GPR/{name}.dng", light_of(picture), taken_at("09:00:00")) for name in "ab"]
    jpegs = [
        save(Path(f"JPEG/{n}.jpg"), picture, exif=taken_at(t))
        for n, t in (("a", "09:00:00"), ("b", "11:00:00"))
    ]
    assert passed_over(raws + jpegs, "jpeg") == {raws[0]: jpegs[0]}
    assert passed_over(raws + jpegs, "raw") == {jpegs[0]: raws[0]}


def test_the_kind_that_taught_the_look_is_the_source(enhance, model, picture):
    replace(model, facts={"source": "raw"}).save(Path("from-raw"))
    write_dng("card/a.dng", light_of(picture))
    for name in ("a.jpg", "alone.jpg"):
        save(Path("card", name), picture)
    said = enhance("card", "--model", "from-raw").text
    assert {path.name for path in Path("out").iterdir()} == {"a.dng.tif", "alone.jpg"}
    assert "The look was learnt on RAW photos" in said


@pytest.mark.parametrize("filling", [b"", b"\0"])
@pytest.mark.parametrize("tags_first", [False, True])
def test_half_a_raw_is_refused_and_its_twin_is_offered(enhance, picture, filling, tags_first):
    path = write_dng("card/a.dng", light_of(resize(picture, (300, 400))))
    if tags_first:
        with tifffile.TiffFile(path) as file:
            pixels, version = file.asarray(), (50706, "B", 4, (1, 4, 0, 0))
        tifffile.imwrite(path, pixels, photometric="cfa", extratags=[version])
    whole = path.read_bytes()
    half = len(whole) // 2
    Path("card/a.dng").write_bytes(whole[:half] + filling * (len(whole) - half))
    save(Path("card/a.jpg"), picture)
    result = enhance("card", "--source", "raw")
    assert result.status == 1
    assert "data is missing; copy it again. Or enhance its twin, card/a.jpg" in result.text


def test_a_raw_that_states_more_than_it_needs_is_whole(picture):
    data = bytearray(write_dng("a.dng", light_of(picture)).read_bytes())
    tags = Tags.read(bytes(data))
    length = tags.first[279]
    more = tags.number_tag(length.type, tags.numbers(length)[0] + 5000).value
    data[length.at : length.at + len(more)] = more
    assert missing_bytes(bytes(data))
    assert not lacks_sensor_data(bytes(data))


def test_namesakes_of_two_cameras_in_one_folder_are_two_photos(picture):
    raw = write_dng("a.dng", light_of(picture), taken_at("09:00:00"))
    assert not passed_over([raw, save(Path("a.jpg"), picture, exif=taken_at("09:30:00"))], "jpeg")


def test_a_result_is_no_twin(enhanced, enhance, picture):
    write_dng("card/a.dng", light_of(picture))
    enhanced(save(Path("a.jpg"), picture)).rename("card/a.jpg")
    assert "1 file enhanced" in enhance("card").text
