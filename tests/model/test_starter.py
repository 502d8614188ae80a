"""What the shipped starter must do, on scenes of another simulator than the one that taught it."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks.starter import measures
from benchmarks.starter.pairs import training_grids
from benchmarks.starter.sources import Published
from benchmarks.starter.target import LUMA
from mixrformer.enhancer import Enhancer
from mixrformer.enhancing.sharing import shared_field
from mixrformer.pictures.levels import resize
from tests.making import save, scene


@pytest.fixture(scope="module")
def starter():
    return Enhancer.load("starter")


def seabed(number):
    graded = scene(number)[1]
    return resize(graded[len(graded) // 2 :].copy(), (256, 256))


def under_a_lamp(number, colour):
    y, x = np.mgrid[-1:1:256j, -1:1:256j]
    beam = 0.3 * np.exp(-0.3 * (x * x + y * y))[..., None]
    grain = np.random.default_rng(number).lognormal(0, 0.25, (256, 256, 1))
    return (seabed(number) * grain * beam * colour).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("colour", [(1.15, 1.05, 0.7), (0.8, 1.1, 0.9), (1, 1, 1)])
def test_a_dark_photo_is_lifted_and_its_white_tape_is_not_clipped(starter, colour):
    for number in range(4):
        raw = under_a_lamp(number, colour)
        cv2.line(raw, (40, 0), (120, 255), (205 * np.array(colour) / max(colour)).tolist(), 5)
        result = starter(raw)
        assert measures.median_luma(raw) < measures.DARK
        assert measures.median_luma(result) > 80
        assert (measures.lost_shares(result) - measures.lost_shares(raw)).max() < 1


def test_a_lamps_colour_is_mostly_taken_away(starter):
    raws = [under_a_lamp(0, colour) for colour in ((1.15, 1.05, 0.7), (0.8, 1.1, 0.9))]
    before, after = (
        np.ptp([measures.channel_balance([p]) for p in side], axis=0).max()
        for side in (raws, map(starter, raws))
    )
    assert after < before / 2


def test_the_noise_of_a_red_that_barely_rises_above_zero_makes_no_speckle(starter):
    gains = []
    for number in range(4):
        clean, noisy = (resize(scene(number)[0], (256, 256)).copy() for _ in range(2))
        red = clean[..., 0] - np.percentile(clean[..., 0], 75)
        clean[..., 0] = red.clip(0)
        noisy[..., 0] = (red + np.random.default_rng(number).normal(0, 4, red.shape)).clip(0)
        before, after = noisy.astype(int) - clean, starter(noisy).astype(int) - starter(clean)
        gains.append(after[..., 0].std() / before[..., 0].std())
    assert np.mean(gains) < 2


def test_what_the_camera_burnt_out_stays_white(starter):
    raw = under_a_lamp(1, (1.3, 1.7, 1.2))
    raw[120:220, 100:220] = 255
    assert starter(raw)[130:210, 110:210].mean((0, 1)).min() > 240


@pytest.mark.parametrize("colour", [(1.25, 1, 0.7), (0.85, 1.3, 0.8), (1.3, 0.85, 0.85)])
def test_brown_green_and_red_algae_that_fill_the_frame_keep_their_hue(starter, colour):
    for number in range(4):
        relief = cv2.GaussianBlur(seabed(number) @ LUMA, (0, 0), 1.5) ** 0.7
        grain = np.random.default_rng(number).lognormal(0, 0.2, relief.shape)
        alga = (80 * (grain * relief / relief.mean())[..., None] * colour).astype(np.uint8)
        ratio = measures.mean_chroma(starter(alga)) / measures.mean_chroma(alga)
        assert abs(np.angle(ratio, deg=True)) < 30
        if colour[0] > 1:  # A green frame is taken for green water, and is paled.
            assert abs(ratio) > 0.8


def test_a_pale_scene_stays_pale(starter):
    for number in range(4):
        pale = (255 * (seabed(number) / 255) ** 0.45 * (0.93, 1, 0.95)).astype(np.uint8)
        assert measures.median_luma(starter(pale)) > 0.8 * measures.median_luma(pale) > 120


@pytest.mark.parametrize("colour", [(128, 128, 128), (20, 110, 150), (40, 120, 90)])
def test_empty_water_and_a_grey_card_gain_no_shading(starter, colour):
    y, x = np.mgrid[-1:1:256j, -1:1:256j]
    noise = np.random.default_rng(0).normal(0, 1, (256, 256, 3))
    empty = ((1 - 0.2 * (x * x + y * y + y))[..., None] * colour + noise).clip(0).astype(np.uint8)
    assert (starter(empty) @ LUMA).std() < 1.3 * (empty @ LUMA).std()


def test_no_training_target_crushes_or_clips_what_its_raw_picture_keeps():
    pairs = np.array([[resize(picture, (256, 256)) for picture in scene(n)] for n in range(2)])
    grids = training_grids([Published(pairs, 1)], 30, seed=0).float().numpy()
    raw, target = 255 * grids[..., :3], 255 * grids[..., 3:6]
    assert target.min() >= 0
    assert not ((target @ LUMA < 12) & (raw @ LUMA > 13)).any()
    assert not ((target.max(-1) >= 254) & (raw.max(-1) < 253)).any()


def test_a_frame_without_light_stays_dark_and_a_fade_is_gradual(starter):
    lens_cap = np.random.default_rng(0).poisson(3, (256, 256, 3)).astype(np.uint8)
    assert starter(lens_cap).mean() < 5
    raw = under_a_lamp(0, (1, 1, 1))
    means = [starter((raw * share).astype(np.uint8)).mean() for share in np.linspace(0, 1, 30)]
    assert np.abs(np.diff(means)).max() < 25


def test_one_map_for_a_transect_keeps_black_and_withstands_stray_photos(starter):
    raws = [(under_a_lamp(n, (1.1, 1, 0.8)) * (0.7 + 0.1 * n)).astype(np.uint8) for n in range(6)]
    strays = [np.full((256, 256, 3), 3, np.uint8), resize(scene(9)[1], (256, 256))]
    paths = [Path(f"{number}.png") for number in range(8)]
    for path, picture in zip(paths, raws + strays, strict=True):
        save(path, picture)
    fields = shared_field(paths[:6], starter), shared_field(paths, starter)
    alone, with_strays = (starter.colours(raws[2], field, 1) for field in fields)
    assert measures.median_luma(alone) > 80
    darkest = starter.colours(raws[0], fields[0], 1)
    assert measures.lost_shares(darkest)[0] < measures.lost_shares(raws[0])[0] + 1
    assert np.abs(alone.astype(int) - with_strays).mean() < 6
    assert not starter.colours(np.zeros((1, 1, 3), np.uint8), fields[0], 1).any()
