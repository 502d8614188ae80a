"""The `pair` stage: match references to raw pictures, align them, and find shared seabed."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from mixrformer.data.cache import Cache
from mixrformer.data.layout import RAW, REFERENCE
from mixrformer.data.manifests import SKIP, USE, Pair, Picture
from mixrformer.data.pairing.examining import Examiner
from mixrformer.data.pairing.matching import Match, match_dive
from mixrformer.data.pairing.overlap import find_overlaps
from mixrformer.pictures.kinds import is_frame

UNREADABLE = "could not be read again"

_FEW = 40  # Grades. With more, some lie apart, and `Pair.layout` is not needed.


def in_use(pictures: Sequence[Picture]) -> list[Picture]:
    """The readable pictures; the demo's only until real ones arrive."""
    readable = [picture for picture in pictures if picture.was_read]
    return [picture for picture in readable if not picture.simulated] or readable


def pair(
    pictures: Sequence[Picture],
    data: Path,
    cache: Cache,
    min_match: float,
    threads: int = 1,
    with_overlaps: bool = True,
) -> list[Pair]:
    """A row for every reference, and for every raw picture that has none."""
    cv2.setNumThreads(1)  # Our own threads share the cores out, a picture each.
    examiner, used = Examiner(data, cache, threads), in_use(pictures)
    dives: dict[str, dict[str, list[Picture]]] = defaultdict(lambda: defaultdict(list))
    for picture in used:
        dives[picture.dive][picture.role].append(picture)
    matches = []
    for dive in dives.values():
        wanted = [reference for reference in dive[REFERENCE] if reference.ruling != SKIP]
        matches += match_dive(dive[RAW], wanted, examiner, min_match) if wanted else []
        matches += [Match(reference) for reference in dive[REFERENCE] if reference.ruling == SKIP]
    rows = list(examiner.each(partial(_measured, examiner), matches, "Measuring pairs"))

    graded = {match.raw for match in matches if match.raw}
    ungraded = [picture for picture in used if picture.role == RAW and picture not in graded]
    overlaps = find_overlaps(graded if with_overlaps else (), ungraded, examiner)
    for i, row in enumerate(rows):
        others = overlaps.get(str(row.raw_sha256), {})
        layout = _as_layout(others) if len(graded) <= _FEW else ""
        rows[i] = replace(row, overlaps=" ".join(sorted(others)), layout=layout)
        for path in examiner.failures.keys() & {row.raw, row.reference}:
            rows[i] = replace(rows[i], problem=f"{path} {UNREADABLE}: {examiner.failures[path]}")
    return rows + [_row(picture, None, None) for picture in ungraded]


def _as_layout(others: dict[str, np.ndarray | None]) -> str:
    maps = {
        name: found[:2].round(4).tolist() for name, found in others.items() if found is not None
    }
    return json.dumps(maps, sort_keys=True) if maps else ""


def ungraded_dives(rows: Sequence[Pair]) -> dict[str, list[Pair]]:
    """The rows of each dive that has no reference."""
    graded, dives = {row.dive for row in rows if row.reference}, defaultdict(list)
    for row in rows:
        if row.dive not in graded:
            dives[row.dive].append(row)
    return dives


def _measured(examiner: Examiner, match: Match) -> Pair:
    raw, reference = match.raw, match.reference
    rulings = [picture.ruling for picture in (raw, reference) if picture and picture.ruling]
    row = replace(
        _row(raw, reference, match.problem),
        suspect=match.suspect.path if match.suspect else None,
        ruling=SKIP if SKIP in rulings else next(iter(rulings), None),
    )
    if not raw:
        return row
    fit = examiner.fit(raw, reference)
    from_a_camera = reference.camera and not reference.started_from and not is_frame(raw.path)
    editor = examiner.editor(raw) if from_a_camera else ""
    return replace(
        row,
        alignment=None if fit.of_a_neighbour and row.ruling != USE else fit.alignment,
        agreement=fit.agreement,
        overhang=fit.overhang,
        match=fit.likeness.match,
        difference=fit.likeness.difference,
        contrast_gain=fit.likeness.contrast_gain,
        cast_removed=fit.likeness.cast_removed,
        raw_editor=editor if editor and not examiner.editor(reference) else None,
    )


def _row(raw: Picture | None, reference: Picture | None, problem: str | None) -> Pair:
    either = raw or reference
    assert either
    row = Pair(either.dive, None, None, problem, simulated=either.simulated)
    if raw:
        row = replace(row, raw=raw.path, raw_sha256=raw.sha256, fingerprint=raw.fingerprint)
        row = replace(row, height=raw.height, width=raw.width, water=raw.water)
        row = replace(row, captured_at=raw.captured_at)
    if reference:
        row = replace(row, reference=reference.path, reference_sha256=reference.sha256)
        row = replace(row, reference_height=reference.height, reference_width=reference.width)
        row = replace(row, started_from=reference.started_from, correction=reference.correction)
    return row
