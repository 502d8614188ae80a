"""What validation has shown so far: which weights to keep, and when to stop."""

from dataclasses import dataclass, field

from torch import Tensor

History = list[dict[str, float]]
_LUCK = 2.5  # The peak of twenty validations lies about this far above their trend by chance.
_PATIENCE = 0.5  # Stop when this share of the planned steps has brought no weights to keep.


@dataclass
class Progress:
    history: History = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)
    """The latest weights that validated within _LUCK standard errors of the peak."""
    best_step: int = 0
    peak: Tensor | None = None
    """Each validation picture's PSNR, at the step where their mean was highest."""
    diverged: bool = False

    @property
    def step(self) -> int:
        return int(self.history[-1]["step"]) if self.history else 0

    def record(self, row: dict[str, float], scores: Tensor, weights: dict[str, Tensor]) -> None:
        """On a few pictures the peak is mostly luck, and later weights are better on the whole."""
        self.history.append(row)
        gains = scores if self.peak is None else scores - self.peak
        error = gains.std() / len(gains) ** 0.5 if len(gains) > 1 else 0
        if self.peak is None or gains.mean() + _LUCK * error > 0:
            self.best, self.best_step = weights, self.step
        if self.peak is None or gains.mean() > 0:
            self.peak = scores

    def is_over(self, steps: int) -> bool:
        stalled = self.step - self.best_step >= _PATIENCE * steps
        return self.diverged or self.step >= steps or stalled
