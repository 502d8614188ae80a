"""Tables that hold users' own text, and are safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd


def to_csv(table: pd.DataFrame) -> str:
    """An apostrophe goes before any text that a spreadsheet would run as a formula."""
    safe = table.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    return safe.to_csv(index=False, float_format="%.4f", lineterminator="\n")


def from_csv(file: Path) -> pd.DataFrame:
    """Undoes `to_csv`. Every cell is text, as a dive may be called 007 or NA."""
    table = pd.read_csv(file, dtype=str, keep_default_na=False, na_values=[""])
    return table.replace(r"^'([=+\-@\t\r])", r"\1", regex=True)
