import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.color import rgb2lab
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from mixrformer.evaluation import metrics
from mixrformer.evaluation.baselines import stretch
from tests.making import scene


@given(st.integers(0, 9), st.integers(7, 96), st.integers(7, 128))
def test_psnr_and_ssim_agree_with_scikit_image(number, height, width):
    raw, reference = (pixels[:height, :width] for pixels in scene(number))
    assert metrics.psnr(raw, reference) == pytest.approx(peak_signal_noise_ratio(reference, raw))
    expected = structural_similarity(raw, reference, channel_axis=2)
    assert metrics.ssim(raw, reference) == pytest.approx(expected, abs=2e-4)


def all_scores(one, other):
    return metrics.psnr(one, other), metrics.ssim(one, other), metrics.uiqm(one), metrics.uciqe(one)


def test_scores_do_not_depend_on_the_pixel_type():
    raw, reference = scene(1)
    expected = pytest.approx(all_scores(raw, reference), rel=1e-3)
    assert all_scores(raw / 255, reference) == expected
    assert all_scores(raw.astype(np.uint16) * 257, reference / 255) == expected


def test_psnr_sees_chroma():
    grey = np.full((8, 8, 3), 128, np.uint8)
    assert metrics.psnr(grey, (grey + np.array([40, -20, 0])).astype(np.uint8)) < 21


@pytest.mark.parametrize("size", [(1, 1), (3, 40), (32, 32)])
@pytest.mark.parametrize("level", [0, 255])
def test_flat_and_tiny_pictures_have_finite_scores(size, level):
    flat = np.full((*size, 3), level, np.uint8)
    assert np.isfinite(all_scores(flat, flat)).all()
    assert np.array_equal(stretch(flat), flat)


def test_uiqm_against_its_formula():
    picture = scene(2)[1][:40, :50].astype(float)
    blocks = [np.s_[y : y + 10, x : x + 10] for y in range(0, 40, 10) for x in range(0, 50, 10)]
    red, green, blue = picture.transpose(2, 0, 1)
    opponents = [(red - green).ravel(), ((red + green) / 2 - blue).ravel()]
    means = [np.sort(values)[200:-200].mean() for values in opponents]
    variance = sum(((v - mean) ** 2).mean() for v, mean in zip(opponents, means, strict=True))
    uicm = -0.0268 * np.hypot(*means) + 0.1586 * variance**0.5
    uism = 0
    for weight, plane in ((0.299, red), (0.587, green), (0.114, blue)):
        edges = plane * np.hypot(ndimage.sobel(plane, 0), ndimage.sobel(plane, 1))
        ratios = [edges[b].max() / edges[b].min() for b in blocks if edges[b].min()]
        uism += weight * 2 / len(blocks) * np.log(ratios).sum()
    contrasts = [np.ptp(picture[b]) / (picture[b].max() + picture[b].min()) for b in blocks]
    uiconm = -np.mean(contrasts * np.log(contrasts))
    expected = 0.0282 * uicm + 0.2953 * uism + 3.5753 * uiconm
    assert metrics.uiqm(picture / 255) == pytest.approx(expected, rel=1e-4)


def test_uciqe_against_its_formula():
    picture = scene(2)[1]
    lab = (rgb2lab(picture) * (2.55, 1, 1) + (0, 128, 128)) / 255
    lightness, chroma = lab[..., 0], np.hypot(lab[..., 1], lab[..., 2])
    spread = np.abs(1 - (chroma.mean() / chroma) ** 2).mean() ** 0.5
    contrast = np.percentile(lightness, 99) - np.percentile(lightness, 1)
    saturation = (chroma / np.hypot(chroma, lightness)).mean()
    expected = 0.4680 * spread + 0.2745 * contrast + 0.2576 * saturation
    assert metrics.uciqe(picture) == pytest.approx(expected, abs=1e-3)


def test_the_stretch_clips_half_a_percent_at_each_end():
    result = stretch(np.random.default_rng(0).uniform(0.3, 0.5, (100, 100, 3)))
    assert (result == 0).mean((0, 1)) == pytest.approx([0.005] * 3, abs=2e-4)
    assert (result == 1).mean((0, 1)) == pytest.approx([0.005] * 3, abs=2e-4)
