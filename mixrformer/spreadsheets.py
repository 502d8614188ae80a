"""Tables that hold users' own text, and are safe to open in a spreadsheet."""

import pandas as pd


def to_csv(table: pd.DataFrame) -> str:
    """An apostrophe goes before any text that a spreadsheet would run as a formula."""
    safe = table.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    return safe.to_csv(index=False, float_format="%.4f", lineterminator="\n")
