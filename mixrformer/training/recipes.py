"""The three recipes: one network, trained three ways. docs/network.md has each part's worth."""

from dataclasses import dataclass, replace
from typing import Any

from mixrformer.model.architecture import Architecture

_AFTER_A_LOOK = 80  # The fewest steps. What a look leaves is soon learnt.


@dataclass(frozen=True)
class Recipe:
    arch: Architecture
    epochs: int
    step_limits: tuple[int, int]
    batch_size: int = 16
    """Pairs in a step, for each member of an ensemble."""
    learning_rate: float = 2e-3
    steps: int = 0
    """Set by `sized`."""
    paper_loss: bool = False
    """MSE plus the VGG distance, in place of the logarithm of each picture's MSE."""
    perceptual_weights: str = ""
    """A hub name or a file; empty leaves the paper's loss without its VGG term."""
    muon: bool = True
    averaged_weights: bool = True
    tint: float = 0
    """Each channel of each raw picture is scaled by up to this share."""
    varied_water: float = 0.04
    """The share of training pictures whose exposure, veil and cast are changed."""
    range_penalty: float = 0
    """The weight of a loss on pixels that are crushed or clipped past the reference's."""
    mirrored: float = 0.5
    """The share that is mirrored."""

    def sized(self, pairs: int, from_a_model: bool = False) -> "Recipe":
        """With `steps` set from the amount of data, unless it is set already.

        From a model, training gets there twice as fast, and would overfit in the time left.
        """
        fewest, most = self.step_limits
        steps = min(self.epochs * pairs // self.batch_size, most) // (2 if from_a_model else 1)
        return replace(self, steps=self.steps or max(steps, fewest))

    def after_a_look(self) -> "Recipe":
        """For a network that adds to a look. The look would answer a changed picture itself."""
        arch = replace(self.arch, look=True)
        return replace(
            self,
            arch=arch,
            varied_water=0,
            mirrored=0,
            step_limits=(_AFTER_A_LOOK, self.step_limits[1]),
        )

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Recipe":
        return replace(cls(**values), arch=Architecture.from_dict(values["arch"]))


_SMALL = Architecture(window=(2, 8), working_size=64, statistics=True, slopes=True, tone_curve=True)
RECIPES = {
    "quick": Recipe(_SMALL, epochs=52, step_limits=(200, 2500)),
    "full": Recipe(replace(_SMALL, members=6), epochs=52, step_limits=(200, 100_000)),
    "paper": Recipe(
        Architecture(),
        epochs=20,
        step_limits=(300, 100_000),
        batch_size=4,
        learning_rate=1e-3,
        paper_loss=True,
        muon=False,
        averaged_weights=False,
        varied_water=0,
    ),
}
