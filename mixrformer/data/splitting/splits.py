"""Splitting scenes into training, validation and test, once and for all."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from mixrformer.data.manifests import SPLITS, TEST, TRAIN, VALIDATION, Pair, Picture, Placement
from mixrformer.data.splitting.scenes import group_scenes
from mixrformer.params import PairParams, Params


@dataclass(frozen=True)
class Splits:
    placements: dict[str, Placement]
    """By the raw picture's hash; pictures that are gone stay in it."""
    conflicts: dict[str, str]
    """By path: why a picture neither trains nor scores."""


def minimum_scenes(min_test_scenes: int) -> dict[str, int]:
    """What training needs, in the order that new scenes fill it."""
    return {TEST: min_test_scenes, VALIDATION: 2, TRAIN: 10}


def split_pairs(
    rows: Sequence[Pair], pictures: Sequence[Picture], ledger: Sequence[Placement], params: Params
) -> tuple[list[Pair], list[Placement]]:
    """`rows`, with a scene and a split for each pair that has no problem; and the new ledger."""
    by_path = {picture.path: picture for picture in pictures}
    good = {row.raw: row for row in rows if row.raw and row.reference and not row.problem}
    raws = [
        replace(by_path[raw], listed=by_path[raw].listed or by_path[str(row.reference)].listed)
        for raw, row in good.items()
    ]
    hashes = sorted((str(row.reference_sha256), str(row.raw_sha256)) for row in good.values())
    sharing = [(one[1], other[1]) for one, other in pairwise(hashes) if one[0] == other[0]]
    splits = split(raws, sharing, ledger, params.pair, params.gate.min_test_scenes)

    def placed(row: Pair) -> Pair:
        at, conflict = splits.placements[str(row.raw_sha256)], splits.conflicts.get(str(row.raw))
        return replace(row, scene=at.scene, split=at.split, conflict=conflict)

    return [placed(row) if row.raw in good else row for row in rows], [*splits.placements.values()]


def split(
    raws: Sequence[Picture],
    links: Sequence[tuple[str, str]],
    history: Sequence[Placement],
    params: PairParams,
    min_test_scenes: int,
) -> Splits:
    """Place the pictures that `history` lacks. `links` joins hashes known to be of one scene."""
    before = {row.sha256: row for row in history}
    new = {
        raw.sha256: Placement(raw.sha256, raw.fingerprint, raw.camera, raw.captured_at, "", "")
        for raw in raws
        if raw.sha256 and raw.fingerprint and raw.sha256 not in before
    }
    scene_of = group_scenes(history, list(new.values()), links, params)
    members = defaultdict(list)
    for raw in raws:
        members[scene_of[raw.sha256 or ""]].append(raw)

    # A scene that straddles splits belongs to the one that taught the model most.
    split_of: dict[str, str] = {}
    for row in sorted(history, key=lambda row: SPLITS.index(row.split)):
        split_of.setdefault(scene_of[row.sha256], row.split)
    for scene, pictures in members.items():
        if any(picture.listed for picture in pictures):
            split_of.setdefault(scene, TEST)
    split_of |= _deal(members, split_of, params, minimum_scenes(min_test_scenes))

    placements = {
        sha256: replace(row, scene=scene_of[sha256], split=row.split or split_of[scene_of[sha256]])
        for sha256, row in sorted((before | new).items())
    }
    conflicts = {
        raw.path: conflict
        for scene, pictures in members.items()
        for raw in pictures
        if (conflict := _conflict(raw, placements[raw.sha256 or ""].split, split_of[scene]))
    }
    return Splits(placements, conflicts)


def _deal(
    members: dict[str, list[Picture]],
    split_of: dict[str, str],
    params: PairParams,
    minimum: dict[str, int],
) -> dict[str, str]:
    """Give the new scenes out: first up to the minimums, then up to the fractions."""
    fixed = {scene for scene, raws in members.items() if any(r.listed is not None for r in raws)}
    # In order of dive, so that an even spread reaches every dive; within one, by hash.
    waiting = sorted(members.keys() - split_of.keys(), key=lambda s: (members[s][0].dive, s))
    have = Counter(split_of.get(scene) for scene in members)
    listed = sum(split_of.get(scene) == TEST for scene in fixed)

    free = [scene for scene in waiting if scene not in fixed]
    lacking = {name: max(0, minimum[name] - have[name]) for name in SPLITS}
    spare = max(0, len(waiting) - sum(lacking.values()))
    share = round(params.test_fraction * (len(members) - len(fixed))) - (have[TEST] - listed)
    tests = _spread(free, min(max(share, lacking[TEST]), lacking[TEST] + spare))

    waiting = [scene for scene in waiting if scene not in tests]
    share = round(params.validation_fraction * (len(members) - have[TEST] - len(tests)))
    share = min(share - have[VALIDATION], len(waiting) - lacking[TRAIN])
    validation = _spread(waiting, max(share, lacking[VALIDATION]))
    return (
        dict.fromkeys(waiting, TRAIN)
        | dict.fromkeys(validation, VALIDATION)
        | dict.fromkeys(tests, TEST)
    )


def _spread(scenes: list[str], count: int) -> set[str]:
    count = min(count, len(scenes))
    return {scenes[(2 * i + 1) * len(scenes) // (2 * count)] for i in range(count)}


def _conflict(raw: Picture, own_split: str, scene_split: str) -> str | None:
    if raw.listed and scene_split != TEST:
        return f"test.txt lists it, but it or a near-duplicate is in the {scene_split} split"
    if own_split != scene_split:
        return f"it is in the {own_split} split, but a near-duplicate is in the {scene_split} split"
    if raw.listed is False and own_split == TEST:
        return "it or a near-duplicate is in the test split, but test.txt does not list it"
    return None
