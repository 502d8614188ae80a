"""The `pair` stage: match references to raw pictures, and measure how alike they are."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from mixrformer import events
from mixrformer.data.cache import Cache
from mixrformer.data.ingest.describing import thumbnail_of
from mixrformer.data.layout import RAW, REFERENCE
from mixrformer.data.manifests import Pair, Picture
from mixrformer.data.pairing.likeness import Likeness, compare
from mixrformer.data.pairing.matching import match_dive


def in_use(pictures: Sequence[Picture]) -> list[Picture]:
    """The readable pictures; the demo's only until real ones arrive."""
    readable = [picture for picture in pictures if not picture.problem]
    return [picture for picture in readable if not picture.simulated] or readable


def pair(pictures: Sequence[Picture], data: Path, cache: Cache, min_match: float) -> list[Pair]:
    """A row for every reference, and for every raw picture that has none."""

    def likeness(raw: Picture, reference: Picture) -> Likeness:
        def measure() -> dict[str, float]:
            return asdict(compare(*(thumbnail_of(data, p, cache) for p in (raw, reference))))

        return Likeness(**cache.remember(f"likeness {raw.sha256} {reference.sha256}", measure))

    used = in_use(pictures)
    dives: dict[str, dict[str, list[Picture]]] = defaultdict(lambda: defaultdict(list))
    for picture in used:
        dives[picture.dive][picture.role].append(picture)
    matches = [
        match
        for dive in dives.values()
        for match in match_dive(dive[RAW], dive[REFERENCE], likeness, min_match)
    ]

    rows = []
    for match in events.progress(matches, "Checking pairs", len(matches)):
        raw, reference = match.raw, match.reference
        row = _row(raw, reference, match.problem)
        if raw:
            found = likeness(raw, reference)
            row = replace(
                row,
                framing=found.framing(min_match),
                match=found.match,
                difference=found.difference,
                contrast_gain=found.contrast_gain,
                cast_removed=found.cast_removed,
            )
        rows.append(row)

    graded = {row.raw for row in rows}
    return rows + [_row(p, None, None) for p in used if p.role == RAW and p.path not in graded]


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
