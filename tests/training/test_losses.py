from dataclasses import replace
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

from mixrformer.errors import UserError
from mixrformer.model.picture_model import PictureModel
from mixrformer.training.objective import Objective, out_of_range
from mixrformer.training.perceptual import PerceptualLoss
from mixrformer.training.recipes import RECIPES
from tests.making import VGG16, VGG19, narrow_vgg


def slow_features(weights, blocks, x):
    x = x - torch.tensor([0.485, 0.456, 0.406])[:, None, None]
    x = x / torch.tensor([0.229, 0.224, 0.225])[:, None, None]
    for number, block in enumerate(blocks[:3]):
        x = F.max_pool2d(x, 2) if number else x
        for i in block:
            x = F.conv2d(x, weights[f"features.{i}.weight"], weights[f"features.{i}.bias"], 1, 1)
            x = x.clamp(min=0)
    return x


@pytest.mark.parametrize("blocks", [VGG16, VGG19])
def test_the_papers_loss_is_mse_plus_the_distance_of_vgg_features(blocks):
    weights = narrow_vgg(Path("vgg.safetensors"), blocks)
    recipe = replace(RECIPES["paper"], perceptual_weights="vgg.safetensors")
    raw, reference = torch.rand(2, 2, 3, 16, 16)
    terms = Objective(PictureModel(recipe.arch), recipe)(
        raw, reference, torch.ones(2, 1, 16, 16), None
    )  # The identity yet.
    ours, theirs = (slow_features(weights, blocks, x) for x in (raw, reference))
    expected = {
        "mse": (raw - reference).square().mean(),
        "perceptual": (ours - theirs).square().mean(),
    }
    torch.testing.assert_close(terms, expected)
    assert terms["perceptual"] > 0


def test_missing_weights_stop_training_with_the_remedy(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match=r"could not be downloaded.*perceptual_weights"):
        PerceptualLoss("no-such-owner/no-such-model")
    with pytest.raises(UserError, match="does not exist"):
        PerceptualLoss("vgg19.pth")
    narrow_vgg(Path("short.safetensors"), VGG19[:2])
    with pytest.raises(UserError, match="VGG16 or VGG19"):
        PerceptualLoss("short.safetensors")


@pytest.mark.parametrize(
    ("level", "reference", "excess"),
    [
        (8, 60, 10),
        (8, 8, 0),
        (30, 60, 0),
        (240, 200, 0),
        (264, 200, 20),
        (300, 255, 0),
        (230, 255, 20),
    ],
)
def test_only_what_the_reference_keeps_counts_as_crushed_or_clipped(level, reference, excess):
    output, reference = (torch.full((1, 3, 4, 4), value / 255) for value in (level, reference))
    assert 255 * out_of_range(output, reference).item() == pytest.approx(excess, abs=0.01)
