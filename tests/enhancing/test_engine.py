from dataclasses import replace
from functools import cache

import imagecodecs
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import example, given
from hypothesis import strategies as st

from mixrformer import Enhancer
from mixrformer.enhancing import torch_runner
from mixrformer.enhancing.engine import Engine, NonFiniteOutput
from mixrformer.enhancing.pixels import Grid, apply_field, working_copy
from mixrformer.errors import UserError
from mixrformer.model import picture_model, transfer
from mixrformer.model.architecture import Architecture
from mixrformer.pictures import colour
from mixrformer.pictures.gamut import space_of
from mixrformer.pictures.levels import from_unit, resize, to_unit
from mixrformer.pictures.orientation import as_stored, upright
from tests.making import gap, random_model, scene

SIDES = st.integers(1, 700) | st.just(1001)
ADOBE = imagecodecs.cms_profile("adobergb")
TYPES = st.sampled_from(["uint8", "uint16", "float32"])


def tensor(pixels):
    return torch.from_numpy(to_unit(pixels[..., :3])).permute(2, 0, 1)[None]


def array(batch):
    return batch[0].permute(1, 2, 0).clamp(0, 1).detach().numpy()


@given(SIDES, SIDES, TYPES, st.sampled_from([3, 4]), st.sampled_from([1, 16]), st.booleans())
def test_the_compiled_loops_match_torch(height, width, dtype, channels, grid, tone_curve):
    rng = np.random.default_rng(height)
    pixels = from_unit(rng.random((height, width, channels)), dtype)
    small = picture_model.working_copy(tensor(pixels), 32)[0].numpy()
    assert np.abs(working_copy(pixels, 32) - small).max() < 1e-5

    field = rng.normal(0.2, 0.3, (grid, grid, 12 + tone_curve)).astype(np.float32)
    field[..., 12:] = np.exp(3 * field[..., 12:])
    maps = F.interpolate(
        torch.tensor(field).permute(2, 0, 1)[None], (height, width), mode="bilinear"
    )
    expected = transfer.apply_maps(maps[:, :12], tensor(pixels))
    expected = transfer.lifted(expected, maps[:, 12:]) if tone_curve else expected
    result = pixels.copy()
    apply_field(Grid.over(field, result.shape), result, result)
    assert gap(result[..., :3], array(expected)) < (0.51 if dtype == "uint8" else 0.01)
    assert np.array_equal(result[..., 3:], pixels[..., 3:])


@given(st.integers(1, 400), SIDES, st.sampled_from(range(3)), st.sampled_from([0.4, 1.0]))
@example(520, 1001, 1, 1.0)  # Shared among threads.
@example(300, 700, 2, 1.0)
def test_the_look_and_the_detail_match_torch(
    look_model, detail_model, height, width, kind, strength
):
    kinds = look_model.arch, detail_model.arch, replace(look_model.arch, base=True)
    (engine, plain), pixels = loaded(kinds[kind]), resize(scene(2)[0], (height, width))
    expected = array(plain(tensor(pixels), strength=strength))
    assert gap(engine(pixels, strength), expected) < 0.55


@cache
def loaded(arch):
    model = random_model(arch)
    return Engine(model, threads=2), picture_model.PictureModel.of(model)


def test_a_look_keeps_alpha_and_depth_and_follows_the_orientation(detail_model, picture):
    engine, deep = Engine(detail_model), np.dstack([picture, picture[..., 1]]).astype("u2") * 257
    stored = np.ascontiguousarray(as_stored(deep, 6))
    engine.correct(stored, stored, orientation=6)
    assert gap(upright(stored, 6)[..., :3], engine(picture)) < 0.6
    assert np.array_equal(upright(stored, 6)[..., 3], deep[..., 3])


@pytest.mark.parametrize("size", [(1, 1), (7, 13), (255, 257), (480, 640), (300, 9000)])
def test_the_fast_path_matches_plain_torch(model, engine, picture, size):
    sized = resize(picture, size)
    result = engine(sized)
    assert (result.shape, result.dtype) == (sized.shape, np.uint8)
    assert gap(result, array(picture_model.PictureModel.of(model)(tensor(sized)))) < 0.55
    assert gap(result, torch_runner.TorchRunner(model, "cpu")(sized, 1.0)) <= 1


