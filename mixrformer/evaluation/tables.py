"""Scores as tables for people and for spreadsheets."""

import pandas as pd

from mixrformer.evaluation.scoring import METRICS
from mixrformer.evaluation.statistics import Estimate
from mixrformer.markdown import as_text

_TWO_SIDED = 0.025
_DECIMALS = {"psnr": 2, "ssim": 3, "uiqm": 2, "uciqe": 3, "psnr_gain": 2}
HEADER = ("Method", "PSNR (dB)", "SSIM", "UIQM", "UCIQE", "PSNR vs row 1")


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """For each method: the mean over pictures, and half its 95% interval over scenes."""
    table = scores.set_index(["method", "scene", "picture"])[list(METRICS)]
    methods = scores.method.unique()
    rows = []
    for method in methods:
        own = table.loc[method]
        row = {"method": method, "pictures": len(own)}
        for name, values in own.assign(psnr_gain=own.psnr - table.loc[methods[0]].psnr).items():
            margin = Estimate.over_scenes(values).margin(_TWO_SIDED)
            row |= {name: values.mean(), f"{name}_ci95": margin}
        rows.append(row)
    return pd.DataFrame(rows)


def cells(summary: pd.DataFrame) -> list[list[str]]:
    return [
        [
            row["method"],
            *(f"{row[n]:.{d}f} ± {row[f'{n}_ci95']:.{d}f}" for n, d in _DECIMALS.items()),
        ]
        for row in summary.to_dict("records")
    ]


def to_markdown(summary: pd.DataFrame, protocol: str) -> str:
    rows = [HEADER, ["---"] * len(HEADER), *([as_text(c) for c in r] for r in cells(summary))]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{as_text(protocol)}\n"


def to_csv(table: pd.DataFrame) -> str:
    """An apostrophe goes before any text that a spreadsheet would run as a formula."""
    safe = table.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    return safe.to_csv(index=False, float_format="%.4f", lineterminator="\n")
