"""The data report: one offline page that names every file that is not used, and why."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from mixrformer.data.manifests import SPLITS, Picture
from mixrformer.data.validation.validate import Validation
from mixrformer.pages import data_url, render
from mixrformer.pictures.levels import fitted, resize

_SAMPLES_PER_DIVE = 6
_MAX_THUMBNAILS = 2000  # Keeps the page of a very large archive small enough to open.


def data_report(
    pictures: Sequence[Picture],
    validation: Validation,
    hints: Sequence[str],
    thumbnail_of: Callable[[Picture], np.ndarray],
) -> str:
    rows = validation.rows
    by_path = {picture.path: picture for picture in pictures}
    budget = iter(range(_MAX_THUMBNAILS))

    def thumbnail(path: str | None) -> str | None:
        if not path or next(budget, None) is None:
            return None
        picture = by_path[path]
        size = fitted((96 * (picture.height or 1), 96 * (picture.width or 1)), 96)
        return data_url(resize(thumbnail_of(picture), size))

    counts: dict[str, Counter[str | None]] = {picture.dive: Counter() for picture in pictures}
    scenes, samples, ungraded = defaultdict(list), defaultdict(list), defaultdict(list)
    for pair in validation.valid:
        counts[pair.dive][pair.split] += 1
        samples[pair.dive].append(pair)
    for dive in [p.dive for p in validation.set_aside] + [p.dive for p in validation.unreadable]:
        counts[dive]["set aside"] += 1
    for row in rows:
        if not row.reference:
            counts[row.dive]["ungraded"] += 1
            ungraded[row.dive].append(row.raw)
        if row.scene:
            scenes[row.scene].append(row)

    shared = [scene for scene in scenes.values() if len(scene) > 1]
    return render(
        "data_report.html",
        validation=validation,
        hints=hints,
        counts=counts,
        columns=(*SPLITS, "set aside", "ungraded"),
        simulated={picture.dive for picture in pictures if picture.simulated},
        demo_in_use=any(row.simulated for row in rows),
        scenes=sorted(shared, key=lambda scene: -len({pair.dive for pair in scene})),
        samples={dive: pairs[:_SAMPLES_PER_DIVE] for dive, pairs in samples.items()},
        ungraded=ungraded,
        small=sum(min(p.height or 0, p.width or 0) < 256 for p in validation.valid),
        thumbnail=thumbnail,
    )
