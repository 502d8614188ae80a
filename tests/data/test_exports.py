"""Exports as they come: finding their raw pictures, and aligning the two."""

import base64
import io
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from mixrformer.data.pairing import examining
from mixrformer.data.pairing.alignment import Alignment, Lens, inside, pixel_centres
from mixrformer.data.pairing.views import read_view
from mixrformer.data.validation.previews import Previews
from mixrformer.pictures import colour
from tests.exporting import Geometry, errors, grade, retouched, seabed
from tests.making import load, make_dive, save, taken_at

SIZE = 240, 320


def put(name, pixels, **options):
    return save(Path("data/d", name), pixels, **options)


def worst_error(pair, geometry):
    missed = errors(Alignment.of(pair), geometry.sources(pair.height, pair.width), *SIZE)
    assert np.isnan(missed).mean() < 0.02
    return np.nanmax(missed)


@pytest.fixture
def registered(monkeypatch):
    """An entry for each time that two pictures are registered."""
    calls, register = [], examining.register
    monkeypatch.setattr(examining, "register", lambda *a: calls.append(1) or register(*a))
    return calls


@pytest.mark.parametrize(
    "geometry",
    [
        Geometry(crop=0.97),
        Geometry(crop=0.99, offset=(0.005, 0.005)),
        Geometry(fisheye=0.3),
        Geometry(fisheye=0.8, degrees=2),
        Geometry(crop=0.5, offset=(0.15, -0.1), degrees=-9),
        Geometry(crop=0.8, scale=0.6, mirror=True, quarters=1),
        Geometry(crop=1.03, fisheye=0.4),
    ],
    ids=["97%", "99%", "lens", "fisheye", "tight", "flipped and small", "wider RAW twin"],
)
def test_a_retouched_export_is_aligned_within_half_a_pixel(dives, geometry):
    put("raw/a.jpg", seabed(0), quality=90)
    put("reference/a.jpg", retouched(geometry.export(grade(seabed(0)))), quality=90)
    (pair,) = dives.pairs()
    assert worst_error(pair, geometry) < 0.5


@pytest.mark.long
def test_forty_cropped_lens_corrected_and_renamed_grades_are_all_used(dives, registered):
    rng = np.random.default_rng(0)
    for number in range(40):
        geometry = Geometry(rng.uniform(0.2, 0.6), rng.uniform(-5, 5), rng.uniform(0.8, 0.92))
        put(f"raw/{number}.png", raw := seabed(number, 120, 160))
        put(f"reference/wreck-{99 - number}.png", geometry.export(grade(raw)))
    found = {pair.raw: pair.reference for pair in dives.validate().valid}
    assert found == {f"d/raw/{n}.png": f"d/reference/wreck-{99 - n}.png" for n in range(40)}
    assert len(registered) == 40


def test_a_wide_gamut_tiff_with_a_border_shares_only_its_picture(dives):
    adobe = imagecodecs.cms_profile("adobergb")
    export = colour.from_srgb(grade(seabed(0))[40:200, 60:260].astype("u2") * 257, adobe)
    framed = np.pad(export, ((15, 15), (15, 15), (0, 0)), constant_values=65535)
    put("raw/a.png", seabed(0))
    Path("data/d/reference").mkdir()
    tifffile.imwrite("data/d/reference/print.tif", framed, iccprofile=adobe)
    (pair,) = dives.pairs()
    shared = inside(*Alignment.of(pair).locate(*pixel_centres(*SIZE)))
    assert shared[45:195, 65:255].all()
    assert shared.sum() == shared[40:200, 60:260].sum()

    shown = Previews(dives.pictures, examining.Examiner(Path("data"), dives.cache)).of_pair(pair)
    outlined, laid = (load(io.BytesIO(base64.b64decode(url.split(",")[1]))) for _, url in shown)
    assert outlined[30:35, 60:180, 0].max(0).min() > 150
    expected = cv2.resize(grade(seabed(0)), (240, 180), interpolation=cv2.INTER_AREA)
    assert np.abs(laid.astype(int) - expected)[40:140, 55:185].mean() < 8


