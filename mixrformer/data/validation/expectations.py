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

from mixrformer.data.pairing.likeness import SAME_FRAMING
from mixrformer.data.splitting.splits import minimum_scenes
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


def framing_checks(params: Params) -> list[Check]:
    """Checks on each row of `pairs` that has a reference. Those that pass get a split."""
    min_match = params.pair.min_match
    return [
        Check(
            "Each reference has a raw picture",
            gxe.ExpectColumnValuesToNotBeNull(column="raw"),
            "{problem}",
        ),
        Check(
            "The reference is framed as its raw picture",
            gxe.ExpectColumnValuesToBeInSet(column="framing", value_set=[SAME_FRAMING]),
            "the reference is {framing}; export the whole frame, as the raw picture lies",
        ),
        Check(
            "The reference shows the same scene",
            gxe.ExpectColumnValuesToBeBetween(column="match", min_value=min_match),
            f"the reference shows another scene or framing (match {{match:.2f}}, under "
            f"{min_match}); check the names, and export the whole frame",
        ),
    ]


def ownership_check() -> Check:
    """A check on matched pairs. Its reason explains a poor match, so it is told first."""
    return Check(
        "Each raw picture has a reference of its own",
        gxe.ExpectColumnValuesToBeBetween(column="match_behind_owner", max_value=0.02),
        "its reference is byte-identical to that of {owner}, a different frame; "
        "export this frame's own grade",
    )


def pair_checks(params: Params) -> list[Check]:
    """Checks on matched pairs, with the columns that `validate` derives."""
    min_side = params.validate_.min_side
    return [
        Check(
            "The reference has the raw picture's shape",
            gxe.ExpectColumnValuesToBeBetween(column="aspect_error", max_value=0.02),
            "the reference is {reference_width}x{reference_height} and the raw picture "
            "{width}x{height}; export the whole frame",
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
        Check(
            "No dive has its raw and reference folders swapped",
            gxe.ExpectColumnValuesToBeBetween(column="dive_murkier_ratio", max_value=2),
            "most references of this dive are murkier than their raw pictures, so its folders "
            "look swapped; exchange them",
        ),
        Check(
            "No reference is much murkier than its raw picture",
            gxe.ExpectColumnValuesToBeBetween(column="clarity_lost", max_value=0.25),
            "the reference has less contrast and more cast than its raw picture, so the two "
            "look swapped; exchange them",
        ),
    ]


def split_check() -> Check:
    """A check on matched pairs. One that fails only this is no sign of unfit data."""
    expectation = gxe.ExpectColumnValuesToBeNull(column="conflict")
    return Check("No pair is on both sides of a split", expectation, "{conflict}")


def usable_check(references: int, params: Params) -> Check:
    """A check on one row of totals. Failing stops the pipeline."""
    most = max(_FEW - 1, params.validate_.max_bad_fraction * references)
    return Check(
        "Most references can be used",
        gxe.ExpectColumnValuesToBeBetween(column="unusable", max_value=most),
        f"{{unusable}} of {references} references cannot be used",
    )


def scene_checks(params: Params) -> list[Check]:
    """Checks on that row's count of scenes in each split. Failing skips the training."""
    return [
        Check(
            f"The {split} split has {fewest} scenes",
            gxe.ExpectColumnValuesToBeBetween(column=split, min_value=fewest),
        )
        for split, fewest in minimum_scenes(params.gate.min_test_scenes).items()
    ]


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
