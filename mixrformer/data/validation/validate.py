"""The `validate` stage: put the pairs to the expectations, and split those that pass."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from mixrformer.data.ingest.rulings import file_for
from mixrformer.data.manifests import (
    GAP,
    SKIP,
    TEST,
    TRAIN,
    USE,
    Pair,
    Picture,
    Placement,
    as_table,
)
from mixrformer.data.splitting.folds import FEWEST_SCENES, folds, scenes_to_hold_out
from mixrformer.data.splitting.splits import split_pairs
from mixrformer.data.validation import expectations
from mixrformer.data.validation.expectations import Outcome, first_reasons, run_suite
from mixrformer.params import Params
from mixrformer.text import counted


@dataclass(frozen=True)
class Validation:
    rows: list[Pair]
    """All of `pairs`. Usable ones have a scene and a split, and other references a problem."""
    placements: list[Placement]
    """The ledger, with the new pictures."""
    valid: list[Pair]
    set_aside: list[Pair]
    """Each with its `problem`."""
    gaps: list[Pair]
    """Sound pairs that neither test nor teach, as they share seabed with a test scene."""
    skipped: list[Pair]
    """Those that a pairs.txt or params.yaml leaves out."""
    unreadable: list[Picture]
    outcomes: list[Outcome]
    notes: list[str]
    """What may be wrong, though nothing is set aside for it."""
    unfit: bool
    """Whether too many references are unusable. `shortfall` then says so."""
    shortfall: str | None
    """The cause and the remedy, if training cannot start."""


def validate(
    pictures: Sequence[Picture],
    rows: Sequence[Pair],
    ledger: Sequence[Placement],
    params: Params,
    left_out: Container[str] = (),
) -> Validation:
    """The grades of the dives that are `left_out` neither teach nor test."""
    rows = [replace(r, ruling=SKIP) if r.reference and r.dive in left_out else r for r in rows]
    (readable,) = run_suite("files", expectations.file_checks(), _frame(Picture, pictures))
    references = _frame(Pair, rows).dropna(subset="reference")
    references = references[references.ruling != SKIP]
    (matching,) = run_suite("matching", [expectations.matching_check()], references)
    matched = _with_measures(references[references.problem.isna()])
    doubted = matched[matched.ruling != USE]
    doubts = run_suite("pairs", expectations.pair_checks(params), doubted)
    unusable = first_reasons([matching, *doubts])
    usable = [i for i in matched.index if i not in unusable]

    rows = [replace(row, problem=unusable.get(i)) for i, row in enumerate(rows)]
    rows, placements = split_pairs(rows, set(usable), pictures, ledger, params)
    (conflicts,) = run_suite("splits", [expectations.split_check()], _frame(Pair, rows).loc[usable])
    sound = [rows[i] for i in usable if i not in conflicts.reasons]
    valid = [pair for pair in sound if pair.split != GAP]

    looks = _looks(doubted[~doubted.index.isin(unusable)])
    (murky,) = run_suite("dives", [expectations.look_check()], looks)
    evidence = [pair for pair in valid if not pair.only_approved]
    totals = {"unusable": len(unusable), "scenes_apart": _scenes_apart(evidence, params)}
    checks = [expectations.usable_check(len(references), params), expectations.scene_check()]
    fit, enough = run_suite("totals", checks, pd.DataFrame([totals]))
    shortfall = None
    if fit.reasons:
        shortfall = _explain_unfit(fit.reasons[0], [rows[i] for i in sorted(unusable)])
    elif enough.reasons:
        shortfall = _explain_shortfall(valid, len(unusable))
    reasons = conflicts.reasons | unusable
    return Validation(
        rows=rows,
        placements=placements,
        valid=valid,
        set_aside=[replace(rows[i], problem=reason) for i, reason in sorted(reasons.items())],
        gaps=[pair for pair in sound if pair.split == GAP],
        skipped=[row for row in rows if row.ruling == SKIP],
        unreadable=[pictures[i] for i in readable.reasons],
        outcomes=[readable, matching, *doubts, conflicts, murky, fit, enough],
        notes=list(murky.reasons.values()),
        unfit=bool(fit.reasons),
        shortfall=shortfall,
    )


def _frame[Row: (Picture, Pair, Placement)](kind: type[Row], rows: Sequence[Row]) -> pd.DataFrame:
    return as_table(kind, rows).to_pandas()


def _with_measures(pairs: pd.DataFrame) -> pd.DataFrame:
    """Add the columns that the checks of pairs read."""
    sides = pairs[["height", "width", "reference_height", "reference_width"]]

    # Of the frames that share a reference, it belongs to the one that matches it best.
    # A resized copy of that frame matches about as well, and may share it.
    best = pairs.sort_values("match").groupby("reference_sha256")[["raw", "match"]].last()
    owner = best.loc[pairs.reference_sha256].set_index(pairs.index)
    return pairs.assign(
        owner=owner.raw,
        match_behind_owner=owner.match - pairs.match,
        shortest_side=sides.min(axis=1).astype(int),
    )


def _looks(pairs: pd.DataFrame) -> pd.DataFrame:
    """For each dive: its grades with less contrast and more cast, over those with the reverse."""
    gains = pairs[["contrast_gain", "cast_removed"]]
    votes = {"murkier": (gains < 0).all(axis=1), "clearer": (gains > 0).all(axis=1)}
    dives = pd.DataFrame(votes).groupby(pairs.dive).sum()
    return dives.assign(murkier_ratio=dives.murkier / dives.clearer.clip(lower=1)).reset_index()


def _scenes_apart(valid: Sequence[Pair], params: Params) -> int:
    """The scenes that can test a model: the test split's if it is full, or else those held out."""
    tests = {pair.scene for pair in valid if pair.split == TEST}
    if len(tests) >= params.gate.min_test_scenes and any(pair.split == TRAIN for pair in valid):
        return len(tests)
    return max(len(scenes_to_hold_out(valid)), len(folds(valid)))


