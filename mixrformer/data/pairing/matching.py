"""Which raw picture each reference of a dive was graded from.

Names, capture times and features only propose raw pictures. The pixels decide.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from mixrformer.data.fingerprints import similarities, stack
from mixrformer.data.layout import place_of
from mixrformer.data.manifests import USE, Picture
from mixrformer.data.pairing.examining import CLOSE_MATCH, Examiner
from mixrformer.data.pairing.names import without_suffixes
from mixrformer.data.pairing.searching import search
from mixrformer.pictures.kinds import is_frame

_SURE_MARGIN = 0.05  # Without a name to go by, a raw picture must match this much the best.
_MOST_AT_ONE_TIME = 8  # More shots with one capture time mean that the clock was not running.


class Claim(IntEnum):
    """Why a reference belongs to a raw picture. Of several, the first in this order keeps it."""

    USER = 0
    NAME = 1
    CONTENT = 2
    CORRECTION = 3
    NAME_ALONE = 4


@dataclass(frozen=True)
class Match:
    reference: Picture
    raw: Picture | None = None
    claim: Claim = Claim.NAME
    problem: str | None = None
    suspect: Picture | None = None
    """Where there is no `raw`: the one that it most likely is."""


def match_dive(
    raws: Sequence[Picture], references: Sequence[Picture], examiner: Examiner, min_match: float
) -> list[Match]:
    """Frames come matched already, as do the photos that a user has paired."""
    by_path = {raw.path: raw for raw in raws}
    given = [
        Match(r, by_path[r.graded_from], _given_claim(r))
        for r in references
        if r.graded_from in by_path
    ]
    photos = [r for r in references if r.graded_from not in by_path]
    dive = _Dive([raw for raw in raws if not is_frame(raw.path)], examiner, min_match)

    found = dict(zip(photos, examiner.each(dive.by_label, photos, "Checking pairs"), strict=True))
    for propose in (dive.look_alikes, dive.sharing_features):
        left = [reference for reference in photos if not found[reference]]
        proposals = list(zip(left, propose(left), strict=True)) if left else []
        matches = examiner.each(lambda p: dive.by_content(*p), proposals, "Registering exports")
        found |= zip(left, matches, strict=True)
    settled = _one_reference_each([*given, *(match for match in found.values() if match)])
    # A copy of another frame's grade is better told as that, beside the frame whose name it has.
    by_reference = {match.reference: match for match in settled}
    for reference, match in found.items():
        lost = match and match.claim == Claim.CONTENT and not by_reference[reference].raw
        if not match or (lost and dive.namesakes(reference)):
            by_reference[reference] = dive.doubtful(reference)
    return _one_reference_each([by_reference[reference] for reference in references])


def _given_claim(reference: Picture) -> Claim:
    if reference.ruling == USE:
        return Claim.USER
    return Claim.CORRECTION if reference.correction else Claim.NAME


class _Dive:
    """The raw photos of one dive, and the ways to find one of them."""

    def __init__(self, raws: Sequence[Picture], examiner: Examiner, min_match: float) -> None:
        self.examiner, self.min_match = examiner, min_match
        self.by_stem: dict[str, list[Picture]] = defaultdict(list)
        self.by_time: dict[float | None, list[Picture]] = defaultdict(list)
        self.proposed: dict[Picture, list[Picture]] = {}
        for raw in raws:
            self.by_stem[place_of(raw.path).stem].append(raw)
        self.shots = sorted(raws, key=lambda r: str(r.sha256))
        for raw in self.shots:
            self.by_time[raw.captured_at].append(raw)

    def namesakes(self, reference: Picture) -> list[Picture]:
        return self.by_stem.get(place_of(reference.path).stem, [])

    def by_label(self, reference: Picture) -> Match | None:
        """By its name, that name less an export's suffix, or its capture time."""
        timed = self._taken_with(reference)
        for named in (self.namesakes(reference), self._akin(reference)):
            # A renamed export may have another shot's name by chance, and still its own time.
            by_chance = named and all(raw.captured_at != reference.captured_at for raw in named)
            if by_chance and (match := self.by_content(reference, timed)):
                return match
            closest = _closest_named(reference, named)
            if fitting := self._fitting(reference, closest) or self._fitting(reference, named):
                return _unless_tied(reference, _closest_named(reference, fitting), Claim.NAME)
        return self.by_content(reference, timed)

    def look_alikes(self, references: Sequence[Picture]) -> Iterator[list[Picture]]:
        """For each, the raw pictures that look like it as a whole."""
        known = stack([raw.fingerprint for raw in self.shots])
        for row in similarities(stack([r.fingerprint for r in references]), known):
            yield [self.shots[i] for i in row.argsort()[::-1][:4] if row[i] > 0.7]

    def sharing_features(self, references: Sequence[Picture]) -> list[list[Picture]]:
        return search(references, self.shots, self.examiner)

    def by_content(self, reference: Picture, candidates: list[Picture]) -> Match | None:
        self.proposed.setdefault(reference, []).extend(candidates)
        fits = {
            raw: self.examiner.fit(raw, reference) for raw in self._fitting(reference, candidates)
        }
        scores = {
            raw: fit.likeness.match - (fit.overhang or 0)
            for raw, fit in fits.items()
            if fit.agreement or fit.likeness.match >= CLOSE_MATCH
        }
        best = [raw for raw in scores if scores[raw] > max(scores.values()) - _SURE_MARGIN]
        return _unless_tied(reference, best, Claim.CONTENT) if best else None

    def doubtful(self, reference: Picture) -> Match:
        """For one that fits no raw picture. With a namesake, `validate` says what is wrong."""
        if namesakes := _closest_named(reference, self.namesakes(reference)):
            return _unless_tied(reference, namesakes, Claim.NAME_ALONE)
        labelled = [*self._akin(reference), *self._taken_with(reference)]
        fits = {r: self.examiner.fit(r, reference) for r in (*labelled, *self.proposed[reference])}
        likely = [raw for raw, fit in fits.items() if raw in labelled or fit.agreement is not None]
        if not likely:
            problem = "no raw picture of this dive has its name or scene; add its raw picture"
            return Match(reference, problem=problem)
        raw = max(likely, key=lambda raw: fits[raw].likeness.match)
        if reference.ruling == USE:
            return Match(reference, raw, Claim.USER)
        if fits[raw].agreement is None:
            match = fits[raw].likeness.match
            problem = (
                f"it may be a grade of {raw.path}, but they match only at {match:.2f}; check it"
            )
        else:
            problem = f"it overlaps {raw.path}, but is another shot; add its own raw picture"
        return Match(reference, problem=problem, suspect=raw)

    def _akin(self, reference: Picture) -> list[Picture]:
        stems = without_suffixes(place_of(reference.path).stem)
        return [raw for stem in stems for raw in self.by_stem.get(stem, [])]

    def _taken_with(self, reference: Picture) -> list[Picture]:
        raws = [] if reference.captured_at is None else self.by_time.get(reference.captured_at, [])
        return raws if len(raws) <= _MOST_AT_ONE_TIME else []

    def _fitting(self, reference: Picture, raws: list[Picture]) -> list[Picture]:
        return [raw for raw in raws if self.examiner.fit(raw, reference).holds(self.min_match)]


