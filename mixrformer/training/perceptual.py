"""The paper's perceptual loss, on VGG19 or VGG16."""

import pickle
import re
from itertools import pairwise
from pathlib import Path

import safetensors
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mixrformer.errors import UserError

_BLOCKS = 3  # Features are taken after this block's last ReLU: relu3_4 in VGG19, relu3_3 in VGG16.


class PerceptualLoss(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, source: str) -> None:
        """`source` is a Hugging Face name or a file, with torchvision's `features.N` keys."""
        super().__init__()
        weights = _read(find_weights(source))
        found = (re.fullmatch(r"features\.(\d+)\.weight", name) for name in weights)
        places = sorted(int(match[1]) for match in found if match)
        # Convolutions lie two places apart, and three where pooling ends a block.
        block_ends = [place for place, following in pairwise(places) if following - place == 3]
        if len(block_ends) < _BLOCKS:
            raise UserError(f"{source} does not hold the weights of a plain VGG16 or VGG19.")
        self.features = nn.Sequential()
        for place in places[: places.index(block_ends[_BLOCKS - 1]) + 1]:
            outputs, inputs = weights[f"features.{place}.weight"].shape[:2]
            self.features.extend([nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU()])
            if place in block_ends[: _BLOCKS - 1]:
                self.features.append(nn.MaxPool2d(2))
        self.load_state_dict({name: weights[name] for name in self.state_dict()})
        self.requires_grad_(False)
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.register_buffer("std", torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))

    def forward(self, output: Tensor, reference: Tensor) -> Tensor:
        ours, theirs = (
            self.features(
                ((x - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
            )
            for x in (output, reference)
        )
        return F.mse_loss(ours, theirs)


def find_weights(source: str) -> Path:
    if Path(source).expanduser().is_file():
        return Path(source).expanduser()
    if Path(source).suffix in (".safetensors", ".pth", ".pt", ".bin"):
        raise UserError(f"train.perceptual_weights: the file {source} does not exist.")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(source, "model.safetensors")
        return Path(
            cached if isinstance(cached, str) else hf_hub_download(source, "model.safetensors")
        )
    except Exception as error:  # The hub's client and its HTTP library share no base class.
        raise UserError(
            f"The perceptual loss needs {source}, which could not be downloaded "
            f"({type(error).__name__}). Set train.perceptual_weights to a local VGG19 file, or to "
            "another hub name such as timm/vgg16.tv_in1k."
        ) from None


def _read(path: Path) -> dict[str, Tensor]:
    try:
        if path.suffix != ".safetensors":
            return torch.load(path, "cpu", weights_only=True)
        with safetensors.safe_open(path, "pt") as file:
            names = [name for name in file.offset_keys() if name.startswith("features.")]
            return {name: file.get_tensor(name) for name in names}
    except (safetensors.SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError):
        raise UserError(f"{path} is not a file of weights, or is damaged.") from None