@pytest.mark.parametrize("dtype", ["uint16", ">u2", "float16", "float32", "float64"])
def test_every_type_gives_the_same_picture_in_that_type(engine, picture, dtype):
    given = from_unit(to_unit(picture), dtype)[:, ::-1]
    given.flags.writeable = False
    result = engine(given)
    assert result.dtype == dtype
    assert gap(result, engine(picture[:, ::-1])) < 1
    assert gap(result, given) > 10


def test_strength_blends_from_nothing_to_all(model_file, picture):
    enhance = Enhancer.load(model_file)
    assert np.array_equal(enhance(picture, strength=0), picture)
    halfway = (to_unit(picture) + to_unit(enhance(picture))) / 2
    assert np.abs(to_unit(Enhancer.load(model_file, 0.5)(picture)) - halfway).mean() < 1 / 255


@pytest.mark.parametrize(
    ("wrong", "word"),
    [
        (np.zeros((4, 4), np.uint8), "HxWx3"),
        (np.zeros((0, 4, 3), np.uint8), "HxWx3"),
        (np.zeros((4, 4, 3), np.int64), "int64"),
        (np.full((4, 4, 3), 200.0), "0..1"),
        (np.full((4, 4, 3), np.nan), "finite"),
    ],
)
def test_wrong_arrays_are_refused(engine, wrong, word):
    with pytest.raises(UserError, match=word):
        engine(wrong)


def test_nan_from_a_model_is_an_error(model, picture):
    with pytest.raises(NonFiniteOutput):
        Engine(random_model(model.arch, fill=np.nan))(picture)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_featureless_pictures_are_left_alone(engine, level):
    flat = np.full((50, 60, 3), level, np.uint8)
    assert np.array_equal(engine(flat), flat)


def test_a_large_gradient_stays_smooth(engine):
    ramp = np.linspace(0.2, 0.6, 3000, dtype=np.float32)
    result = engine(np.broadcast_to(ramp[None, :, None], (500, 3000, 3)))
    for axis in (0, 1):
        assert np.abs(np.diff(result, axis=axis)).max() < 0.25 / 255


@pytest.mark.parametrize(("levels", "window"), [(1, (2, 4)), (2, (2, 2)), (1, (4, 8))])
def test_tiles_at_native_size_leave_no_seam(monkeypatch, levels, window):
    engine = Engine(random_model(Architecture(width=8, levels=levels, window=window)))
    picture = to_unit(resize(scene(1)[0], (450, 421)))
    whole, calls = engine(picture), []
    monkeypatch.setattr(torch_runner, "TILE", 150)
    engine._torch.model.register_forward_hook(lambda *_: calls.append(1))
    assert gap(engine(picture), whole) < 1e-3
    assert len(calls) == 9


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_extended_srgb_agrees_with_little_cms_and_loses_nothing(dtype):
    pixels = from_unit(np.random.default_rng(0).random((60, 70, 3)), dtype)
    extended, back = space_of(ADOBE).to_extended(pixels), np.empty_like(pixels)
    assert extended.min() < -0.3
    assert gap(extended.clip(0, 1), colour.to_srgb(to_unit(pixels), ADOBE).clip(0, 1)) < 0.3
    space_of(ADOBE).from_extended(extended, back)
    assert gap(back, pixels) < 1.5  # Near black, where Adobe RGB's curve is infinitely steep.


@pytest.mark.parametrize("kind", ["model", "detail_model", "native_model"])
def test_colours_outside_srgb_survive(kind, request):
    engine = Engine(request.getfixturevalue(kind))
    water = np.array([[(red, 150, 170) for red in range(10, 64)]] * 40, np.uint8)
    faint, full = np.empty_like(water), np.empty_like(water)
    engine.correct(water, faint, strength=0.001, space=space_of(ADOBE))
    engine.correct(water, full, space=space_of(ADOBE))
    assert gap(faint, water) <= 1
    assert len(np.unique(full[20], axis=0)) > 5
