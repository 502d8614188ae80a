"""Published sets, paired and split by the pipeline's own stages, and held in memory."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from mixrformer.data.cache import Cache
from mixrformer.data.fingerprints import THUMBNAIL, fingerprint, has_twin, stack
from mixrformer.data.ingest.pictures import ingest
from mixrformer.data.inventory import Inventory
from mixrformer.data.manifests import SPLITS
from mixrformer.data.pairing.pairs import pair
from mixrformer.data.validation.validate import validate
from mixrformer.params import PairParams, Params
from mixrformer.pictures.levels import resize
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


def pictures_of(*grids: torch.Tensor) -> np.ndarray:
    """(N, 2, side, side, 3) uint8: each raw picture and its reference."""
    levels = torch.cat([(255 * part[..., :6]).round().byte() for part in grids]).numpy()
    return np.stack(np.split(levels, 2, -1), 1)


def thumbnails(pictures: Iterable[np.ndarray]) -> list[np.ndarray]:
    return [resize(picture, (THUMBNAIL, THUMBNAIL)) for picture in pictures]


def fingerprints(pictures: Iterable[np.ndarray]) -> np.ndarray:
    return stack([fingerprint(thumbnail) for thumbnail in thumbnails(pictures)])


def unseen(pairs: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Those of the pairs whose raw picture has no near-duplicate among these fingerprints."""
    return pairs[~has_twin(fingerprints(pairs[:, 0]), seen, PairParams().duplicate_similarity)]


def listed_tests(lsui: Path) -> dict[str, list[np.ndarray]]:
    """By name, the raw picture and the reference of each line of LSUI's test.txt, at 256x256."""
    return {
        name: [read_picture(lsui / role / name, (256, 256)) for role in ("input", "GT")]
        for name in (lsui / "test.txt").read_text().split()
    }
