"""What the user is told about a file that was enhanced."""

from dataclasses import dataclass, field

PREVIEWS = "previews of the old pixels"


@dataclass
class Findings:
    lost: list[str] = field(default_factory=list)
    """What the original holds and the result does not, each a phrase such as "its gain map"."""
    damage: str | None = None
    """What is wrong with the original, such as "3 of its 900 frames could not be decoded"."""
    cut_short: bool = False
    """The original's end is missing, so the result is only the part that could be read."""
