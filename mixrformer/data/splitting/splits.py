"""Splitting scenes into training, validation and test, so that no test shares seabed with the rest.

What has trained never tests, and what tests keeps testing. The splits are drawn once: a later
grade teaches, unless test.txt lists it or it shares seabed with a test scene.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from mixrformer.data.manifests import GAP, SPLITS, TEST, TRAIN, VALIDATION, Pair, Picture, Placement
from mixrformer.data.pairing.overlap import UNLINKED_SECONDS
from mixrformer.data.splitting.dealing import Scene, deal, minimum_scenes
from mixrformer.data.splitting.scenes import group_scenes, joined
from mixrformer.params import PairParams, Params

_PRECEDENCE = (*SPLITS, GAP)  # A scene that straddles splits belongs to the one that taught most.


@dataclass(frozen=True)
class Splits:
    placements: dict[str, Placement]
    """By the raw picture's hash; pictures that are gone stay in it."""
    scenes: dict[str, str]
    """By that hash. Unlike the placements' scenes, these join the copies of a correction."""
    conflicts: dict[str, str]
    """By path: why a picture of one of the three splits neither trains nor scores."""


def split_pairs(
    rows: Sequence[Pair],
    usable: Container[int],
    pictures: Sequence[Picture],
    ledger: Sequence[Placement],
    params: Params,
) -> tuple[list[Pair], list[Placement]]:
    """`rows`, with a scene and a split for those whose number is `usable`; and the new ledger.

    A pair that test.txt lists is placed in any case: `evaluate` scores it even if it is doubtful.
    """
    by_path = {picture.path: picture for picture in pictures}
    good, raws = {}, []
    for number, row in enumerate(rows):
        if row.raw and row.reference:
            listed = by_path[row.raw].listed or by_path[row.reference].listed
            if listed or number in usable:
                good[row.raw] = row
                raws.append(replace(by_path[row.raw], listed=listed))
    sharing = _linked((row.reference_sha256, row.raw_sha256) for row in good.values())
    copies = _linked((row.correction, row.raw_sha256) for row in good.values())
    # A pair that is set aside now may have trained before, so its overlaps count too.
    overlaps = [(str(row.raw_sha256), other) for row in rows for other in row.overlaps.split()]
    splits = split(
        raws, sharing, overlaps, ledger, params.pair, params.gate.min_test_scenes, copies
    )

    def placed(row: Pair) -> Pair:
        at, conflict = splits.placements[str(row.raw_sha256)], splits.conflicts.get(str(row.raw))
        scene = splits.scenes[at.sha256]
        return replace(row, scene=scene, split=at.split, conflict=conflict, late=at.late)

    return [placed(row) if row.raw in good else row for row in rows], [*splits.placements.values()]


def _linked(keyed: Iterable[tuple[str | None, str | None]]) -> list[tuple[str, str]]:
    """From (key, hash) rows: links that join all the hashes of each key."""
    rows = sorted((key, str(sha256)) for key, sha256 in keyed if key)
    return [(one[1], other[1]) for one, other in pairwise(rows) if one[0] == other[0]]


def split(
    raws: Sequence[Picture],
    links: Sequence[tuple[str, str]],
    overlaps: Sequence[tuple[str, str]],
    history: Sequence[Placement],
    params: PairParams,
    min_test_scenes: int,
    copies: Sequence[tuple[str, str]] = (),
) -> Splits:
    """Place the pictures that `history` lacks.

    `links` joins hashes that are known to be of one scene, and `overlaps` those that share seabed.
    `copies` are one scene only for now: a correction can be undone, and the ledger never forgets.
    """
    before = {row.sha256: row for row in history}
    new = {
        raw.sha256: Placement(raw.sha256, raw.fingerprint, raw.camera, raw.captured_at, "", "")
        for raw in raws
        if raw.sha256 and raw.fingerprint and raw.sha256 not in before
    }
    lasting = group_scenes(history, list(new.values()), links, params)
    scene_of = joined(lasting, copies)
    members = defaultdict(list)
    for raw in raws:
        members[scene_of[raw.sha256 or ""]].append(raw)
    neighbours: dict[str, set[str]] = defaultdict(set)
    for one, other in (*overlaps, *_near_what_is_gone(raws, history)):
        if one in scene_of and other in scene_of and scene_of[one] != scene_of[other]:
            neighbours[scene_of[one]].add(scene_of[other])
            neighbours[scene_of[other]].add(scene_of[one])

    listed = {scene for scene, pictures in members.items() if any(p.listed for p in pictures)}
    _spare_teachers(listed, neighbours, min_test_scenes)
    history = [replace(row, scene=scene_of[row.sha256]) for row in history]
    history = _adopted(history, listed, neighbours, min_test_scenes)
    split_of = _splits_of_scenes(history)
    for scene in sorted(listed):
        if split_of.get(scene, GAP) == GAP and not _borders_on_taught(scene, neighbours, split_of):
            split_of[scene] = TEST
    # A gap lasts for as long as the test scene beside it is there.
    tests = {scene for scene in members if split_of.get(scene) == TEST}
    for scene in members:
        if split_of.get(scene, GAP) == GAP:
            split_of.pop(scene, None)
            if scene in listed or neighbours[scene] & tests:
                split_of[scene] = GAP
    scenes = {
        name: Scene(
            name,
            dive=pictures[0].dive,
            fixed=any(picture.listed is not None for picture in pictures),
            neighbours=frozenset(neighbours[name]),
        )
        for name, pictures in members.items()
    }
    late = set()
    if any(split_of.get(scene) == TRAIN for scene in members):
        late = {name for name in scenes.keys() - split_of.keys() if not scenes[name].fixed}
        split_of = dict.fromkeys(scenes, TRAIN) | split_of
    else:
        split_of |= deal(scenes, split_of, params, min_test_scenes)

    placements = {}
    for row in sorted((*history, *new.values()), key=lambda row: row.sha256):
        scene = scene_of[row.sha256]
        own = row.split if row.split in SPLITS else split_of[scene]
        placements[row.sha256] = replace(
            row,
            scene=lasting[row.sha256],
            split=own,
            by_seabed=True,
            late=row.late or scene in late,
        )
    conflicts = {}
    for scene, pictures in members.items():
        tainted = _borders_on_taught(scene, neighbours, split_of)
        for raw in pictures:
            own = placements[raw.sha256 or ""].split
            if conflict := _conflict(raw, own, split_of[scene], tainted):
                conflicts[raw.path] = conflict
    return Splits(placements, scene_of, conflicts)


