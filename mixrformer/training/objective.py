"""What training minimises."""

from torch import Tensor, nn

from mixrformer.model.picture_model import PictureModel
from mixrformer.training.perceptual import PerceptualLoss
from mixrformer.training.recipes import Recipe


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
        output = self.model(raw, small) if self.recipe.through_transfer else self.model.network(raw)
        if self.recipe.paper_loss:
            terms = {"mse": squared_errors(output, reference, weight).mean()}
        else:
            # Results are clamped in use; the gradient passes, to bring a clipped pixel back.
            output = output + (self.model.clamped(output) - output).detach()
            # Each picture's RMSE weighs pictures about as their mean PSNR does.
            terms = {"rmse": (squared_errors(output, reference, weight) + 1e-8).sqrt().mean()}
        if self.perceptual:
            terms["perceptual"] = self.perceptual(output, reference)
        return terms


def squared_errors(output: Tensor, reference: Tensor, weight: Tensor) -> Tensor:
    """(B,): each picture's weighted mean."""
    total = ((output - reference).square() * weight).mean((1, 2, 3))
    return total / weight.mean((1, 2, 3)).clamp(min=1e-3)
