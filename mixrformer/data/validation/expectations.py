"""Every rule for what is unfit, as Great Expectations suites, and running them.

The other modules measure, and act on the results.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations import expectations as gxe
from great_expectations.data_context.types.base import ProgressBarsConfig

from mixrformer.data.pairing.examining import MAX_OVERHANG, MIN_AGREEMENT
from mixrformer.data.splitting.folds import FEWEST_SCENES
from mixrformer.params import Params

_FEW = 10  # Fewer unusable references than this say little about the data as a whole.


@dataclass(frozen=True)
class Check:
    title: str
    expectation: Any
    reason: str = ""
    """Said of a row that fails, with the remedy. Braces take the row's columns."""


@dataclass(frozen=True)
class Outcome:
    check: Check
    reasons: dict[int, str]
    """The reason for each row that fails, by the row's index."""


def file_checks() -> list[Check]:
    """Checks on the rows of the `pictures` manifest."""
    expectation = gxe.ExpectColumnValuesToBeNull(column="problem")
    return [Check("Each file can be read", expectation, "{problem}")]


def matching_check() -> Check:
    """A check on each row of `pairs` that has a reference. No ruling helps one that fails."""
    expectation = gxe.ExpectColumnValuesToBeNull(column="problem")
    return Check("Each reference has a raw picture", expectation, "{problem}")


def pair_checks(params: Params) -> list[Check]:
    """Doubts about matched pairs, which a user can overrule. Some columns are `validate`'s.

    A pair is told the first that it fails, so those that explain a poor match come first.
    """
    min_match, min_side = params.pair.min_match, params.validate_.min_side
    another_shot = (
        "the reference overlaps its raw picture, but is another shot, such as a neighbour; "
        "check the names, and that its own raw picture is in this dive"
    )
    return [
        Check(
            "Each raw picture has a reference of its own",
            gxe.ExpectColumnValuesToBeBetween(column="match_behind_owner", max_value=0.02),
            "its reference is byte-identical to that of {owner}, a different frame; "
            "export this frame's own grade",
        ),
        Check(
            "No pair has its raw picture and reference swapped",
            gxe.ExpectColumnValuesToBeNull(column="raw_editor"),
            "the raw picture was saved by {raw_editor} and the reference by a camera, so the two "
            "look swapped; exchange them",
        ),
        Check(
            "The reference registers without parallax",
            gxe.ExpectColumnValuesToBeBetween(column="agreement", min_value=MIN_AGREEMENT),
            another_shot,
        ),
        Check(
            "The reference lies within its raw picture",
            gxe.ExpectColumnValuesToBeBetween(column="overhang", max_value=MAX_OVERHANG),
            another_shot,
        ),
        Check(
            "The reference shows the same scene",
            gxe.ExpectColumnValuesToBeBetween(column="match", min_value=min_match),
            f"the reference shows another scene (match {{match:.2f}}, under {min_match}); "
            "check the names",
        ),
        Check(
            "Both pictures are large enough",
            gxe.ExpectColumnValuesToBeBetween(column="shortest_side", min_value=min_side),
            f"a side of {{shortest_side}} pixels is under validate.min_side ({min_side})",
        ),
        Check(
            "The reference differs from the raw picture",
            gxe.ExpectColumnValuesToBeBetween(column="difference", min_value=1.0),
            "the reference equals its raw picture; grade it, or remove it",
        ),
    ]


def look_check() -> Check:
    """A check on a row for each dive. Failing only gives a note: a look is the user's to choose."""
    return Check(
        "Most references of a dive are clearer than their raw pictures",
        gxe.ExpectColumnValuesToBeBetween(column="murkier_ratio", max_value=2),
        "Most references of dive {dive} have less contrast and more cast than their raw pictures. "
        "They are used. If that is not the look you want, its folders are swapped; exchange them.",
    )


def split_check() -> Check:
    """A check on matched pairs. One that fails only this is no sign of unfit data."""
    expectation = gxe.ExpectColumnValuesToBeNull(column="conflict")
    return Check("No pair is on both sides of a split", expectation, "{conflict}")


def usable_check(references: int, params: Params) -> Check:
    """A check on one row of totals. Failing skips the training."""
    most = max(_FEW - 1, params.validate_.max_bad_fraction * references)
    return Check(
        "Most references can be used",
        gxe.ExpectColumnValuesToBeBetween(column="unusable", max_value=most),
        f"{{unusable}} of {references} references cannot be used",
    )


def scene_check() -> Check:
    """A check on that row. Failing skips the training too."""
    return Check(
        f"{FEWEST_SCENES} scenes each have a pair elsewhere to learn from",
        gxe.ExpectColumnValuesToBeBetween(column="scenes_apart", min_value=FEWEST_SCENES),
    )


def run_suite(name: str, checks: Sequence[Check], frame: pd.DataFrame) -> list[Outcome]:
    """An outcome for each check, in order."""
    if frame.empty:
        return [Outcome(check, {}) for check in checks]
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas(name).add_dataframe_asset(name)
    batch = asset.add_batch_definition_whole_dataframe(name).get_batch({"dataframe": frame})
    suite = gx.ExpectationSuite(name, expectations=[check.expectation for check in checks])
    results = batch.validate(suite, result_format="COMPLETE").results
    # Results come back in another order; each check has a column of its own.
    failing = {
        result.expectation_config.kwargs["column"]: result.result["unexpected_index_list"]
        for result in results
    }
    return [
        Outcome(
            check,
            {i: check.reason.format(**frame.loc[i]) for i in failing[check.expectation.column]},
        )
        for check in checks
    ]


def first_reasons(outcomes: Sequence[Outcome]) -> dict[int, str]:
    """For each row that fails a check, the reason of the first one."""
    return {i: reason for outcome in reversed(outcomes) for i, reason in outcome.reasons.items()}
