"""Published sets, paired and split by the pipeline's own stages, and held in memory."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import torch

from mixrformer.data.cache import Cache
from mixrformer.data.ingest.pictures import ingest
from mixrformer.data.inventory import Inventory
from mixrformer.data.manifests import SPLITS
from mixrformer.data.pairing.pairs import pair
from mixrformer.data.validation.validate import validate
from mixrformer.params import PairParams, Params
from mixrformer.pictures.reading import read_picture
from mixrformer.training.grids import grids_of


@dataclass(frozen=True)
class Splits:
    train: torch.Tensor
    validation: torch.Tensor
    test: torch.Tensor


def load(folder: Path, validation_fraction: float = 0.1) -> Splits:
    """At 256x256, the benchmarks' protocol."""
    data, params = folder.parent, Params(pair=PairParams(validation_fraction=validation_fraction))
    with tempfile.TemporaryDirectory() as scratch, Cache(Path(scratch, "cache")) as cache:
        pictures = ingest(Inventory.take(data, within=folder), cache, 1)
        rows = pair(pictures, data, cache, params.pair.min_match)
    valid = validate(pictures, rows, [], params).valid
    valid.sort(key=lambda p: str(p.raw_sha256))

    def read(split: str) -> list:
        files = [(p.raw, p.reference) for p in valid if p.split == split]
        return [[read_picture(data / str(file), (256, 256)) for file in both] for both in files]

    return Splits(**{name: grids_of(read(name)) for name in SPLITS})
