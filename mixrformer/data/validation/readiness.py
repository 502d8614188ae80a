"""Whether there are enough pairs to train and to judge."""

from collections.abc import Sequence

from mixrformer.data.manifests import SPLITS, TEST, Pair
from mixrformer.data.splitting.splits import minimum_scenes
from mixrformer.text import counted


def scene_counts(pairs: Sequence[Pair]) -> dict[str, int]:
    return {name: len({pair.scene for pair in pairs if pair.split == name}) for name in SPLITS}


def shortfall(pairs: Sequence[Pair], min_test_scenes: int) -> str | None:
    """What to do before training can start, or None if it can."""
    have, need = scene_counts(pairs), minimum_scenes(min_test_scenes)
    missing = sum(max(0, need[name] - have[name]) for name in SPLITS)
    if not missing:
        return None
    status = ", ".join(f"{have[name]} of {need[name]} {name}" for name in SPLITS)
    advice = (
        f"Grade {counted(missing, 'more picture')}, each of a different scene, and put the "
        f"grades in data/<dive>/reference/ (scenes so far: {status})."
    )
    if have[TEST] < need[TEST] and missing == need[TEST] - have[TEST]:
        advice += (
            " If a test.txt lists pictures that were already used for training, "
            "`mixrformer new-lineage` splits afresh and trains from scratch."
        )
    return advice
