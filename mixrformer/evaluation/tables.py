"""Scores as tables for people and for spreadsheets."""

import math

import pandas as pd

from mixrformer.evaluation.scoring import METRICS
from mixrformer.evaluation.statistics import Estimate
from mixrformer.text import escape_markdown

_TWO_SIDED = 0.025
_COLUMNS = {  # With their decimals.
    "psnr": ("PSNR (dB)", 2),
    "ssim": ("SSIM", 3),
    "uiqm": ("UIQM", 2),
    "uciqe": ("UCIQE", 3),
    "psnr_gain": ("PSNR vs row 1", 2),
}


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """For each method: the mean over scenes, and half its 95% interval."""
    table = scores.set_index(["method", "scene", "picture"])[list(METRICS)]
    methods = scores.method.unique()
    rows = []
    for method in methods:
        own = table.loc[method]
        row = {"method": method, "pictures": len(own), "scenes": scores.scene.nunique()}
        for name, values in own.assign(psnr_gain=own.psnr - table.loc[methods[0]].psnr).items():
            estimate = Estimate.over_scenes(values)
            row |= {name: estimate.mean, f"{name}_ci95": estimate.margin(_TWO_SIDED)}
        rows.append(row)
    return pd.DataFrame(rows)


def cells(summary: pd.DataFrame) -> list[list[str]]:
    """The header, then a row for each method. A score that none has is left out."""
    columns = [["Method", *summary.method]]
    for name, (title, decimals) in _COLUMNS.items():
        if summary[name].notna().any():
            estimates = zip(summary[name], summary[f"{name}_ci95"], strict=True)
            columns.append([title, *(_shown(*estimate, decimals) for estimate in estimates)])
    return [list(row) for row in zip(*columns, strict=True)]


def _shown(mean: float, margin: float, decimals: int) -> str:
    """A single scene has no interval."""
    interval = f" ± {margin:.{decimals}f}" if math.isfinite(margin) else ""
    return f"{mean:.{decimals}f}{interval}"


def to_markdown(summary: pd.DataFrame, protocol: str) -> str:
    rows = [[escape_markdown(cell) for cell in row] for row in cells(summary)]
    rows.insert(1, ["---"] * len(rows[0]))
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{escape_markdown(protocol)}\n"
