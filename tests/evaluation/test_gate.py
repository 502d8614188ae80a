import numpy as np
import pandas as pd
import pytest
from scipy.stats import skew, ttest_1samp

from benchmarks import seasons
from mixrformer.enhancing.engine import Engine
from mixrformer.evaluation import gate
from mixrformer.evaluation.statistics import share_of_try
from mixrformer.params import GateParams
from tests.making import random_model

PARAMS = GateParams()


def judged(gains, rival="champion", scenes=None, dives=None, ssim_gain=0.0):
    count = len(gains)
    shared = {"dive": dives or ["dive"] * count, "scene": scenes or range(count)}
    shared["picture"] = range(count)
    ours = {"method": "candidate", "psnr": 24 + np.array(gains), "ssim": 0.9 + ssim_gain}
    theirs = {"method": rival, "psnr": 24.0, "ssim": 0.9}
    return gate.judge(pd.concat([pd.DataFrame(shared | m) for m in (ours, theirs)]), PARAMS)


@pytest.mark.parametrize("scenes", [8, 20, 80])
@pytest.mark.parametrize("noise", ["real", "exponential losses"])
def test_few_seasons_of_equally_good_retrains_have_a_promotion(noise, scenes):
    assert (
        seasons.lucky_seasons(seasons.NOISES[noise], scenes, 40) <= 0.1
    )  # 5%, and sampling error.


def test_the_skewed_errors_are_skewed_and_fool_a_plain_t_test():
    gains = seasons.NOISES["exponential losses"](np.random.default_rng(0), (4000, 8))
    assert skew(gains, None) < -1.8
    assert np.mean(ttest_1samp(gains, 0, 1, alternative="greater").pvalue < 0.05) > 0.1
    assert not any(judged(row).passed for row in gains[:40])


@pytest.mark.parametrize(("gain", "scenes", "tries", "share"), [(2, 8, 1, 0.9), (1, 20, 5, 0.8)])
def test_a_true_gain_is_delivered(gain, scenes, tries, share):
    assert seasons.delivered(seasons.NOISES["real"], gain, scenes, tries, 60) >= share


def test_the_interval_holds_the_score_on_fresh_scenes():
    assert seasons.interval_holds(8, 100) >= 0.9


def test_the_tries_never_spend_more_than_the_significance():
    assert 0.999 < sum(share_of_try(number) for number in range(1, 10_000)) <= 1
    gains = np.array([-0.2, 1.8] * 10)
    assert [seasons.passes(gains, tries) for tries in (1, 5, 30)] == [True, True, False]


def test_a_gain_beyond_luck_passes_on_three_scenes_at_any_try():
    assert seasons.passes(np.array([16.0, 20, 24]), tries=50)


def test_a_small_loss_within_noise_is_not_called_worse():
    (reason,) = judged(-0.14 + np.array([-0.1, 0.1] * 4)).reasons
    assert reason.startswith("No clear difference from the champion: -0.14 dB")


def test_many_frames_of_one_lucky_scene_are_no_evidence():
    gains = [2.0] * 100 + [0.4, -0.5, 0.3, -0.4, 0.1, -0.2, 0.2]
    assert judged(gains).passed
    assert not judged(gains, scenes=[0] * 100 + list(range(1, 8))).passed


def test_a_clearly_better_model_passes_with_thirty_small_dives():
    rng = np.random.default_rng(0)
    dives = [f"dive {i}" for i in range(30) for _ in range(2 + i % 2)]
    verdicts = [judged(rng.normal(1, 1.5, len(dives)), dives=dives) for _ in range(20)]
    assert np.mean([verdict.passed for verdict in verdicts]) >= 0.95


def test_one_dive_vetoes_with_a_significant_loss():
    rng = np.random.default_rng(0)
    gains = [*rng.normal(2, 0.5, 60), *rng.normal(-1.5, 0.3, 6)]
    (reason,) = judged(gains, dives=["reef"] * 60 + ["wreck"] * 6).reasons
    assert "significantly worse than the champion on dive wreck" in reason


def test_a_sure_but_tiny_gain_does_not_replace_the_champion():
    gains = np.full(5000, 0.045)
    assert "No clear difference from the champion" in judged(gains).reasons[0]
    assert judged(gains, "stretch").passed


def test_an_unproven_gain_says_how_many_scenes_would_show_it():
    gains = np.array([-1.0, 3.0] * 4)  # Mean 1, deviation 2.14: t(28) * 2.14 / √29 = 0.94.
    assert "about 29 test scenes" in judged(gains).reasons[0]
    assert judged(np.tile(gains, 4)).passed
    assert "would show" not in judged(-gains).reasons[0]


@pytest.mark.parametrize("rival", ["input", "stretch", "champion", "starter"])
def test_each_rival_can_reject(rival):
    gains = 1 + 0.1 * np.arange(10)
    assert judged(gains, rival, ssim_gain=-0.005).passed
    assert judged(-gains, rival).reasons[0].startswith(f"It is worse than {gate.NAMES[rival]}")
    assert "SSIM" in judged(gains, rival, ssim_gain=-0.02).reasons[0]
    assert "not numbers" in judged([*gains, np.nan], rival).reasons[0]


def test_a_model_that_gives_nan_fails_on_hard_inputs(model, engine, native_model):
    assert gate.finite_on_hard_inputs(engine).passed
    for arch in (model.arch, native_model.arch):
        assert not gate.finite_on_hard_inputs(Engine(random_model(arch, fill=np.nan))).passed
