"""Looks, the network's share and detail, learnt from generated grades."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pytest
import torch

from mixrformer.data.manifests import Pair
from mixrformer.data.pairing.alignment import Alignment
from mixrformer.data.splitting.folds import Fold
from mixrformer.enhancer import Enhancer
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.photos import enhance_photo
from mixrformer.evaluation.metrics import psnr
from mixrformer.model.export import with_graph
from mixrformer.model.picture_model import PictureModel
from mixrformer.model.stored import StoredModel
from mixrformer.pictures.reading import read_photo
from mixrformer.review.adjustments import Adjustments
from mixrformer.review.corrections import in_eight_bits
from mixrformer.training.dataset import load_samples
from mixrformer.training.grids import channels
from mixrformer.training.learning import carry_out, make_plan
from mixrformer.training.look_fit import closest_look
from mixrformer.training.loop import train
from mixrformer.training.recipes import RECIPES
from mixrformer.training.shares import FOR_GAINS, shares_of
from tests.exporting import retouched
from tests.looks import graded, photo, samples
from tests.making import save

QUICK = RECIPES["quick"]
SMALL = replace(QUICK, arch=replace(QUICK.arch, levels=1, working_size=32), steps=40, batch_size=6)


def learnt(given, validation=None, recipe=QUICK):
    plan = make_plan(given, validation, recipe, 0, None)
    return carry_out(plan, lambda job: train(job, torch.device("cpu")))


def score(result, grade, numbers=range(50, 54)):
    model = PictureModel.with_weights(result.arch, result.weights)
    raws = torch.tensor(np.stack([photo(n) for n in numbers])).permute(0, 3, 1, 2) / 255
    with torch.no_grad():
        results = model(raws).clamp(0, 1).permute(0, 2, 3, 1).numpy()
    return np.mean([psnr(r, grade(photo(n))) for r, n in zip(results, numbers, strict=True)])


def from_files(pairs, arch=QUICK.arch, alignment=None, **options):
    rows = []
    for number, pictures in enumerate(pairs):
        names = [save(Path(f"{number}-{i}.png"), p, **options).name for i, p in enumerate(pictures)]
        height, width = pictures[0].shape[:2]
        rows.append(Pair("dive", *names, height=height, width=width, alignment=alignment))
    return load_samples(Path(), rows, arch, 128, 1)


@pytest.mark.parametrize("balance", [False, True], ids=["pasted", "balanced for each photo"])
def test_five_grades_with_local_edits_teach_their_look(balance):
    pairs = [(photo(n), retouched(graded(photo(n), balance), n)) for n in range(5)]
    result = learnt(samples(pairs))
    assert (result.arch.look, result.arch.network, result.arch.detail) == (True, False, False)
    assert score(result, lambda raw: graded(raw, balance)) > 38


def test_corrections_of_a_network_are_learnt_as_a_look_on_it_and_other_grades_are_not():
    starter = Enhancer.load("starter")

    def corrected(raw):
        adjust = Adjustments(exposure=0.4, temperature=20, contrast=25, saturation=20)
        return in_eight_bits(adjust(starter(raw * np.uint16(257))))

    def result_for(grade):
        given = samples([(photo(n), grade(photo(n))) for n in range(4)])
        return carry_out(make_plan(given, None, QUICK, 0, None, base=starter.model), None)

    result = result_for(corrected)
    assert result.arch.base
    assert score(result, corrected) > 38
    assert not result_for(graded).arch.base


def test_one_odd_grade_among_five_does_not_sway_the_look():
    pairs = [(photo(n), graded(photo(n), warmth=1.5 if n == 2 else 1)) for n in range(5)]
    assert score(learnt(samples(pairs)), graded) > 38


def test_tuning_at_random_teaches_no_rule_and_tuning_by_content_does():
    torch.manual_seed(0)
    statistics = 0.2 * torch.randn(7, 1, 8).expand(-1, 3, -1)
    by_content = shares_of(statistics, 0.8 * statistics[..., 3], FOR_GAINS)
    assert by_content[3] == pytest.approx(0.8, abs=0.05)
    chance = [0.1 * torch.randn(7, 1).expand(-1, 3) for _ in range(20)]
    at_random = torch.stack([shares_of(statistics, gains, FOR_GAINS) for gains in chance])
    assert at_random.abs().mean() < 0.06


def test_references_that_share_no_taste_are_left_to_the_network():
    rng = np.random.default_rng(0)
    mixes = [np.eye(3) + rng.normal(0, 1, (3, 3)) for _ in range(8)]
    pairs = [(photo(n), ((photo(n) - 40.0) @ m + 128).clip(0, 255)) for n, m in enumerate(mixes)]
    plan = make_plan(samples(pairs), None, QUICK, 0, None)
    assert (plan.look, plan.recipe.arch, plan.recipe.steps) == (None, QUICK.arch, 200)
    assert closest_look(plan.samples.grids, 32, 0).bends.any()


@pytest.mark.long
def test_the_network_adds_what_the_look_cannot_do_and_no_chance():
    def by_place(raw):  # A ripple that is no falloff.
        ripple = 1 + 0.12 * np.sin(np.linspace(0, 4 * np.pi, 128))[:, None, None]
        return graded(raw * ripple)

    given = samples([(photo(n), by_place(photo(n))) for n in range(16)])
    result = learnt(given, recipe=SMALL)
    look = {name: weight for name, weight in result.weights.items() if name.startswith("look.")}
    alone = replace(result, arch=replace(result.arch, network=False), weights=look)
    assert result.arch.network
    assert score(result, by_place) > score(alone, by_place) + 0.3


def sharpened(picture):
    return cv2.addWeighted(picture, 2, cv2.GaussianBlur(picture, (0, 0), 1.2), -1, 0)


def test_sharpening_is_learnt_at_native_scale():
    result = learnt(from_files([(photo(n), sharpened(graded(photo(n)))) for n in range(3)]))
    colour_alone = np.mean([psnr(g := graded(photo(n)), sharpened(g)) for n in range(50, 54)])
    assert result.arch.detail
    assert score(result, lambda raw: sharpened(graded(raw))) > colour_alone + 6


def test_the_blur_of_straightening_is_not_taken_for_denoising():
    turn = np.vstack([cv2.getRotationMatrix2D((63.5, 63.5), 3, 1), [0, 0, 1]])
    to_shares = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 128]])
    alignment = Alignment(to_shares @ turn @ np.linalg.inv(to_shares)).to_bytes()
    grain = np.random.default_rng(0).normal(0, 4, (128, 128, 1))
    raws = [(photo(n) + grain).clip(0, 255).astype("u1") for n in range(3)]
    turned = {"M": turn[:2], "dsize": (128, 128), "flags": cv2.INTER_CUBIC}
    result = learnt(
        from_files([(r, cv2.warpAffine(graded(r), **turned)) for r in raws], alignment=alignment)
    )
    assert not result.arch.detail
    assert score(result, graded) > 34


def test_a_look_learns_colours_outside_srgb():
    def water(number):  # Too little red for sRGB, at this much green and blue.
        return (photo(number) * np.array([0.8, 2.4, 3.2])).clip(0, 255).astype("u1")

    def grade(raw):
        return (raw * np.array([1.3, 1.15, 1.1])).clip(0, 255).round().astype("u1")

    adobe = imagecodecs.cms_profile("adobergb")
    result = learnt(from_files([(water(n), grade(water(n))) for n in range(3)], icc_profile=adobe))
    weights = {name: weight.numpy() for name, weight in result.weights.items()}
    engine = Engine(with_graph(StoredModel(result.arch, weights, np.zeros(0), np.zeros(0))))
    enhance_photo(new := read_photo(save(Path("new.png"), water(9), icc_profile=adobe)), engine)
    assert psnr(new.pixels[..., :3], grade(water(9))) > 30


def test_a_network_at_native_size_trains_on_pixels_of_that_size():
    stripes = np.broadcast_to(np.arange(640)[:, None] % 2 * 255, (400, 640, 3)).astype("u1")
    grids = from_files([(stripes, stripes)], RECIPES["paper"].arch).grids
    assert len(grids) > 1
    assert (grids[..., :6].diff(dim=2).abs() == 1).all()


def test_nothing_of_a_grade_teaches_where_it_shows_the_seabed_of_a_test():
    given = from_files([(photo(n), graded(photo(n))) for n in range(2)])
    test = replace(given.owners[0], raw_sha256="test", overlaps="teacher")
    layout = json.dumps({"test": [[1, 0, -0.5], [0, 1, 0]]})  # Its right half is the test's left.
    teacher = replace(given.owners[1], raw_sha256="teacher", layout=layout)
    given = replace(
        given, owners=[test, teacher], windows={teacher: given.windows[given.owners[1]]}
    )
    kept = given.teaching(Fold([test], [teacher], partly=True))
    raw, reference, _, weight = channels(kept.grids)
    assert weight[..., :50].all()
    assert not weight[..., 64:].any()
    assert torch.equal(reference[..., 64:], raw[..., 64:])
    assert not kept.windows  # Each is over half as wide as the picture.
    assert channels(given.grids)[3].all()
