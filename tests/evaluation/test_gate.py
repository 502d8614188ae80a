import numpy as np
import pandas as pd
import pytest

from mixrformer.enhancing.engine import Engine
from mixrformer.evaluation import gate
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


NOISE = {
    "normal": lambda rng, n: rng.normal(0, 2, n),
    "heavy tails": lambda rng, n: rng.standard_t(2, n),
    "skewed": lambda rng, n: -rng.exponential(2, n),
}


@pytest.mark.parametrize(
    ("noise", "scenes"), [("normal", 5), ("heavy tails", 5), ("skewed", 8), ("normal", 60)]
)
def test_an_equally_good_retrain_is_seldom_promoted(noise, scenes):
    rng = np.random.default_rng(0)
    trials = [NOISE[noise](rng, scenes) - NOISE[noise](rng, scenes) for _ in range(400)]
    assert np.mean([judged(gains).passed for gains in trials]) <= 0.06  # 5%, and sampling error.


def test_many_frames_of_one_lucky_scene_are_no_evidence():
    gains = [2.0] * 100 + [0.4, -0.5, 0.3, -0.4, 0.1, -0.2, 0.2]
    assert judged(gains).passed
    assert not judged(gains, scenes=[0] * 100 + list(range(1, 8))).passed


def test_a_clearly_better_model_passes_with_thirty_small_dives():
    rng = np.random.default_rng(0)
    dives = [f"dive {i}" for i in range(30) for _ in range(2 + i % 2)]
    verdicts = [judged(rng.normal(1, 1.5, len(dives)), dives=dives) for _ in range(60)]
    assert np.mean([verdict.passed for verdict in verdicts]) >= 0.95


def test_one_dive_vetoes_with_a_significant_loss():
    rng = np.random.default_rng(0)
    gains = [*rng.normal(2, 0.5, 60), *rng.normal(-1.5, 0.3, 6)]
    (reason,) = judged(gains, dives=["reef"] * 60 + ["wreck"] * 6).reasons
    assert "significantly worse than the champion on dive wreck" in reason


def test_a_sure_but_tiny_gain_does_not_replace_the_champion():
    gains = 0.02 + 0.001 * np.arange(10)
    assert "not shown to beat the champion" in judged(gains).reasons[0]
    assert judged(gains, "stretch").passed


def test_an_unproven_gain_says_how_many_scenes_would_show_it():
    gains = np.array([-1.0, 3.0] * 4)  # Mean 1, deviation 2.14: t(15) * 2.14 / 4 = 0.94.
    assert "about 16 test scenes" in judged(gains).reasons[0]
    assert judged(np.tile(gains, 2)).passed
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
