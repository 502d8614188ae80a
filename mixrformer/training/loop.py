"""The training loop: validate, keep the best, checkpoint, and stop when validation stalls."""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from mixrformer.errors import UserError
from mixrformer.files import written_whole
from mixrformer.terminal import progress, say
from mixrformer.training.batches import Batches
from mixrformer.training.recipes import Recipe
from mixrformer.training.trainer import Trainer

History = list[dict[str, float]]
_VALIDATIONS = 20
_INTERVAL_LIMITS = (10, 500)  # Steps between validations, and so between checkpoints.
_PATIENCE = 0.5  # Stop when this share of the planned steps has brought no better validation.


@dataclass(frozen=True)
class Task:
    recipe: Recipe
    seed: int
    training: Tensor
    validation: Tensor
    """Both as `dataset.load_pairs` gives them."""
    start: dict[str, Tensor] | None = None
    key: str = ""
    """Names the data and the settings. A checkpoint with another key is never resumed."""


@dataclass
class Progress:
    history: History = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)
    """The weights that validated best."""
    diverged: bool = False

    @property
    def step(self) -> int:
        return int(self.history[-1]["step"]) if self.history else 0

    @property
    def best_row(self) -> dict[str, float]:
        return max(self.history, key=lambda row: row["validation_psnr"])

    def is_over(self, steps: int) -> bool:
        stalled = self.history and self.step - self.best_row["step"] >= _PATIENCE * steps
        return self.diverged or self.step >= steps or bool(stalled)


def read_checkpoint(path: Path, key: str) -> dict[str, Any] | None:
    saved = torch.load(path, "cpu", weights_only=True) if path.exists() else None
    return saved if saved and saved["key"] == key else None


def train(
    task: Task,
    device: torch.device,
    checkpoint: Path | None = None,
    report: Callable[[History], None] = lambda _history: None,
) -> Progress:
    """Train, going on from `checkpoint` if it is this task's. `report` follows each checkpoint."""
    recipe = task.recipe
    rank, world = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    if recipe.batch_size % world:
        raise UserError(f"train.batch_size ({recipe.batch_size}) must be a multiple of {world}.")
    trainer, state = Trainer(recipe, task.seed, device), Progress()
    if task.start:
        trainer.start_from(task.start)
    if checkpoint and (saved := read_checkpoint(checkpoint, task.key)):
        trainer.load_state_dict(saved["trainer"])
        state = Progress(**saved["progress"])
        if rank == 0:
            say(f"Going on from step {state.step}.")
    batches = Batches(task.training.to(device), recipe, task.seed, slice(rank, None, world))
    validation = task.validation.to(device)
    fewest, most = _INTERVAL_LIMITS
    interval = min(max(recipe.steps // _VALIDATIONS, fewest), most)

    steps = range(state.step, 0 if state.is_over(recipe.steps) else recipe.steps)
    losses = []
    for step in steps if rank else progress(steps, "Training", len(steps)):
        losses.append(trainer.step(step, batches[step]))
        if (step + 1) % interval and step + 1 < recipe.steps:
            continue
        row = _summary(losses, trainer.psnr(validation), world)
        losses.clear()
        if not all(map(math.isfinite, row.values())):
            state.diverged = True  # The last good checkpoint stays as it is.
            break
        state.history.append({"step": step + 1, **row, "learning_rate": trainer.rate})
        if state.best_row is state.history[-1]:
            state.best = trainer.kept_weights()
        if rank == 0:
            if checkpoint:
                contents = {"trainer": trainer.state_dict(), "progress": vars(state)}
                save(checkpoint, {"key": task.key, **contents})
            report(state.history)
        if state.is_over(recipe.steps):
            break
    return state


def _summary(losses: list[dict[str, Tensor]], psnr: float, world: int) -> dict[str, float]:
    terms = {f"loss_{name}": torch.stack([t[name] for t in losses]).mean() for name in losses[0]}
    values = torch.stack(list(terms.values())).float()
    values = torch.cat([values.sum()[None], values, values.new_tensor([psnr])])
    if world > 1:  # All ranks then see the same numbers, and stop at the same step.
        dist.all_reduce(values)
    return dict(zip(["loss", *terms, "validation_psnr"], (values / world).tolist(), strict=True))


def save(path: Path, contents: dict[str, Any]) -> None:
    buffer = io.BytesIO()  # torch's own writer would hide a full disk behind another error.
    torch.save(contents, buffer)
    with written_whole(path) as partial:
        partial.write_bytes(buffer.getbuffer())
