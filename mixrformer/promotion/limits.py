"""How close a candidate comes, what its evidence does not show, and what to grade next."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from mixrformer.data import drift
from mixrformer.data.layout import RAW
from mixrformer.data.manifests import Pair, Picture, read_manifest
from mixrformer.evaluation.gate import CANDIDATE
from mixrformer.pictures.kinds import is_frame
from mixrformer.promotion.trial import Trial
from mixrformer.text import counted

_DAY = 86_400
_FRAMES = 5
_ODD_DB = 6  # Twice the usual error.
_APART = 5  # Seconds. Photos closer than this to a graded one may show its seabed.


def limits_of(trial: Trial, tests: Sequence[Pair], scores: pd.DataFrame) -> Iterator[str]:
    own = scores[scores.method == CANDIDATE].set_index("picture").psnr
    usual = own.median()
    levels = 255 / 10 ** (usual / 20)
    yield f"It typically differs from the grades by {levels:.1f} levels of 255 ({usual:.1f} dB)."
    if trial.folds and own.min() < usual - _ODD_DB:
        odd = next(pair.reference for pair in tests if pair.raw == own.idxmin())
        yield (
            f"It is far from {odd} ({own.min():.1f} dB). If that is graded unlike the others, "
            "regrade or remove it, as it sways the look. Local edits also lower a score."
        )
    pictures = read_manifest(trial.workspace.manifest("pictures"), Picture)
    if trial.folds:
        yield (
            f"The evidence is thin: {counted(len(tests), 'grade')}, cross-validated in "
            f"{len(trial.folds)} folds. Each was scored by a model that learnt neither from it "
            "nor from its seabed."
        )
        if trial.folds[0].partly:
            yield "The grades overlap, so they count for less than that many separate ones."
    paths = {pair.raw for pair in tests}
    tested = [picture for picture in pictures if picture.path in paths]
    days = {picture.captured_at // _DAY for picture in tested if picture.captured_at is not None}
    cameras = {picture.camera for picture in tested if picture.camera}
    counts = {"dive": len({pair.dive for pair in tests}), "day": len(days), "camera": len(cameras)}
    covered = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    yield (
        f"Its tests come from {covered}. Other days, cameras and water were not tested, and "
        "scores there are usually lower."
    )
    if trial.folds:
        frames = ", ".join(_next_to_grade(trial.pairs, pictures))
        yield f"Grade next: {frames or 'photos of another dive or day.'}"


def _next_to_grade(pairs: Sequence[Pair], pictures: Sequence[Picture]) -> list[str]:
    graded, simulated = {pair.raw_sha256 for pair in pairs}, any(p.simulated for p in pairs)
    raws = [p for p in pictures if p.role == RAW and not p.problem and p.simulated == simulated]
    ungraded = [p for p in raws if p.sha256 not in graded and not is_frame(p.path)]
    known, chosen = drift.stack_waters([pair.water for pair in pairs]), list[Picture]()
    for taken in range(_FRAMES):
        near: Sequence[Pair | Picture] = chosen[-1:] if taken else pairs
        times = np.array([row.captured_at for row in near if row.captured_at is not None])
        ungraded = [
            p for p in ungraded if not (abs(times - (p.captured_at or np.inf)) < _APART).any()
        ]
        waters = drift.stack_waters([picture.water for picture in ungraded])
        if not (best := drift.most_instructive(waters, known, 1) if ungraded else []):
            break
        chosen.append(ungraded.pop(best[0]))
        known = np.vstack([known, waters[best]])
    return [picture.path for picture in chosen]