def _explain_unfit(finding: str, bad: Sequence[Pair]) -> str:
    ((dive, count),) = Counter(pair.dive for pair in bad).most_common(1)
    in_dive = [pair for pair in bad if pair.dive == dive]
    ((opening, _),) = Counter(str(pair.problem)[:24] for pair in in_dive).most_common(1)
    example = next(pair for pair in in_dive if str(pair.problem).startswith(opening))
    return (
        f"{finding}, {count} of them in dive {dive}. For example {example.reference}: "
        f"{example.problem}. Mend them, or overrule or skip them in {file_for(dive)}, as "
        "reports/data.html shows."
    )


def _explain_shortfall(valid: Sequence[Pair], unusable: int) -> str:
    scenes = len({pair.scene for pair in valid if pair.split != TEST and not pair.only_approved})
    # One frame from elsewhere can test all the others' model, and teach for each of them.
    more = counted(max(1, FEWEST_SCENES - scenes), "more picture")
    advice = (
        f"Grade {more}, of seabed that no other grade shows, and export to data/<dive>/reference/. "
        f"A model is tested only on seabed that did not teach it, which takes {FEWEST_SCENES} "
        "scenes that lie apart."
    )
    if len(valid) > 1 and any(pair.overlaps for pair in valid):
        advice += " Your grades overlap: choose frames further apart, such as half a minute."
    if any(pair.split == TEST for pair in valid):
        advice += " Test pictures, such as those that a test.txt lists, do not count."
    if len(corrections := [p.correction for p in valid if p.correction]) > len(set(corrections)):
        advice += " One correction and its copies count as one scene."
    if any(pair.only_approved for pair in valid):
        advice += " A model's unchanged results do not count."
    if unusable:
        advice += f" reports/data.html says why {counted(unusable, 'reference')} cannot be used."
    return advice
