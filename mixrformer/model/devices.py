"""Choosing where torch runs."""

import torch

from mixrformer.errors import UserError


def choose_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(kind for kind, is_there in present.items() if is_there)
    if not present.get(name):
        raise UserError(f"There is no {name} device here. Set MIXRFORMER_DEVICE to auto.")
    return torch.device(name)
