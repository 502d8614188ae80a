"""The Great Expectations suites that the manifests must meet, and running them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations import expectations as gxe
from great_expectations.data_context.types.base import ProgressBarsConfig

from mixrformer.data.manifests import SPLITS
from mixrformer.params import ValidateParams


@dataclass(frozen=True)
class Check:
    title: str
    expectation: Any
    reason: str
    """Said of a row that fails. Braces take the row's columns."""


@dataclass(frozen=True)
class Outcome:
    check: Check
    failed_rows: list[int]


def pair_checks(params: ValidateParams) -> list[Check]:
    """Of matched pairs, with the columns that `validate` derives. The first failure is told."""
    return [
        Check(
            "Each raw picture has a reference of its own",
            gxe.ExpectColumnValuesToBeNull(column="reference_owner"),
            "its reference is byte-identical to that of {reference_owner}, a different frame; "
            "export this frame's own grade",
        ),
        Check(
            "The reference shows the same scene in the same frame",
            gxe.ExpectColumnValuesToBeNull(column="problem"),
            "{problem}",
        ),
        Check(
            "The reference has the raw picture's shape",
            gxe.ExpectColumnValuesToBeBetween(column="aspect_error", max_value=0.02),
            "the reference is {reference_width}x{reference_height} and the raw picture "
            "{width}x{height}; export the whole frame",
        ),
        Check(
            "Both pictures are large enough",
            gxe.ExpectColumnValuesToBeBetween(column="shortest_side", min_value=params.min_side),
            f"a side of {{shortest_side}} pixels is under validate.min_side ({params.min_side})",
        ),
        Check(
            "The reference differs from the raw picture",
            gxe.ExpectColumnValuesToBeBetween(column="difference", min_value=1.0),
            "the reference equals its raw picture; grade it, or remove it",
        ),
        Check(
            "No dive has its raw and reference folders swapped",
            gxe.ExpectColumnValuesToBeInSet(column="dive_swapped", value_set=[False]),
            "most references of this dive are murkier than their raw pictures, so its folders "
            "look swapped; exchange them",
        ),
        Check(
            "No reference is much murkier than its raw picture",
            gxe.ExpectColumnValuesToBeInSet(column="swapped", value_set=[False]),
            "the reference has less contrast and more cast than its raw picture, so the two "
            "look swapped; exchange them",
        ),
        Check(
            "Each pair has a split",
            gxe.ExpectColumnValuesToBeInSet(column="split_name", value_set=list(SPLITS)),
            "it has no split",
        ),
    ]


def picture_checks() -> list[Check]:
    return [
        Check(
            "Each file can be read", gxe.ExpectColumnValuesToBeNull(column="problem"), "{problem}"
        )
    ]


def reference_checks() -> list[Check]:
    expectation = gxe.ExpectColumnValuesToNotBeNull(column="raw")
    return [Check("Each reference has a raw picture", expectation, "{problem}")]


def run_suite(name: str, checks: Sequence[Check], frame: pd.DataFrame) -> list[Outcome]:
    if frame.empty:
        return [Outcome(check, []) for check in checks]
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas(name).add_dataframe_asset(name)
    batch = asset.add_batch_definition_whole_dataframe(name).get_batch({"dataframe": frame})
    suite = gx.ExpectationSuite(name, expectations=[check.expectation for check in checks])
    results = batch.validate(suite, result_format="COMPLETE").results
    # Results come back in another order; each check has a column of its own.
    by_column = {r.expectation_config.kwargs["column"]: r.result for r in results}
    return [
        Outcome(check, by_column[check.expectation.column]["unexpected_index_list"])
        for check in checks
    ]
