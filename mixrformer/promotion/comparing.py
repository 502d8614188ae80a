"""What a version's recorded scores say: by dive, and of its best and worst pictures."""

import math
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from mixrformer.data.manifests import Pair, read_manifest
from mixrformer.errors import UserError
from mixrformer.evaluation.gate import CANDIDATE, CHAMPION, NAMES, STARTER
from mixrformer.evaluation.statistics import Estimate
from mixrformer.model.stored import StoredModel
from mixrformer.registry.versions import Registry, Version
from mixrformer.spreadsheets import from_csv

_TWO_SIDED = 0.025
_EACH_END = 3


@dataclass(frozen=True)
class Mean:
    """Over scenes, in dB."""

    mean: float
    margin: float | None
    """Half its 95% interval. One scene has none."""
    scenes: int

    @classmethod
    def of(cls, values: pd.Series) -> Mean:
        estimate = Estimate.over_scenes(values)
        margin = estimate.margin(_TWO_SIDED)
        return cls(estimate.mean, margin if math.isfinite(margin) else None, estimate.count)


@dataclass(frozen=True)
class DiveGain:
    dive: str
    rival: str
    gain: Mean


@dataclass(frozen=True)
class Example:
    raw: str
    reference: str | None
    dive: str
    psnr: float


@dataclass(frozen=True)
class Comparison:
    gains: list[DiveGain]
    """Over the rival that it would have replaced, when it was judged."""
    best: list[Example]
    worst: list[Example]


def compare(registry: Registry, version: Version) -> Comparison:
    if (scores := _scores(registry, version.run_id)) is None:
        return Comparison([], [], [])
    if "model" in scores and (own := scores.model.isin(version.ids)).any():
        scores = scores[own]
    scores = scores.drop_duplicates(["method", "picture"])
    gains = []
    for dive, rows in scores.groupby("dive"):
        psnr = rows.pivot_table("psnr", ["scene", "picture"], "method")
        rival = next(name for name in (CHAMPION, STARTER, "input") if name in psnr)
        name = f"version {version.tags.get('rival')}" if rival == CHAMPION else NAMES[rival]
        gains.append(DiveGain(str(dive), name, Mean.of((psnr[CANDIDATE] - psnr[rival]).dropna())))
    references = {pair.raw: pair.reference for pair in _pairs(registry, version.run_id)}
    ranked = [
        Example(row.picture, references.get(row.picture), row.dive, row.psnr)
        for row in scores[scores.method == CANDIDATE].sort_values("psnr").itertuples()
    ]
    worst = ranked[: min(_EACH_END, (len(ranked) + 1) // 2)]
    return Comparison(gains, ranked[len(worst) :][::-1][:_EACH_END], worst)


def held_out_score(registry: Registry, run_id: str, model_id: str) -> Mean | None:
    if (scores := _scores(registry, run_id)) is None:
        return None
    own = scores[(scores.method == CANDIDATE) & (scores.get("model", model_id) == model_id)]
    return Mean.of(own.set_index("scene").psnr) if len(own) else None


def grades_of(registry: Registry, run_id: str, model: StoredModel) -> list[Pair]:
    dives = model.facts.get("dives")
    return [pair for pair in _pairs(registry, run_id) if dives is None or pair.dive in dives]


def _pairs(registry: Registry, run_id: str) -> list[Pair]:
    return registry.read_run(run_id, "pairs.parquet", lambda file: read_manifest(file, Pair))


def _scores(registry: Registry, run_id: str) -> pd.DataFrame | None:
    """None for a version that was rejected before it was scored."""
    with suppress(UserError):
        return registry.read_run(run_id, "scores.csv", from_csv).astype({"psnr": float})
    return None
