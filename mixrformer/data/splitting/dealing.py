"""The splits of the first grades: test stretches with gaps, or with few, all to training."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from mixrformer.data.manifests import GAP, SPLITS, TEST, TRAIN, VALIDATION
from mixrformer.params import PairParams

_STRETCH = 4  # Test scenes in a row. Longer stretches waste fewer gaps, and sample fewer places.


@dataclass(frozen=True)
class Scene:
    name: str
    dive: str
    fixed: bool
    """Whether its dive has a test.txt, which alone says what tests there."""
    neighbours: frozenset[str]
    """The scenes that share seabed with it."""


def minimum_scenes(min_test_scenes: int) -> dict[str, int]:
    """What a fixed split needs."""
    return {TEST: min_test_scenes, VALIDATION: 2, TRAIN: 10}


def deal(
    scenes: Mapping[str, Scene], split_of: Mapping[str, str], params: PairParams, min_tests: int
) -> dict[str, str]:
    """The split of each of `scenes` that `split_of` lacks. None of those borders on a test."""
    minimum = minimum_scenes(min_tests)
    dealt = _fixed_split(scenes, split_of, params, minimum)
    have = Counter(dealt.get(name) or split_of[name] for name in scenes)
    if all(have[name] >= minimum[name] for name in SPLITS):
        return dealt
    return dict.fromkeys(dealt, TRAIN)


def _fixed_split(
    scenes: Mapping[str, Scene],
    split_of: Mapping[str, str],
    params: PairParams,
    minimum: dict[str, int],
) -> dict[str, str]:
    """First up to the minimums, then up to the fractions."""
    # In order of dive, so that an even spread reaches every dive; within one, by hash.
    waiting = sorted(scenes.keys() - split_of.keys(), key=lambda name: (scenes[name].dive, name))
    have = Counter(split_of.get(name) for name in scenes)
    lacking = {name: max(0, minimum[name] - have[name]) for name in SPLITS}
    spare = max(0, len(waiting) - sum(lacking.values()))

    unfixed = [split_of.get(name) for name, scene in scenes.items() if not scene.fixed]
    share = round(params.test_fraction * len(unfixed)) - unfixed.count(TEST) - unfixed.count(GAP)
    taught = {name for name, split in split_of.items() if split in (TRAIN, VALIDATION)}
    free = [n for n in waiting if not scenes[n].fixed and not scenes[n].neighbours & taught]
    room = max(0, len(waiting) - lacking[VALIDATION])
    most_taken = min(max(share, lacking[TEST]), lacking[TEST] + spare, room)
    tests, gaps = _stretches(scenes, free, min(lacking[TEST], room), most_taken)
    gaps &= set(waiting)

    waiting = [name for name in waiting if name not in tests and name not in gaps]
    others = len(scenes) - have[TEST] - have[GAP] - len(tests) - len(gaps)
    share = round(params.validation_fraction * others)
    share = min(share - have[VALIDATION], len(waiting) - lacking[TRAIN])
    validation = _spread(waiting, max(share, lacking[VALIDATION]))
    return (
        dict.fromkeys(waiting, TRAIN)
        | dict.fromkeys(validation, VALIDATION)
        | dict.fromkeys(gaps, GAP)
        | dict.fromkeys(tests, TEST)
    )


def _stretches(
    scenes: Mapping[str, Scene], free: list[str], fewest: int, most_taken: int
) -> tuple[set[str], set[str]]:
    """Test scenes from `free` that share no seabed with each other, and the gaps around them.

    It stops at `fewest` tests, or later if tests and gaps are still under `most_taken`.
    """
    tests: set[str] = set()
    gaps: set[str] = set()
    left = set(free)

    def enough() -> bool:
        return len(tests) >= fewest and len(tests) + len(gaps) >= most_taken

    for start in (*sorted(_spread(free, most_taken)), *sorted(free)):
        # A stretch starts on this scene's seabed, at the end of a transect if there is one near.
        ahead = {start, *scenes[start].neighbours} & left if start in left else set()
        for _ in range(_STRETCH):
            if not ahead or enough():
                break
            test = min(ahead, key=lambda name: (len(scenes[name].neighbours - gaps), name))
            beside = scenes[test].neighbours
            tests.add(test)
            gaps |= beside
            left -= {test, *beside}
            ahead.update(*(scenes[name].neighbours for name in beside if name in scenes))
            ahead &= left
    return tests, gaps


def _spread(scenes: list[str], count: int) -> set[str]:
    count = min(count, len(scenes))
    return {scenes[(2 * i + 1) * len(scenes) // (2 * count)] for i in range(count)}
