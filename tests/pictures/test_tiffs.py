"""TIFFs as GIS tools and scanners write them, and mosaics that are streamed."""

from pathlib import Path

import numpy as np
import pytest
import tifffile

from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.rendering import render
from mixrformer.pictures.formats.tiff import pages
from mixrformer.pictures.reading import read_photo
from mixrformer.pictures.records import Record
from tests.making import gap, scene, zero_a_block
from tests.shooting import ON_THE_MAP


def tags_of(path, page=0):
    with tifffile.TiffFile(path) as file:
        return {tag.code: tag.value for tag in file.pages[page].tags}


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"tile": (32, 32), "compression": "lzw"},
        {"rowsperstrip": 7, "compression": "zlib", "byteorder": ">"},
    ],
)
@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_a_bigtiff_keeps_every_tag(enhanced, engine, picture, layout, dtype):
    pixels = picture.astype(dtype) * (np.iinfo(dtype).max // 255)
    own = [*ON_THE_MAP, (65_001, "d", 2, (1.5, 2.5), True), (269, "s", 0, "Site 4", True)]
    tifffile.imwrite("a.tif", pixels, bigtiff=True, extratags=own, resolution=(300, 300), **layout)
    result = enhanced("a.tif")
    assert np.array_equal(tifffile.imread(result), engine(pixels))
    before, after = tags_of("a.tif"), tags_of(result)
    assert all(after[code] == before[code] for code in (282, 305, *(tag[0] for tag in own)))
    assert "Not kept" not in enhanced.said


def test_plain_bands_are_colours_and_the_others_stay(enhanced, engine, picture):
    deep = picture * np.uint16(257)
    tifffile.imwrite(
        "bands.tif",
        np.dstack([deep, deep[..., 1] | 1]),
        photometric="minisblack",
        planarconfig="contig",
        extrasamples=[0, 0, 2],
    )
    tifffile.imwrite(
        "infrared.tif",
        np.dstack([deep, deep]),
        photometric="rgb",
        planarconfig="contig",
        extrasamples=[0, 0, 0],
    )
    for name in ("bands.tif", "infrared.tif"):
        original, result = tifffile.imread(name), tifffile.imread(enhanced(name))
        assert np.array_equal(result, np.dstack([engine(deep), original[..., 3:]]))
        assert tags_of(name)[338] == tags_of(Path("out", name))[338]


def test_bands_go_by_the_names_that_gdal_gave_them(enhanced, enhance, engine, picture):
    names = "".join(
        f'<Item name="COLORINTERP" sample="{band}" role="colorinterp">{name}</Item>'
        for band, name in enumerate(("Blue", "Green", "Red"))
    )
    stale = '<Item name="STATISTICS_MEAN" sample="0">9</Item>'
    bands, layout = (
        np.dstack([picture[..., ::-1], picture]),
        {"photometric": "minisblack", "planarconfig": "contig"},
    )
    tifffile.imwrite(
        "a.tif",
        bands,
        extratags=[(42112, "s", 0, f"<GDALMetadata>{stale}{names}</GDALMetadata>")],
        **layout,
    )
    result = enhanced("a.tif")
    assert np.array_equal(tifffile.imread(result), np.dstack([engine(picture)[..., ::-1], picture]))
    assert tags_of(result)[42112] == f"<GDALMetadata>{names}</GDALMetadata>"
    tifffile.imwrite("unnamed.tif", bands, **layout)
    assert "does not say which are red" in enhance("unnamed.tif").text


@pytest.mark.parametrize("marked_by", ["0", "255", "nan", "mask", "mask file"])
def test_empty_areas_stay_empty_and_do_not_sway_the_correction(
    enhanced, engine, picture, marked_by
):
    seabed = picture.clip(1, 254)
    seabed = (seabed / 255).astype("f4") if marked_by == "nan" else seabed
    fill = 200 if "mask" in marked_by else float(marked_by)
    canvas, filled = np.full((160, 256, 3), fill, seabed.dtype), np.zeros((160, 256), bool)
    canvas[64:, :128], filled[64:, :128] = seabed, True
    with tifffile.TiffWriter("a.tif") as file:
        file.write(
            canvas,
            photometric="rgb",
            extratags=[] if "mask" in marked_by else [(42113, "s", 0, marked_by)],
        )
        if marked_by == "mask":
            file.write(filled, photometric="mask", subfiletype=4)
    if marked_by == "mask file":
        tifffile.imwrite("a.tif.msk", filled * np.uint8(255))
    result = tifffile.imread(enhanced("a.tif"), key=0)
    assert np.array_equal(result[~filled], canvas[~filled], equal_nan=True)
    assert gap(result[64:, :128], engine(seabed)) <= 1
    if marked_by == "mask":
        assert np.array_equal(tifffile.imread("out/a.tif", key=1), filled)
    elif marked_by == "mask file":
        assert Path("out/a.tif.msk").read_bytes() == Path("a.tif.msk").read_bytes()


def test_no_filled_pixel_gets_the_value_for_empty(enhanced, engine):
    glaring = np.random.default_rng(0).integers(1, 255, (64, 64, 3), np.uint8)
    for value in (0, 255):
        assert (engine(glaring) == value).any()
        tifffile.imwrite(f"{value}.tif", glaring, extratags=[(42113, "s", 0, str(value))])
        assert not (tifffile.imread(enhanced(f"{value}.tif")) == value).any()


def test_colours_that_are_stored_times_their_alpha(enhanced, engine, picture):
    alpha = np.broadcast_to(np.linspace(0.3, 1, 128)[:, None], (96, 128, 1))
    stored = (np.dstack([picture / 255 * alpha, alpha]) * 65535).round().astype("u2")
    tifffile.imwrite("a.tif", stored, photometric="rgb", extrasamples=["assocalpha"])
    assert gap(tifffile.imread(enhanced("a.tif"))[..., :3] / 65535 / alpha, engine(picture)) <= 1


def test_each_page_is_enhanced_and_measurements_are_left(enhanced, enhance, engine):
    depths = np.arange(64, dtype="i2").reshape(8, 8)
    with tifffile.TiffWriter("a.tif") as file:
        for page in (scene(0)[0], scene(1)[0], depths):
            file.write(page)
    result = enhanced("a.tif")
    for number, wanted in enumerate((engine(scene(0)[0]), engine(scene(1)[0]), depths)):
        assert np.array_equal(tifffile.imread(result, key=number), wanted)
    tifffile.imwrite("depths.tif", depths * np.float32(1))
    said = enhance("depths.tif")
    assert (said.status, "it holds measurements" in said.text) == (0, True)


def test_a_world_file_goes_with_its_picture_unless_the_location_is_removed(enhanced, picture):
    tifffile.imwrite("a.tif", picture)
    Path("a.tfw").write_text("0.01\n0\n0\n-0.01\n500000\n4000000\n")
    enhanced("a.tif")
    assert Path("out/a.tfw").read_text() == Path("a.tfw").read_text()
    enhanced("a.tif", "--remove-location")
    assert not Path("out/a.tfw").exists()


def test_a_damaged_tile_is_said_and_the_rest_saved(enhanced):
    tifffile.imwrite("a.tif", scene(0, 256)[0], tile=(64, 64), compression="zlib")
    zero_a_block("a.tif")
    result = tifffile.imread(enhanced("a.tif"))
    assert "of its tiles or strips could not be decoded" in enhanced.said
    assert 0.7 < result.any(2).mean() < 1


@pytest.mark.parametrize(
    "layout",
    [
        {"tile": (32, 48), "compression": "zstd"},
        {},
        {"rowsperstrip": 50, "compression": "lzw", "planarconfig": "separate"},
    ],
)
@pytest.mark.parametrize("kind", ["look_model", "detail_model"])
@pytest.mark.parametrize("nested", [False, True])
def test_a_mosaic_has_no_seams_and_true_overviews(request, monkeypatch, layout, kind, nested):
    engine, seabed = Engine(request.getfixturevalue(kind)), scene(0, 256)[0][:190, :250]
    planes = "planarconfig" in layout
    with tifffile.TiffWriter("a.tif") as file:
        for level, own in (
            (seabed, {"subifds": int(nested), "extratags": ON_THE_MAP}),
            (seabed[::2, ::2], {"subfiletype": 1}),
        ):
            file.write(
                level.transpose(2, 0, 1) if planes else level, photometric="rgb", **layout, **own
            )
    monkeypatch.setattr(pages, "WHOLE_PIXELS", 5000)
    monkeypatch.setattr(pages, "BLOCK_PIXELS", 5000)
    monkeypatch.setattr(pages, "_TILE", 32)
    assert render(Path("a.tif"), Path("b.tif"), Record("", 1), None, engine=engine).lost == []
    with tifffile.TiffFile("b.tif") as file:
        full, half = (level.asarray() for level in file.series[0].levels)
    assert gap(full, engine(seabed)) <= 1
    assert np.abs(half - full[::2, ::2].astype(int)).mean() < (1 if kind == "look_model" else 4)
    assert tags_of("b.tif")[33922] == ON_THE_MAP[1][3]
    small = read_photo(Path("a.tif"), at_least=40)
    assert small.full_size == (190, 250)
    assert np.array_equal(small.pixels[:47, :62], seabed[2::4, 2::4])


@pytest.mark.parametrize("format", ["same", "jpeg"])
@pytest.mark.parametrize(("dtype", "tags"), [("u2", ON_THE_MAP), ("u1", ON_THE_MAP), ("f4", [])])
def test_depths_are_never_changed(enhance, dtype, tags, format):
    tifffile.imwrite("a.tif", np.arange(6400).reshape(80, 80).astype(dtype), extratags=tags)
    result = enhance("a.tif", "--format", format)
    assert (result.status, list(Path("out").glob("*"))) == (0, [])
    assert "1 not a picture" in result.text
