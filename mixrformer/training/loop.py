"""The training loop: validate, keep the best, checkpoint, and stop when validation stalls."""

import io
import math
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from mixrformer import events
from mixrformer.errors import UserError
from mixrformer.files import written_whole
from mixrformer.training.batches import Batches
from mixrformer.training.progress import History, Progress
from mixrformer.training.recipes import Recipe
from mixrformer.training.trainer import Trainer

_VALIDATIONS = 20
_INTERVAL_LIMITS = (10, 500)  # Steps between validations, and so between checkpoints.
_FORGOTTEN = 0.5
_RELEARNING = 0.12  # Steps times the rate. A shorter training forgets less.


@dataclass(frozen=True)
class TrainingJob:
    recipe: Recipe
    seed: int
    training: Tensor
    validation: Tensor
    """Both are grids, as in `Samples`."""
    start: dict[str, Tensor] | None = None
    key: str = ""
    """Names the data and the settings. A checkpoint with another key is never resumed."""
    look: dict[str, Tensor] | None = None
    """The fitted look that follows the network, where the recipe's architecture has one."""


def read_checkpoint(path: Path, key: str) -> dict[str, Any] | None:
    """None if there is none for this `key`. A damaged one counts as none."""
    if not path.exists():
        return None
    contents = io.BytesIO(path.read_bytes())
    if not _is_whole(contents):
        events.message(f"The checkpoint {path} is damaged, so training begins again.")
        path.unlink(missing_ok=True)
        return None
    contents.seek(0)
    saved = torch.load(contents, "cpu", weights_only=True)
    return saved if saved["key"] == key else None


def _is_whole(checkpoint: io.BytesIO) -> bool:
    """A checkpoint is a zip archive, whose checksums torch does not verify."""
    try:
        return zipfile.ZipFile(checkpoint).testzip() is None
    except (zipfile.BadZipFile, EOFError, ValueError):
        return False


def train(
    job: TrainingJob,
    device: torch.device,
    checkpoint: Path | None = None,
    report: Callable[[History], None] = lambda _history: None,
) -> Progress:
    """Train, going on from `checkpoint` if it is this job's. `report` follows each checkpoint."""
    recipe = job.recipe
    rank, world = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    if recipe.batch_size % world:
        raise UserError(f"train.batch_size ({recipe.batch_size}) must be a multiple of {world}.")
    trainer, state = Trainer(recipe, job.seed, device, look=job.look), Progress()
    if job.start:
        # Shrink and perturb (Ash and Adams 2020): trained weights learn new pairs by heart.
        forgotten = _FORGOTTEN * min(1, recipe.steps * recipe.learning_rate / _RELEARNING)
        trainer.start_from(job.start, 1 - forgotten)
    if checkpoint and (saved := read_checkpoint(checkpoint, job.key)):
        trainer.load_state_dict(saved["trainer"])
        state = Progress(**saved["progress"])
        state.best = trainer.completed(state.best)
        if rank == 0:
            events.message(f"Going on from step {state.step}.")
    batches = Batches(job.training.to(device), recipe, job.seed, slice(rank, None, world))
    validation = job.validation.to(device)
    fewest, most = _INTERVAL_LIMITS
    interval = min(max(recipe.steps // _VALIDATIONS, fewest), most)

    steps = range(state.step, 0 if state.is_over(recipe.steps) else recipe.steps)
    losses = []
    for step in steps if rank else events.progress(steps, "Training", len(steps)):
        losses.append(trainer.step(step, batches[step]))
        if (step + 1) % interval and step + 1 < recipe.steps:
            continue
        row, scores = _summary(losses, trainer.psnr(validation), world)
        losses.clear()
        if not all(map(math.isfinite, row.values())):
            state.diverged = True  # The last good checkpoint stays as it is.
            break
        row = {"step": step + 1, **row, "learning_rate": trainer.rate}
        state.record(row, scores, trainer.kept_weights())
        if rank == 0:
            if checkpoint:
                contents = {"trainer": trainer.state_dict(), "progress": vars(state)}
                save(checkpoint, {"key": job.key, **contents})
            report(state.history)
        if state.is_over(recipe.steps):
            break
    return state


def _summary(
    losses: list[dict[str, Tensor]], scores: Tensor, world: int
) -> tuple[dict[str, float], Tensor]:
    terms = {f"loss_{name}": torch.stack([t[name] for t in losses]).mean() for name in losses[0]}
    values = torch.stack(list(terms.values())).float()
    values = torch.cat([values.sum()[None], values, scores.mean()[None], scores])
    if world > 1:  # All ranks then see the same numbers, and stop at the same step.
        dist.all_reduce(values)
    means, scores = (values.cpu() / world).tensor_split([-len(scores)])
    return dict(zip(["loss", *terms, "validation_psnr"], means.tolist(), strict=True)), scores


def save(path: Path, contents: dict[str, Any]) -> None:
    buffer = io.BytesIO()  # torch's own writer would hide a full disk behind another error.
    torch.save(contents, buffer)
    with written_whole(path) as partial:
        partial.write_bytes(buffer.getbuffer())