def neighbour(raw):
    """A step further on, where what stands higher has moved further."""
    y, x = np.indices(SIZE, np.float32)
    relief = cv2.resize(np.random.default_rng(0).random((5, 6), np.float32), SIZE[::-1])
    return cv2.remap(raw, x, y - 14 - 10 * relief, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def test_a_neighbour_is_never_taken_for_the_raw_picture(dives):
    put("raw/1.png", neighbour(seabed(0)))
    export = put("reference/1.png", Geometry(crop=0.7).export(grade(seabed(0))))
    (doubted,) = dives.validate().set_aside
    assert "is another shot" in doubted.problem
    export.rename("data/d/reference/renamed.png")
    (alone,) = dives.pairs()
    assert (alone.raw, alone.suspect) == (None, "d/raw/1.png")

    Path("data/d/reference/renamed.png").rename(export)
    put("raw/0.png", seabed(0))
    assert dives.matches() == {"d/raw/0.png": "d/reference/1.png"}


def test_a_pan_over_flat_ground_is_no_crop(dives):
    put("raw/a.png", seabed(0)[:, :280])
    put("reference/a.png", grade(seabed(0))[:, 30:310])
    assert "is another shot" in dives.validate().set_aside[0].problem


def test_the_capture_time_tells_a_fixed_cameras_shots_apart_whatever_the_name(dives):
    for number in range(2):
        put(f"raw/{number}.png", seabed(0) + number, exif=taken_at(f"10:0{number}:00"))
    put("reference/0.png", grade(seabed(0))[20:], exif=taken_at("10:01:00"))
    assert [(pair.raw, pair.reference) for pair in dives.pairs()] == [
        ("d/raw/1.png", "d/reference/0.png")
    ]


def test_registering_is_spared_for_the_same_frame_and_done_once_for_a_crop(dives, registered):
    make_dive(Path("data/d"), range(4))
    assert [pair.alignment for pair in dives.pairs()] == [None] * 4
    put("raw/a.png", seabed(0))
    put("reference/a.png", grade(seabed(0))[20:])
    assert dives.pairs() == dives.pairs()
    assert len(registered) == 1


def test_a_large_photo_cropped_by_two_pixels_is_aligned(dives):
    raw = seabed(0, 200, 1500)
    for name, left in (("cropped", 2), ("whole", 0)):
        put(f"raw/{name}.jpg", raw + left)
        put(f"reference/{name}.jpg", grade(raw)[:, left:])
    cropped, whole = dives.pairs()
    assert Alignment.of(cropped).locate(np.array(2 / 1500), np.array(0.5))[0] == pytest.approx(
        0, abs=0.2 / 1500
    )
    assert whole.alignment is None


def test_a_jpeg_decoded_smaller_keeps_its_places():
    raw = cv2.GaussianBlur(grade(seabed(0, 801, 801)), (0, 0), 6)
    view = read_view(save(Path("a.jpg"), raw, quality=98), 100)
    true = cv2.resize(raw, (100, 100), interpolation=cv2.INTER_AREA)
    assert np.abs(view.astype(int) - true).mean() < 2


def test_a_file_that_fails_while_it_is_registered_is_named_and_tried_again(dives, monkeypatch):
    put("raw/a.png", seabed(0))
    put("reference/a.png", grade(seabed(0))[20:])
    with monkeypatch.context() as short:
        short.setattr(examining, "read_view", lambda *_: bytes(1 << 60))
        assert "not enough memory" in dives.pairs()[0].problem
    assert dives.pairs()[0].alignment


@given(st.lists(st.floats(-1, 1), max_size=4), st.floats(0.3, 3), st.floats(-2, 2))
def test_whatever_the_lens_a_place_that_is_located_leads_back(terms, reach, tilt):
    homography = np.array([[1, 0, 0], [0, 1, 0], [tilt, 0, 1]])
    stored = Alignment(homography, Lens(1.3, 0.48, 0.5, reach, tuple(terms))).to_bytes()
    alignment = Alignment.from_bytes(stored)
    x, y = np.broadcast_arrays(*pixel_centres(30, 40))
    u, v = alignment.locate(x, y)
    assert np.isfinite([u, v]).all()
    found = inside(u, v)
    assert np.allclose(alignment.source(u[found], v[found]), (x[found], y[found]), atol=1e-3)
