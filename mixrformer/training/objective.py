"""What training minimises."""

import torch
from torch import Tensor, nn

from mixrformer.model.look import luma_of
from mixrformer.model.picture_model import PictureModel
from mixrformer.training.perceptual import PerceptualLoss
from mixrformer.training.recipes import Recipe

_UNSEEN_ERROR = 1e-4  # 40 dB. Pictures closer than this count for less and less.
_SCALE = 0.02  # Gives gradients the size of an RMSE's.
_NEAR_BLACK, _NEAR_WHITE, _BURNT = 18 / 255, 244 / 255, 250 / 255


class Objective(nn.Module):
    """A batch -> the terms of the loss, which is their sum."""

    def __init__(self, model: PictureModel, recipe: Recipe) -> None:
        super().__init__()
        self.model, self.recipe = model, recipe
        weights = recipe.perceptual_weights
        self.perceptual = PerceptualLoss(weights) if weights else None

    def forward(
        self, raw: Tensor, reference: Tensor, weight: Tensor, small: Tensor | None
    ) -> dict[str, Tensor]:
        output = self.model(raw, small)
        if self.recipe.paper_loss:
            terms = {"mse": squared_errors(output, reference, weight).mean()}
        else:
            unclamped = output
            # Results are clamped in use; the gradient passes, to bring a clipped pixel back.
            output = output + (self.model.clamped(output) - output).detach()
            # A logarithm of each picture's error weighs the pictures as their mean PSNR does.
            errors = squared_errors(output, reference, weight)
            terms = {"log_mse": _SCALE * (errors / _UNSEEN_ERROR).log1p().mean()}
            if self.recipe.range_penalty:
                terms["range"] = self.recipe.range_penalty * out_of_range(unclamped, reference)
        if self.perceptual:
            terms["perceptual"] = self.perceptual(output, reference)
        return terms


def squared_errors(output: Tensor, reference: Tensor, weight: Tensor) -> Tensor:
    """(B,): each picture's weighted mean."""
    total = ((output - reference).square() * weight).mean((1, 2, 3))
    return total / weight.mean((1, 2, 3)).clamp(min=1e-3)


def out_of_range(output: Tensor, reference: Tensor) -> Tensor:
    """How far pixels are crushed or clipped past the reference's, or tinted where it is white."""
    crushed = luma_of(reference).clamp(max=_NEAR_BLACK) - luma_of(output)
    clipped = output.amax(1, True) - reference.amax(1, True).clamp(min=_NEAR_WHITE)
    is_white = reference.amin(1, True) > _BURNT
    tinted = _BURNT - output.amin(1, True)
    return torch.where(is_white, tinted.relu(), crushed.relu() + clipped.relu()).mean()
