"""The data report: one offline page that names every file that is not used, and why."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from mixrformer.data.ingest.rulings import file_for, line_to_skip, line_to_use
from mixrformer.data.manifests import GAP, SPLITS, Pair, Picture, unused_by_reason
from mixrformer.data.pairing.examining import Examiner
from mixrformer.data.validation.previews import Previews
from mixrformer.data.validation.validate import Validation
from mixrformer.pages import render


def data_report(
    pictures: Sequence[Picture],
    validation: Validation,
    hints: Sequence[str],
    examiner: Examiner,
) -> str:
    rows = validation.rows
    counts: dict[str, Counter[str | None]] = {
        picture.dive: Counter() for picture in pictures if not picture.unused
    }
    scenes, samples, ungraded = defaultdict(list), defaultdict(list), defaultdict(list)
    for pair in validation.valid:
        counts[pair.dive][pair.split] += 1
        samples[pair.dive].append(pair)
    for pair in validation.gaps:
        counts[pair.dive][GAP] += 1
    for pair in validation.set_aside:
        counts[pair.dive]["set aside"] += 1
    for pair in validation.skipped:
        counts[pair.dive]["skipped"] += 1
    for picture in validation.unreadable:
        counts[picture.dive]["set aside"] += 1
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
        columns=(*SPLITS, GAP, "set aside", "skipped", "ungraded"),
        unused=unused_by_reason(pictures),
        simulated={picture.dive for picture in pictures if picture.simulated},
        demo_in_use=any(row.simulated for row in rows),
        scenes=sorted(shared, key=lambda scene: -len({pair.dive for pair in scene})),
        samples={
            dive: sorted(pairs, key=lambda p: not p.alignment) for dive, pairs in samples.items()
        },
        ungraded=ungraded,
        small=sum(min(p.height or 0, p.width or 0) < 256 for p in validation.valid),
        previews=Previews(pictures, examiner),
        file_for=file_for,
        line_to_skip=line_to_skip,
        line_to_use=line_to_use,
        overruling=_overruling,
    )


def _overruling(pair: Pair) -> str | None:
    """The line for pairs.txt. None where it is the splits that keep the pair out."""
    if pair.conflict == pair.problem:
        return None
    raw = pair.raw or pair.suspect or "NAME-OF-ITS-RAW-PICTURE"
    return line_to_use(pair.dive, str(pair.reference), raw)
