"""Users' words in Markdown."""

import html
import re


def as_text(words: str) -> str:
    """Escaped, so that Markdown shows it as it is."""
    return re.sub(r"[\\`*_\[\]!|~]", r"\\\g<0>", html.escape(" ".join(words.split()), quote=False))
