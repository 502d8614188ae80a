"""Graded dives held in memory at a small size, and models learnt from some of their pairs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import torch

from mixrformer.data.drift import stack_waters, water_of
from mixrformer.data.fingerprints import THUMBNAIL, fingerprint, stack
from mixrformer.enhancing.engine import Engine
from mixrformer.model.architecture import Architecture
from mixrformer.model.export import with_graph
from mixrformer.model.stored import StoredModel
from mixrformer.pictures.levels import resize
from mixrformer.pictures.reading import read_picture
from mixrformer.training.grids import grids_of
from mixrformer.training.look_fit import closest_look
from mixrformer.training.loop import TrainingJob, train
from mixrformer.training.recipes import RECIPES

SIDE = 128
_LOOK = Architecture(working_size=THUMBNAIL, look=True, network=False)
_FOLDERS = ("raw", "reference"), ("input", "GT"), ("lrd", "hr"), ("trainA", "trainB")
_MOST_FOR_A_NETWORK, _STEPS = 200, 400


@dataclass(frozen=True, eq=False)
class Dive:
    raws: np.ndarray
    references: np.ndarray
    """Both are (N, side, side, 3) uint8."""

    def __getitem__(self, which: np.ndarray | slice) -> Dive:
        return Dive(self.raws[which], self.references[which])

    def __len__(self) -> int:
        return len(self.raws)

    @cached_property
    def thumbnails(self) -> Dive:
        both = self.raws, self.references
        return Dive(*(np.stack([resize(p, (THUMBNAIL,) * 2) for p in part]) for part in both))

    def grids(self) -> torch.Tensor:
        return grids_of(list(zip(self.raws, self.references, strict=True)))

    def parted(self, count: int) -> tuple[Dive, Dive]:
        """That many random pairs, and the others."""
        order = np.random.default_rng(count).permutation(len(self))
        return self[order[:count]], self[np.sort(order[count:])]


@dataclass(frozen=True)
class Taught:
    engine: Engine
    grades: Dive
    others: Dive
    """The pairs of its dive that did not teach it."""


@cache
def dive_in(folder: Path) -> Dive:
    """Its pictures pair off in the order of their names."""
    names = next(names for names in _FOLDERS if (folder / names[0]).exists())
    files = (sorted((folder / name).iterdir(), key=lambda path: path.stem) for name in names)
    return Dive(*(np.stack([read_picture(f, (SIDE, SIDE)) for f in part]) for part in files))


@cache
def look_from(folder: Path, count: int) -> Taught:
    """A look from `count` random pairs. The model is kept in the folder, for the next run."""
    (grades, others), path = dive_in(folder).parted(count), folder / f"look-{count}.safetensors"
    return Taught(_look(grades, path), grades, others)


@cache
def folds_from(folder: Path, count: int) -> list[Engine]:
    """The five looks that would cross-validate `look_from`'s."""
    grades, fifths = look_from(folder, count).grades, np.arange(count) % 5
    return [_look(grades[fifths != n], folder / f"look-{count}-{n}.safetensors") for n in range(5)]


def _look(grades: Dive, path: Path) -> Engine:
    if not path.exists():
        look = closest_look(grades.grids(), THUMBNAIL, seed=0).state_dict()
        _stored(_LOOK, {f"look.{name}": value for name, value in look.items()}, grades).save(path)
    return engine_of(path)


@cache
def network_from(folder: Path, seed: int, kept_in: Path) -> Taught:
    """A network from scratch, taught by the same random half of the pairs whatever the seed."""
    dive, path = dive_in(folder), kept_in / f"{folder.name}-{seed}.safetensors"
    grades, others = dive.parted(min(len(dive) // 2, _MOST_FOR_A_NETWORK))
    if not path.exists():
        trained(grades, seed, _STEPS).save(path)
    return Taught(engine_of(path), grades, others)


def trained(grades: Dive, seed: int, steps: int, batch_size: int = 16) -> StoredModel:
    recipe = replace(RECIPES["quick"], steps=steps, batch_size=batch_size)
    grids, validating = grades.grids(), len(grades) // 10
    job = TrainingJob(recipe, seed, grids[validating:], grids[:validating])
    return _stored(recipe.arch, train(job, torch.device("cpu")).best, grades)


def engine_of(path: Path) -> Engine:
    return Engine(StoredModel.load(path), threads=1)


def _stored(arch: Architecture, weights: Mapping[str, torch.Tensor], grades: Dive) -> StoredModel:
    arrays = {name: value.contiguous().numpy() for name, value in weights.items()}
    raws = grades.thumbnails.raws
    seen, waters = stack([*map(fingerprint, raws)]), stack_waters([*map(water_of, raws)])
    return with_graph(StoredModel(arch, arrays, seen, waters))
