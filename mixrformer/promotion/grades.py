"""The pairs that one model learns from and is tested on."""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property

from mixrformer.data.manifests import TEST, TRAIN, VALIDATION, Pair
from mixrformer.data.splitting.folds import FEWEST_SCENES, Fold, folds, single_fold
from mixrformer.files import digest

_BESIDE_A_TEST_SPLIT = 4  # Scenes. Fewer are not worth one more training.
_WITHOUT_ONE = 20


@dataclass(frozen=True)
class Grades:
    pairs: list[Pair]
    min_test_scenes: int
    untested: frozenset[str] = frozenset()
    """Dives that only teach."""

    def of(self, dives: Container[str]) -> Grades:
        return replace(self, pairs=[pair for pair in self.pairs if pair.dive in dives])

    @property
    def dives(self) -> list[str]:
        return sorted({pair.dive for pair in self.pairs})

    @property
    def scenes(self) -> int:
        return len({pair.scene for pair in self.pairs})

    def split(self, name: str) -> list[Pair]:
        """The pairs of one split, in order of their hashes: renaming files changes nothing."""
        return sorted((p for p in self.pairs if p.split == name), key=lambda p: str(p.raw_sha256))

    @cached_property
    def has_test_split(self) -> bool:
        scenes = {pair.scene for pair in self.split(TEST) if not pair.only_approved}
        return len(scenes) >= self.min_test_scenes

    @cached_property
    def folds(self) -> list[Fold]:
        """The cross-validation of late grades; or of all, where those are few and none tests."""
        if self.has_test_split:
            return single_fold(self.pairs, _BESIDE_A_TEST_SPLIT)
        return single_fold(self.pairs, _WITHOUT_ONE) or folds(self.pairs)

    @property
    def teachers(self) -> list[Pair]:
        return self.split(TRAIN) + ([] if self.has_test_split else self.split(VALIDATION))

    @property
    def validating(self) -> list[Pair]:
        return self.split(VALIDATION) if self.has_test_split else []

    @property
    def tests(self) -> list[Pair]:
        tests = self.split(TEST) + [pair for fold in self.folds for pair in fold.tests]
        return [pair for pair in tests if pair.dive not in self.untested and not pair.only_approved]

    @property
    def fewest_test_scenes(self) -> int:
        return self.min_test_scenes if self.has_test_split else FEWEST_SCENES

    @property
    def can_be_tested(self) -> bool:
        enough = len({pair.scene for pair in self.tests}) >= self.fewest_test_scenes
        return bool(enough and self.teachers and (self.has_test_split or self.folds))

    @cached_property
    def digest(self) -> str:
        return digest(sorted((p.raw_sha256, p.reference_sha256, p.split) for p in self.pairs))
