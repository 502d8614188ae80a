"""The `validate` stage: set bad pairs aside, and stop on data that is unfit as a whole."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mixrformer.data.manifests import Pair, Picture, as_table
from mixrformer.data.validation.expectations import (
    Outcome,
    pair_checks,
    picture_checks,
    reference_checks,
    run_suite,
)
from mixrformer.params import ValidateParams

_FEW = 10  # Fewer bad pairs than this say little about the data as a whole.


@dataclass(frozen=True)
class Validation:
    valid: list[Pair]
    set_aside: list[Pair]
    """Each with its `problem`."""
    unreadable: list[Picture]
    outcomes: list[Outcome]
    unfit: str | None
    """The cause and the remedy, if the data is unfit as a whole."""


def validate(
    pictures: Sequence[Picture], rows: Sequence[Pair], params: ValidateParams
) -> Validation:
    (readable,) = run_suite("pictures", picture_checks(), as_table(Picture, pictures).to_pandas())
    (matched,) = run_suite("references", reference_checks(), as_table(Pair, rows).to_pandas())
    pairs = [row for row in rows if row.raw and row.reference]
    frame = _with_evidence(as_table(Pair, pairs).to_pandas())
    outcomes = run_suite("pairs", pair_checks(params), frame)
    reasons: dict[int, str] = {}
    for outcome in outcomes:
        for i in outcome.failed_rows:
            reasons.setdefault(i, outcome.check.reason.format(**frame.loc[i]))

    bad = [replace(pairs[i], problem=reason) for i, reason in sorted(reasons.items())]
    bad += [rows[i] for i in matched.failed_rows]
    good = [pair for i, pair in enumerate(pairs) if i not in reasons]
    held = [replace(pair, problem=pair.conflict) for pair in good if pair.conflict]
    return Validation(
        valid=[pair for pair in good if not pair.conflict],
        set_aside=bad + held,
        unreadable=[pictures[i] for i in readable.failed_rows],
        outcomes=[readable, matched, *outcomes],
        unfit=_unfit(bad, len(good), params),
    )


def _with_evidence(pairs: pd.DataFrame) -> pd.DataFrame:
    sides = pairs[["height", "width", "reference_height", "reference_width"]]
    aspect = sides.width * sides.reference_height / (sides.height * sides.reference_width)
    aligned = pairs.problem.isna()
    murkier = (pairs.contrast_gain < 0) & (pairs.cast_removed < 0)
    clearer = (pairs.contrast_gain > 0) & (pairs.cast_removed > 0)
    votes = pd.DataFrame({"murkier": murkier & aligned, "clearer": clearer & aligned})
    votes = votes.groupby(pairs.dive).transform("sum")

    # Of the frames that share a reference, it belongs to the one that matches it best.
    # A resized copy of that frame matches about as well, and may share it.
    best = pairs.sort_values("match").groupby("reference_sha256")[["raw", "match"]].last()
    owner = best.loc[pairs.reference_sha256].set_index(pairs.index)
    return pairs.assign(
        reference_owner=owner.raw.where(pairs.match < owner.match - 0.02),
        aspect_error=np.abs(np.log(aspect)),
        shortest_side=sides.min(axis=1),
        dive_swapped=(votes.murkier >= 3) & (votes.murkier > 2 * votes.clearer),
        swapped=(np.maximum(pairs.contrast_gain, pairs.cast_removed) < -0.06)
        & (pairs.contrast_gain + pairs.cast_removed < -0.25),
        split_name=pairs.split.fillna("none").where(aligned),
    )


def _unfit(bad: Sequence[Pair], good: int, params: ValidateParams) -> str | None:
    if len(bad) < _FEW or len(bad) <= params.max_bad_fraction * (len(bad) + good):
        return None
    ((dive, count),) = Counter(pair.dive for pair in bad).most_common(1)
    in_dive = [pair for pair in bad if pair.dive == dive]
    ((opening, _),) = Counter(str(pair.problem)[:24] for pair in in_dive).most_common(1)
    example = next(pair for pair in in_dive if str(pair.problem).startswith(opening))
    return (
        f"{len(bad)} of {len(bad) + good} references cannot be used, {count} of them in dive "
        f"{dive}. For example {example.reference}: {example.problem}. Mend them or move them out "
        "of data/, and run again."
    )