def _spare_teachers(
    listed: set[str], neighbours: dict[str, set[str]], min_test_scenes: int
) -> None:
    """Leave no gaps around what test.txt lists, if most of that lies apart anyway.

    The other pictures then all teach, as the list intends, and the gate passes over the few
    listed ones that overlap them.
    """
    apart = sum(neighbours[scene] <= listed for scene in listed)
    if apart >= min_test_scenes and 2 * apart > len(listed):
        for scene in listed:
            for other in neighbours[scene] - listed:
                neighbours[scene].remove(other)
                neighbours[other].remove(scene)


def _near_what_is_gone(
    raws: Sequence[Picture], history: Sequence[Placement]
) -> Iterator[tuple[str, str]]:
    """A model keeps what it learnt from a grade that was removed. Only its time is still known."""
    present = {raw.sha256 for raw in raws}
    gone = sorted(
        (row.camera or "", row.captured_at, row.sha256)
        for row in history
        if row.captured_at is not None and row.sha256 not in present
    )
    for raw in raws:
        if raw.captured_at is not None:
            first, last = (
                bisect_left(gone, (raw.camera or "", raw.captured_at + seconds))
                for seconds in (-UNLINKED_SECONDS, UNLINKED_SECONDS)
            )
            yield from ((str(raw.sha256), sha256) for *_, sha256 in gone[first:last])


def _splits_of_scenes(history: Sequence[Placement]) -> dict[str, str]:
    split_of: dict[str, str] = {}
    for row in sorted(history, key=lambda row: _PRECEDENCE.index(row.split)):
        split_of.setdefault(row.scene, row.split)
    return split_of


def _borders_on_taught(
    scene: str, neighbours: dict[str, set[str]], split_of: dict[str, str]
) -> bool:
    return any(split_of.get(other) in (TRAIN, VALIDATION) for other in neighbours[scene])


def _adopted(
    history: list[Placement],
    listed: set[str],
    neighbours: dict[str, set[str]],
    min_test_scenes: int,
) -> list[Placement]:
    """Once, for an earlier release's ledger: scenes that can give no fair test go to training.

    Those are test scenes beside training ones; and all, if the minimums were not reached.
    """
    if any(row.by_seabed for row in history):
        return history
    split_of = _splits_of_scenes(history)
    moved = {
        scene
        for scene, split in split_of.items()
        if split == TEST and _borders_on_taught(scene, neighbours, split_of)
    }
    have = Counter(TRAIN if scene in moved else split for scene, split in split_of.items())
    if any(have[name] < fewest for name, fewest in minimum_scenes(min_test_scenes).items()):
        moved = set(split_of)
    tests = {scene for scene in listed if split_of.get(scene, TEST) == TEST}
    moved = {s for s in moved - tests if split_of[s] != TEST or not neighbours[s] & tests}
    return [replace(row, split=TRAIN) if row.scene in moved else row for row in history]


def _conflict(raw: Picture, own_split: str, scene_split: str, tainted: bool) -> str | None:
    if tainted and (own_split == TEST or (raw.listed and own_split == GAP)):
        return "it is meant to test, but shares seabed with a picture that trains or validates"
    if own_split == GAP:
        return None
    if raw.listed and scene_split != TEST:
        return f"test.txt lists it, but it or a near-duplicate is in the {scene_split} split"
    if own_split != scene_split:
        return f"it is in the {own_split} split, but a near-duplicate is in the {scene_split} split"
    if raw.listed is False and own_split == TEST:
        return "it or a near-duplicate is in the test split, but test.txt does not list it"
    return None