def _unless_tied(reference: Picture, raws: list[Picture], claim: Claim) -> Match:
    """Ties are never guessed."""
    raws = sorted(raws, key=lambda raw: raw.path)
    if len({raw.sha256 for raw in raws}) == 1:
        return Match(reference, raws[0], Claim.USER if reference.ruling == USE else claim)
    names = " and ".join(raw.path for raw in raws[:3])
    return Match(reference, problem=f"it could belong to {names}; say which", suspect=raws[0])


def _closest_named(one: Picture, others: list[Picture]) -> list[Picture]:
    """Those in the same subfolder; of these, those with the longest stem, then the same name."""
    if len(others) < 2:
        return others
    place = place_of(one.path)

    def closeness(other: Picture) -> tuple[bool, bool, bool]:
        at = place_of(other.path)
        same_folder = at.folder == place.folder
        # Across folders a shared extension is no evidence: cameras restart their numbering.
        return same_folder, at.stem == place.stem, same_folder and at.name == place.name

    best = max(map(closeness, others))
    return [other for other in others if closeness(other) == best]


def _one_reference_each(matches: list[Match]) -> list[Match]:
    rivals = defaultdict(list)
    for match in matches:
        rivals[match.raw].append(match)
    settled = []
    for match in matches:
        if match.raw and len(claims := rivals[match.raw]) > 1:
            strongest = min(rival.claim for rival in claims)
            best = _closest_named(match.raw, [m.reference for m in claims if m.claim == strongest])
            if len({reference.sha256 for reference in best}) > 1 or match.reference != best[0]:
                other = next(r.path for r in best if r != match.reference)
                problem = f"{other} is also a grade of {match.raw.path}; keep one of them"
                if match.claim == Claim.CORRECTION:
                    problem = f"{other} takes the place of this correction, which may be removed"
                if match.claim == Claim.NAME_ALONE:
                    problem = (
                        f"it shows no raw picture of this dive; {other} is its namesake's grade"
                    )
                match = Match(match.reference, problem=problem, suspect=match.raw)
        settled.append(match)
    return settled
