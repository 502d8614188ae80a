"""One training's state, and a step of it."""

import copy
from importlib.util import find_spec
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from mixrformer.model.picture_model import PictureModel, working_copy
from mixrformer.training.batches import Batch
from mixrformer.training.grids import channels
from mixrformer.training.objective import Objective, squared_errors
from mixrformer.training.optimisers import make_optimisers, set_rates
from mixrformer.training.recipes import Recipe

_MAX_GRADIENT_NORM = 0.5
_AVERAGING_STEPS = 300
_LONG = 400  # Steps. A longer training overfits toward its end, and averages over more of itself.
_COMPILE_FROM_STEPS = 3000  # Compiling takes a minute or two.
_PIXELS_PER_PASS = 1 << 18  # In validation.


class Trainer:
    def __init__(
        self,
        recipe: Recipe,
        seed: int,
        device: torch.device,
        plain: bool = False,
        look: dict[str, Tensor] | None = None,
    ) -> None:
        """`plain` keeps a CUDA device to eager fp32, to compare with. `look` is not trained."""
        self.recipe, self.device = recipe, device
        torch.manual_seed(seed)
        self.model = PictureModel(recipe.arch).to(device)
        if self.model.look and look:
            self.model.look.load_state_dict(look)
        self.kept = copy.deepcopy(self.model) if recipe.averaged_weights else self.model
        self.optimisers = make_optimisers(self.model.network, recipe)
        self._weights: list[Tensor] = list(self.model.network.parameters())
        self._kept: list[Tensor] = list(self.kept.network.parameters())

        self._mixed = device.type == "cuda" and not plain
        has_bf16 = self._mixed and torch.cuda.is_bf16_supported(including_emulation=False)
        self._half = torch.bfloat16 if has_bf16 else torch.float16
        self._scaler = torch.GradScaler("cuda", enabled=self._mixed and not has_bf16)
        self._objective: Any = Objective(self.model, recipe).to(device)
        if dist.is_initialized():
            self._objective = torch.nn.parallel.DistributedDataParallel(
                self._objective, broadcast_buffers=False
            )
        if has_bf16 and recipe.steps >= _COMPILE_FROM_STEPS and find_spec("triton"):
            # The network is small, so launching kernels is the cost: CUDA graphs remove it.
            mode = "default" if dist.is_initialized() else "reduce-overhead"
            self._objective = torch.compile(self._objective, mode=mode, dynamic=False)

    def start_from(self, weights: dict[str, Tensor], share: float = 1.0) -> None:
        """Take this share of each weight, and the rest from the present ones."""
        own, weights = self.model.network.state_dict(), self.completed(weights)
        mixed = {name: w.cpu().lerp(weights[name], share) for name, w in own.items()}
        for model in (self.model, self.kept):
            model.network.load_state_dict(mixed)

    def step(self, step: int, batch: Batch) -> dict[str, Tensor]:
        """The loss's terms, left on the device: nothing here waits for it."""
        self.rate = set_rates(self.optimisers, self.recipe, step)
        with torch.autocast("cuda", self._half, enabled=self._mixed):
            terms = self._objective(batch.raw, batch.reference, batch.weight, batch.small)
        self._scaler.scale(torch.stack(list(terms.values())).sum()).backward()
        for optimiser in self.optimisers:
            self._scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(self._weights, _MAX_GRADIENT_NORM, foreach=None)
        for optimiser in self.optimisers:
            self._scaler.step(optimiser)
            optimiser.zero_grad()
        self._scaler.update()
        if self.kept is not self.model:
            recent = step / (3 if self.recipe.steps >= _LONG else 10)
            with torch.no_grad():
                torch._foreach_lerp_(
                    self._kept, self._weights, 1 / min(1 + recent, _AVERAGING_STEPS)
                )
        return {name: term.detach().clone() for name, term in terms.items()}

    @torch.no_grad()
    def psnr(self, pairs: Tensor) -> Tensor:
        """Grids, as in `Samples` -> the (N,) PSNRs of the kept weights, in dB."""
        self.kept.eval()
        errors = []
        for chunk in pairs.split(max(1, _PIXELS_PER_PASS // pairs.shape[1] ** 2)):
            raw, reference, smooth, weight = channels(chunk)
            small = working_copy(smooth, self.kept.side) if self.kept.side else None
            errors.append(
                squared_errors(self.kept.clamped(self.kept(raw, small)), reference, weight)
            )
        self.kept.train()
        return -10 * torch.cat(errors).clamp(min=1e-10).log10()

    def kept_weights(self) -> dict[str, Tensor]:
        return {k: v.to("cpu", copy=True) for k, v in self.kept.network.state_dict().items()}

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts()]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        """Checkpoints up to 0.7.0 lack the tone curve's layer, which then starts at zero."""
        weights, kept, scaler, adam, *others = states
        named = {id(w): name for name, w in self.model.network.named_parameters()}
        own = self.optimisers[0].param_groups[0]["params"]
        stored = [i for i, weight in enumerate(own) if named[id(weight)] in weights]
        adam = {
            "state": {stored[i]: moments for i, moments in adam["state"].items()},
            "param_groups": [adam["param_groups"][0] | {"params": list(range(len(own)))}],
        }
        states = [self.completed(weights), self.completed(kept), scaler, adam, *others]
        for part, state in zip(self._parts(), states, strict=True):
            part.load_state_dict(state)

    def completed(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """With zeros for the tone curve's layer, which a look's network and older ones lack."""
        own = self.model.network.state_dict()
        lifts = [name for name in own if "lift" in name.split(".")]
        return {name: torch.zeros_like(own[name], device="cpu") for name in lifts} | weights

    def _parts(self) -> list[Any]:
        return [self.model.network, self.kept.network, self._scaler, *self.optimisers]
