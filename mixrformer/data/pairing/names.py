"""The suffixes that editors and other tools add to a file's name."""

import re

SEPARATORS = r"[-_ .(]+"


def without_suffixes(stem: str) -> list[str]:
    """gopr01-edit-2 -> gopr01-edit, gopr01."""
    return [stem[: cut.start()] for cut in re.finditer(SEPARATORS, stem)][::-1]
