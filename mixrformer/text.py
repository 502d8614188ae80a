"""Putting numbers and users' own words into messages."""

import html
import re
import unicodedata

_CONTROLS = dict.fromkeys([*range(10), *range(11, 32), *range(127, 160)], "?")


def counted(number: int, noun: str) -> str:
    """Such as "1 dive" or "2 dives"."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """With "?" for control characters, and for a file name's bytes that are not UTF-8."""
    return text.encode(errors="replace").decode().translate(_CONTROLS)


def escape_markdown(words: str) -> str:
    """Escaped, so that Markdown shows it as it is."""
    return re.sub(r"[\\`*_\[\]!|~]", r"\\\g<0>", html.escape(" ".join(words.split()), quote=False))


def folded(text: str) -> str:
    """Names compare equal whatever their case, and however their accents are composed."""
    return unicodedata.normalize("NFC", text).casefold()
