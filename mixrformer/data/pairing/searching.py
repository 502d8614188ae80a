"""Finding the raw pictures of exports that have no name or time to go by.

Each raw picture is looked up once in an index of the exports, so the cost is linear in the dive.
"""

import heapq
from collections.abc import Sequence

from mixrformer.data.feature_index import FeatureIndex
from mixrformer.data.features import Features, agreeing, matched
from mixrformer.data.manifests import Picture
from mixrformer.data.pairing.examining import Examiner

_SIDE = 320
_SHORTLIST = 8
_REGISTERED = 3


def search(
    references: Sequence[Picture], raws: Sequence[Picture], examiner: Examiner
) -> list[list[Picture]]:
    """For each reference, the few raw pictures that share the most features with it."""

    def of_reference(reference: Picture) -> Features:
        return examiner.features(reference, _SIDE, to_register=True)

    def of_raw(raw: Picture) -> Features:
        return examiner.features(raw, _SIDE)

    ordered = sorted(references, key=lambda reference: str(reference.sha256))
    exports = examiner.each(of_reference, ordered, "Looking at exports")
    index = FeatureIndex(side for features in exports for side in (features, features.mirrored()))
    votes: dict[Picture, list[tuple[int, int]]] = {reference: [] for reference in references}
    for number, features in enumerate(examiner.each(of_raw, raws, "Looking for their raws")):
        for entry, count in index.votes(features).items():
            votes[ordered[entry // 2]].append((count, number))

    def best(reference: Picture) -> list[Picture]:
        theirs, shared = of_reference(reference), {}
        for _, number in heapq.nlargest(_SHORTLIST, votes[reference]):
            ours = of_raw(raws[number])
            links = (agreeing(*matched(side, ours))[0] for side in (theirs, theirs.mirrored()))
            shared[raws[number]] = max(link.matches if link else 0 for link in links)
        ranked = sorted(shared, key=lambda raw: -shared[raw])[:_REGISTERED]
        return [raw for raw in ranked if shared[raw] >= shared[ranked[0]] / 2]

    return list(examiner.each(best, references, "Comparing features"))
