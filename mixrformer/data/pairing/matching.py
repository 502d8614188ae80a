"""Which raw picture each reference of a dive was graded from."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from mixrformer.data.fingerprints import similarities, stack
from mixrformer.data.layout import place_of
from mixrformer.data.manifests import Picture
from mixrformer.data.pairing.likeness import SAME_FRAMING, Likeness
from mixrformer.pictures.kinds import is_camera_raw, is_frame

SEPARATORS = r"[-_ .(]+"
_SURE_MATCH = 0.9  # Without a name to go by, content must match this well,
_SURE_MARGIN = 0.05  # and this much better than any other picture's.
Compare = Callable[[Picture, Picture], Likeness]


@dataclass(frozen=True)
class Match:
    reference: Picture
    raw: Picture | None = None
    problem: str | None = None


def match_dive(
    raws: Sequence[Picture],
    references: Sequence[Picture],
    compare: Compare,
    min_match: float,
) -> list[Match]:
    """Frames come matched already, and are no candidates for a photo."""
    frames = {raw.path: raw for raw in raws if is_frame(raw.path)}
    matches = [Match(r, frames[r.graded_from]) for r in references if r.graded_from]
    raws, references = ([p for p in side if not is_frame(p.path)] for side in (raws, references))
    return _match_photos(raws, references, compare, min_match) + _one_reference_each(matches)


def _match_photos(
    raws: Sequence[Picture],
    references: Sequence[Picture],
    compare: Compare,
    min_match: float,
) -> list[Match]:
    """By name; then by name less an export suffix; then by content. Ties are never guessed."""
    by_stem = defaultdict(list)
    for raw in raws:
        by_stem[place_of(raw.path).stem].append(raw)

    def fitting(reference: Picture, candidates: list[Picture]) -> list[Picture]:
        return [raw for raw in candidates if compare(raw, reference).match >= min_match]

    def choose(reference: Picture, candidates: list[Picture]) -> Match:
        if len(candidates) > 1:
            candidates = _closest_named(reference, candidates)
        if len(candidates) > 1:
            candidates = fitting(reference, candidates) or candidates
        if len({c.sha256 for c in candidates}) == 1:
            return Match(reference, candidates[0])
        names = " and ".join(c.path for c in candidates[:3])
        return Match(reference, problem=f"it could belong to {names}; rename one of them")

    matches, unsure = [], {}
    for reference in references:
        stem = place_of(reference.path).stem
        akin = [raw for shorter in without_suffixes(stem) for raw in by_stem.get(shorter, [])]
        if candidates := by_stem.get(stem) or fitting(reference, akin):
            matches.append(choose(reference, candidates))
        else:
            unsure[reference] = akin
    taken = {match.raw.path for match in matches if match.raw}
    return _one_reference_each([*matches, *_by_content(unsure, raws, taken, compare, min_match)])


def without_suffixes(stem: str) -> list[str]:
    """gopr01-edit-2 -> gopr01-edit, gopr01."""
    return [stem[: cut.start()] for cut in re.finditer(SEPARATORS, stem)][::-1]


def _closest_named(one: Picture, others: list[Picture]) -> list[Picture]:
    """Those in the same subfolder; of these, those with the longest stem, then the same name."""
    place = place_of(one.path)

    def closeness(other: Picture) -> tuple[bool, bool, bool, bool]:
        at = place_of(other.path)
        developed = not is_camera_raw(PurePosixPath(other.path))  # Of a RAW+JPEG shot, the JPEG.
        same_folder = at.folder == place.folder
        # Across folders a shared extension is no evidence: cameras restart their numbering.
        return same_folder, at.stem == place.stem, same_folder and at.name == place.name, developed

    best = max(map(closeness, others))
    return [other for other in others if closeness(other) == best]


def _by_content(
    unsure: dict[Picture, list[Picture]],
    raws: Sequence[Picture],
    taken: set[str],
    compare: Compare,
    min_match: float,
) -> Iterator[Match]:
    """`unsure` has each reference with the raw pictures whose name is the start of its own."""
    known = stack([raw.fingerprint for raw in raws])
    rows = similarities(stack([reference.fingerprint for reference in unsure]), known)
    for (reference, akin), row in zip(unsure.items(), rows, strict=True):
        nearest = [raws[i] for i in row.argsort()[::-1][:4] if row[i] > 0.5]
        found = {raw: compare(raw, reference) for raw in (*nearest, *akin)}
        ranked = sorted(found, key=lambda raw: -found[raw].match)
        best, second, *_ = [found[raw].match for raw in ranked] + [0, 0]
        if best < _SURE_MATCH:
            yield Match(reference, problem=_why_alone(found, akin, min_match))
        elif ranked[0].path in taken or best - second < _SURE_MARGIN:
            problem = f"it looks like {ranked[0].path}, but not uniquely; give it a raw's name"
            yield Match(reference, problem=problem)
        else:
            yield Match(reference, ranked[0])


def _why_alone(found: dict[Picture, Likeness], akin: list[Picture], min_match: float) -> str:
    likely = [raw for raw in found if raw in akin or found[raw].best_fit >= min_match]
    if not likely:
        return "no raw picture of this dive has its name or scene"
    raw = max(likely, key=lambda raw: found[raw].best_fit)
    framing = found[raw].framing(min_match)
    if framing == SAME_FRAMING:
        doubt = f"they match only at {found[raw].match:.2f}; if it is, give it that picture's name"
    else:
        doubt = f"the reference is {framing}; export the whole frame, as the raw picture lies"
    return f"it may be a grade of {raw.path}, but {doubt}"


def _one_reference_each(matches: list[Match]) -> list[Match]:
    rivals = defaultdict(list)
    for match in matches:
        rivals[match.raw].append(match.reference)
    settled = []
    for match in matches:
        if match.raw and len(rivals[match.raw]) > 1:
            best = _closest_named(match.raw, rivals[match.raw])
            if len({reference.sha256 for reference in best}) > 1 or match.reference != best[0]:
                other = next(r.path for r in rivals[match.raw] if r != match.reference)
                problem = f"{other} is also a grade of {match.raw.path}; keep one of them"
                match = Match(match.reference, problem=problem)
        settled.append(match)
    return settled
