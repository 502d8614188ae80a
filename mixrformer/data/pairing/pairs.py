"""The `pair` stage: match references to raw pictures, check them by content, and split."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import pairwise

from mixrformer import events
from mixrformer.data.cache import Cache
from mixrformer.data.layout import RAW, REFERENCE
from mixrformer.data.manifests import Pair, Picture, Placement
from mixrformer.data.pairing.likeness import Likeness, compare
from mixrformer.data.pairing.matching import match_dive
from mixrformer.data.splitting.splits import split
from mixrformer.params import Params


def in_use(pictures: Sequence[Picture]) -> list[Picture]:
    """The readable pictures; the demo's only until real ones arrive."""
    readable = [picture for picture in pictures if not picture.problem]
    return [picture for picture in readable if not picture.simulated] or readable


def pair(
    pictures: Sequence[Picture], history: Sequence[Placement], cache: Cache, params: Params
) -> tuple[list[Pair], list[Placement]]:
    """A row for every reference, and for every raw picture that has none."""

    def likeness(raw: Picture, reference: Picture) -> Likeness:
        def measure() -> dict[str, float]:
            return asdict(compare(cache.thumbnail(raw.sha256), cache.thumbnail(reference.sha256)))

        return Likeness(**cache.remember(f"likeness {raw.sha256} {reference.sha256}", measure))

    used = in_use(pictures)
    dives: dict[str, dict[str, list[Picture]]] = defaultdict(lambda: defaultdict(list))
    for picture in used:
        dives[picture.dive][picture.role].append(picture)
    min_match = params.pair.min_match
    matches = [
        match
        for dive in dives.values()
        for match in match_dive(dive[RAW], dive[REFERENCE], likeness, min_match)
    ]

    rows, raws = [], {}
    for match in events.progress(matches, "Checking pairs", len(matches)):
        raw, reference = match.raw, match.reference
        row = _row(raw, reference, match.problem)
        if raw:
            raws[raw.path] = replace(raw, listed=raw.listed or reference.listed)
            found = likeness(raw, reference)
            row = replace(
                row,
                problem=found.mismatch(min_match),
                match=found.match,
                difference=found.difference,
                contrast_gain=found.contrast_gain,
                cast_removed=found.cast_removed,
            )
        rows.append(row)

    good = [row for row in rows if row.raw and not row.problem]
    splits = split(
        [raws[row.raw] for row in good if row.raw],
        _sharing_a_reference(good),
        history,
        params.pair,
        params.gate.min_test_scenes,
    )
    for i, row in enumerate(rows):
        if row.raw and row.raw_sha256 and not row.problem:
            at = splits.placements[row.raw_sha256]
            conflict = splits.conflicts.get(row.raw)
            rows[i] = replace(row, scene=at.scene, split=at.split, conflict=conflict)
    rows += [_row(p, None, None) for p in used if p.role == RAW and p.path not in raws]
    return rows, list(splits.placements.values())


def ungraded_dives(rows: Sequence[Pair]) -> dict[str, list[Pair]]:
    """The rows of each dive that has no reference."""
    graded, dives = {row.dive for row in rows if row.reference}, defaultdict(list)
    for row in rows:
        if row.dive not in graded:
            dives[row.dive].append(row)
    return dives


def _row(raw: Picture | None, reference: Picture | None, problem: str | None) -> Pair:
    either = raw or reference
    assert either
    row = Pair(either.dive, None, None, problem, simulated=either.simulated)
    if raw:
        row = replace(row, raw=raw.path, raw_sha256=raw.sha256, fingerprint=raw.fingerprint)
        row = replace(row, height=raw.height, width=raw.width, water=raw.water)
    if reference:
        row = replace(row, reference=reference.path, reference_sha256=reference.sha256)
        row = replace(row, reference_height=reference.height, reference_width=reference.width)
    return row


def _sharing_a_reference(rows: Sequence[Pair]) -> list[tuple[str, str]]:
    ordered = sorted((row.reference_sha256 or "", row.raw_sha256 or "") for row in rows)
    return [(one[1], other[1]) for one, other in pairwise(ordered) if one[0] == other[0]]
