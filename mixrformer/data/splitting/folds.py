"""Cross-validation: each scene tests a model that never saw its seabed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from mixrformer.data.manifests import TEST, TRAIN, Pair
from mixrformer.data.splitting.seabed import share_apart
from mixrformer.files import digest

FEWEST_SCENES = 3
"""With fewer scenes that can be held out, there is no cross-validation."""
_LEAST_SHARE = 0.08  # Of a picture, for it to teach.
_ONE_IN = 5  # Of the stretches, for a single fold.
_STRETCH_SECONDS = 90  # A longer stretch costs a fold fewer teachers at its ends.


@dataclass(frozen=True)
class Fold:
    """Both lists are in order of the raw pictures' hashes, and neither is empty."""

    tests: list[Pair]
    teachers: list[Pair]
    """The pairs that are in no scene of `tests`, and share no seabed with any of them."""
    partly: bool = False
    """The teachers do overlap the tests, and only their other parts teach."""


def folds(pairs: Sequence[Pair], most: int = 5) -> list[Fold]:
    """At most `most` folds; none if under `FEWEST_SCENES` scenes can be held out.

    Pairs of the test split take no part. No scene tests twice, and one that would leave nothing to
    learn from does not test. Neighbours share a fold, so that few teachers are lost to overlap.
    """
    pairs = _outside_the_test_split(pairs)
    scenes = scenes_to_hold_out(pairs)
    if len(scenes) < FEWEST_SCENES:
        return _folds_within_pictures(pairs, most)
    found = []
    for held_out in _shared_out(scenes, min(most, len(scenes))):
        while not (teachers := _teachers(pairs, [pair for scene in held_out for pair in scene])):
            held_out.pop()
        names = {scene[0].scene for scene in held_out}
        found.append(Fold([pair for pair in pairs if pair.scene in names], teachers))
    return found


def _shared_out(scenes: list[list[Pair]], count: int) -> list[list[list[Pair]]]:
    """Each fold's scenes: a run of each dive's. A fold with a whole dive could not learn it."""
    dives = defaultdict(list)
    for scene in scenes:
        dives[scene[0].dive].append(scene)
    shares: list[list[list[Pair]]] = [[] for _ in range(count)]
    for own in dives.values():
        runs = np.array_split(np.arange(len(own)), count)
        for share, numbers in zip(sorted(shares, key=len), runs, strict=True):
            share += [own[number] for number in numbers]
    return shares


def single_fold(pairs: Sequence[Pair], fewest_scenes: int) -> list[Fold]:
    """About a fifth of the late scenes, for the cost of one more training; or else nothing.

    A scene stays in it as the grades grow, so the champion's fold has not learnt it either.
    """
    pairs = [pair for pair in _outside_the_test_split(pairs) if pair.split == TRAIN]
    scenes = [s for s in _scenes(pairs) if all(p.late for p in s) and _is_in_the_fifth(s[0])]
    names = {scene[0].scene for scene in scenes}
    tests = [pair for pair in pairs if pair.scene in names]
    teachers = _teachers(pairs, tests)
    return [Fold(tests, teachers)] if teachers and len(scenes) >= fewest_scenes else []


def _is_in_the_fifth(pair: Pair) -> bool:
    stretch = pair.scene if pair.captured_at is None else pair.captured_at // _STRETCH_SECONDS
    return int(digest(stretch), 16) % _ONE_IN == 0


def _folds_within_pictures(pairs: Sequence[Pair], most: int) -> list[Fold]:
    """For neighbours that all overlap: a scene tests, and what lies beyond its edges teaches."""
    found = []
    for tests in _scenes(pairs):
        others = (pair for pair in pairs if pair.scene != tests[0].scene)
        if teachers := [pair for pair in others if share_apart(pair, tests) >= _LEAST_SHARE]:
            found.append(Fold(tests, teachers, partly=True))
    if len(found) < FEWEST_SCENES:
        return []
    return [found[int(i)] for i in np.linspace(0, len(found) - 1, min(most, len(found))).round()]


def scenes_to_hold_out(pairs: Sequence[Pair]) -> list[list[Pair]]:
    """The scenes that leave some pair to learn from, with neighbours next to each other."""
    pairs = _outside_the_test_split(pairs)
    everything = {pair.raw_sha256 for pair in pairs}
    return [scene for scene in _scenes(pairs) if not everything <= _seabed_of(scene)]


def _scenes(pairs: Sequence[Pair]) -> list[list[Pair]]:
    scenes = defaultdict(list)
    for pair in pairs:
        scenes[pair.scene].append(pair)
    return _along_the_seabed(list(scenes.values()))


def _outside_the_test_split(pairs: Sequence[Pair]) -> list[Pair]:
    taking_part = (pair for pair in pairs if pair.split != TEST)
    return sorted(taking_part, key=lambda pair: (str(pair.raw_sha256), str(pair.reference_sha256)))


def _seabed_of(pairs: Sequence[Pair]) -> set[str | None]:
    """The hashes of these raw pictures, and of all that overlap one of them."""
    return {sha256 for pair in pairs for sha256 in (pair.raw_sha256, *pair.overlaps.split())}


def _teachers(pairs: Sequence[Pair], tests: Sequence[Pair]) -> list[Pair]:
    barred = _seabed_of(tests)
    return [pair for pair in pairs if pair.raw_sha256 not in barred]


def _along_the_seabed(scenes: list[list[Pair]]) -> list[list[Pair]]:
    """By capture time. Scenes without one follow, in the order that their overlaps chain them."""
    if not scenes:
        return []
    number_of = {pair.raw_sha256: i for i, scene in enumerate(scenes) for pair in scene}
    links = sorted(
        (i, number_of[sha256])
        for i, scene in enumerate(scenes)
        for sha256 in _seabed_of(scene)
        if sha256 in number_of
    )
    graph = csr_array((np.ones(len(links)), np.array(links, np.int32).T))
    _, chain = connected_components(graph, directed=False)
    rank = np.argsort(reverse_cuthill_mckee(graph))

    def place(i: int) -> tuple[float, int, int]:
        times = [pair.captured_at for pair in scenes[i] if pair.captured_at is not None]
        return min(times, default=np.inf), chain[i], rank[i]

    return [scenes[i] for i in sorted(range(len(scenes)), key=place)]
