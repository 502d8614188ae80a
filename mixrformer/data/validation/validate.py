"""The `validate` stage: put the pairs to the expectations, and split those that are aligned."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mixrformer.data.manifests import SPLITS, TEST, Pair, Picture, Placement, Row, as_table
from mixrformer.data.splitting.splits import split_pairs
from mixrformer.data.validation import expectations
from mixrformer.data.validation.expectations import Outcome, first_reasons, run_suite
from mixrformer.params import Params
from mixrformer.text import counted


@dataclass(frozen=True)
class Validation:
    rows: list[Pair]
    """All of `pairs`. Aligned ones have a scene and a split, and other references a problem."""
    placements: list[Placement]
    """The ledger, with the new pictures."""
    valid: list[Pair]
    set_aside: list[Pair]
    """Each with its `problem`."""
    unreadable: list[Picture]
    outcomes: list[Outcome]
    unfit: str | None
    """The cause and the remedy, if the data is unfit as a whole."""
    shortfall: str | None
    """What to grade before training can start, if it cannot yet."""


def validate(
    pictures: Sequence[Picture], rows: Sequence[Pair], ledger: Sequence[Placement], params: Params
) -> Validation:
    (readable,) = run_suite("files", expectations.file_checks(), _frame(Picture, pictures))
    references = _frame(Pair, rows).dropna(subset="reference")
    framing = run_suite("framing", expectations.framing_checks(params), references)
    misfits = first_reasons(framing)
    rows = [replace(row, problem=misfits.get(i)) for i, row in enumerate(rows)]
    rows, placements = split_pairs(rows, pictures, ledger, params)

    matched = [i for i, row in enumerate(rows) if row.raw and row.reference]
    frame = _with_measures(_frame(Pair, [rows[i] for i in matched]).set_axis(matched))
    checks = expectations.pair_checks(params)
    ownership, conflicts, *others = run_suite(
        "pairs", [expectations.ownership_check(), expectations.split_check(), *checks], frame
    )
    unusable = first_reasons([ownership, *framing, *others])
    reasons = conflicts.reasons | unusable
    valid = [rows[i] for i in matched if i not in reasons]

    scenes = {name: len({pair.scene for pair in valid if pair.split == name}) for name in SPLITS}
    checks = [
        expectations.usable_check(len(references), params),
        *expectations.scene_checks(params),
    ]
    usable, *enough = run_suite(
        "totals", checks, pd.DataFrame([{"unusable": len(unusable), **scenes}])
    )
    bad = [replace(rows[i], problem=reason) for i, reason in sorted(unusable.items())]
    return Validation(
        rows=rows,
        placements=placements,
        valid=valid,
        set_aside=[replace(rows[i], problem=reason) for i, reason in sorted(reasons.items())],
        unreadable=[pictures[i] for i in readable.reasons],
        outcomes=[readable, *framing, ownership, *others, conflicts, usable, *enough],
        unfit=_explain_unfit(usable.reasons[0], bad) if usable.reasons else None,
        shortfall=_explain_shortfall(enough, scenes) if first_reasons(enough) else None,
    )


def _frame(kind: type[Row], rows: Sequence[Row]) -> pd.DataFrame:
    return as_table(kind, rows).to_pandas()


def _with_measures(pairs: pd.DataFrame) -> pd.DataFrame:
    """Add the columns that the checks of pairs read."""
    sides = pairs[["height", "width", "reference_height", "reference_width"]]
    aspect = sides.width * sides.reference_height / (sides.height * sides.reference_width)
    gains, aligned = pairs[["contrast_gain", "cast_removed"]], pairs.problem.isna()
    votes = {"murkier": (gains < 0).all(axis=1), "clearer": (gains > 0).all(axis=1)}
    dive = pd.DataFrame(votes).mul(aligned, axis=0).groupby(pairs.dive).transform("sum")

    # Of the frames that share a reference, it belongs to the one that matches it best.
    # A resized copy of that frame matches about as well, and may share it.
    best = pairs.sort_values("match").groupby("reference_sha256")[["raw", "match"]].last()
    owner = best.loc[pairs.reference_sha256].set_index(pairs.index)
    return pairs.assign(
        owner=owner.raw,
        match_behind_owner=owner.match - pairs.match,
        aspect_error=np.abs(np.log(aspect)),
        shortest_side=sides.min(axis=1),
        dive_murkier_ratio=dive.murkier / dive.clearer.clip(lower=1),
        # Counted only where both the contrast and the cast got clearly worse.
        clarity_lost=(-gains.sum(axis=1)).where(gains.max(axis=1) < -0.06, 0),
    )


def _explain_unfit(finding: str, bad: Sequence[Pair]) -> str:
    ((dive, count),) = Counter(pair.dive for pair in bad).most_common(1)
    in_dive = [pair for pair in bad if pair.dive == dive]
    ((opening, _),) = Counter(str(pair.problem)[:24] for pair in in_dive).most_common(1)
    example = next(pair for pair in in_dive if str(pair.problem).startswith(opening))
    return (
        f"{finding}, {count} of them in dive {dive}. For example {example.reference}: "
        f"{example.problem}. Mend them or move them out of data/, and run again."
    )


def _explain_shortfall(outcomes: Sequence[Outcome], have: dict[str, int]) -> str:
    need = {o.check.expectation.column: int(o.check.expectation.min_value) for o in outcomes}
    short = [outcome.check.expectation.column for outcome in outcomes if outcome.reasons]
    missing = sum(need[name] - have[name] for name in short)
    status = ", ".join(f"{have[name]} of {need[name]} {name}" for name in SPLITS)
    advice = (
        f"Grade {counted(missing, 'more picture')}, each of a different scene, and put the "
        f"grades in data/<dive>/reference/ (scenes so far: {status})."
    )
    if short == [TEST]:
        advice += (
            " If a test.txt lists pictures that were already used for training, "
            "`mixrformer new-lineage` splits afresh and trains from scratch."
        )
    return advice
