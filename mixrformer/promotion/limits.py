"""How close a candidate comes, what its evidence does not show, and what to grade next."""

from collections.abc import Iterator, Sequence

import numpy as np

from mixrformer.data import drift
from mixrformer.data.layout import RAW
from mixrformer.data.manifests import Pair, Picture, read_manifest
from mixrformer.evaluation.gate import CANDIDATE
from mixrformer.evaluation.statistics import Estimate
from mixrformer.pictures.kinds import is_frame
from mixrformer.promotion.evidence import Tested
from mixrformer.promotion.trial import Trial
from mixrformer.registry.starters import model_names
from mixrformer.text import counted

_DAY = 86_400
_FRAMES = 5
_AMPLE_SCENES = 30
_ODD_DB = 6  # Twice the usual error.
_CLOSE_DB = 36  # Four levels.
_APART = 5  # Seconds. Photos closer than this to a graded one may show its seabed.


def closeness(tested: Tested) -> Iterator[str]:
    """How near one part comes to the grades, and how much that evidence is worth."""
    grades = tested.part.grades
    own = tested.scores[tested.scores.method == CANDIDATE].set_index(["scene", "picture"]).psnr
    score, usual = Estimate.over_scenes(own), own.median()
    margin = score.margin_for_fresh_scenes()
    yield (
        f"It typically differs from the grades by {255 / 10 ** (usual / 20):.1f} levels of 255. "
        f"It scores {score.mean:.1f} dB; on as many fresh scenes of the same kind, expect "
        f"{max(0, score.mean - margin):.1f} to {score.mean + margin:.1f} dB."
    )
    if grades.has_test_split or len(grades.folds) == 1:
        return
    if own.min() < min(usual - _ODD_DB, _CLOSE_DB):
        odd = next(pair.reference for pair in tested.tests if pair.raw == own.idxmin()[1])
        yield (
            f"It is far from {odd} ({own.min():.1f} dB). If that is graded unlike the others, "
            "regrade or remove it, as it sways the look. Local edits also lower a score."
        )
    thin = "The evidence is thin" if score.count < _AMPLE_SCENES else "The evidence"
    yield (
        f"{thin}: {counted(len(tested.tests), 'grade')}, cross-validated in {len(grades.folds)} "
        "folds. Each was scored by a model that learnt neither from it nor from its seabed."
    )
    if grades.folds[0].partly:
        yield "The grades overlap, so they count for less than that many separate ones."


def coverage(trial: Trial, parts: Sequence[Tested]) -> Iterator[str]:
    """What the tests of these parts did not cover, and which frames would add most to them."""
    pictures = read_manifest(trial.workspace.manifest("pictures"), Picture)
    tests = [pair for each in parts for pair in each.tests]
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
    yield from _origins(trial, [pair for each in parts for pair in each.part.grades.pairs])
    if all(each.part.dive for each in parts):
        pictures = [p for p in pictures if p.dive in {each.part.dive for each in parts}]
    frames = ", ".join(_next_to_grade(trial.pairs, pictures))
    yield f"Grade next: {frames or 'photos of another dive or day.'}"


def _origins(trial: Trial, grades: Sequence[Pair]) -> Iterator[str]:
    """Of the grades that began as a model's results."""
    if corrected := [pair for pair in grades if pair.correction]:
        names = model_names(trial.workspace, trial.registry.numbers_by_id())
        models = {names.get(str(p.started_from), f"model {p.started_from}") for p in corrected}
        copies = len(corrected) - len({pair.correction for pair in corrected})
        yield (
            f"Of the grades, {len(corrected)} began as results of {' and '.join(sorted(models))}, "
            "and were then corrected. They keep what was left uncorrected, so they favour models "
            "like that one."
        )
        if copies:
            yield f"Copies ({copies}) count as one scene with the correction that they repeat."
    if approved := sum(pair.only_approved for pair in grades):
        yield f"Unchanged results among the grades ({approved}) teach, and are no test."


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
