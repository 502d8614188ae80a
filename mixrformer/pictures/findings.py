"""What the user is told about a file that was enhanced."""

from dataclasses import dataclass, field

PREVIEWS = "previews of the old pixels"
SENSOR_DATA = "its sensor's data, with the tags for developing it"
PART_OF_NOTES = "part of its maker notes"
TRAILER = "the data after its picture"
GAIN_MAP = "its gain map"
MOTION_CLIP = "its motion clip"
CREDENTIALS = "its content credentials"
LAYERS = "its layers"
ALPHA = "its alpha channel"
INKS = "its CMYK inks, which became RGB"
COMMENT = "its comment"


@dataclass
class Findings:
    lost: list[str] = field(default_factory=list)
    """What the original holds and the result does not, each a phrase such as "its gain map"."""
    damage: str | None = None
    """What is wrong with the original, such as "3 of its 900 frames could not be decoded"."""
    cut_short: bool = False
    """The original's end is missing, so the result is only the part that could be read."""


def depth_contents(bits: int) -> set[str]:
    """So that a result of fewer bits than its original lacks one of these."""
    return {f"its depth of over {least} bits" for least in (8, 10, 16) if bits > least}


def lost_contents(original: set[str], result: set[str]) -> list[str]:
    """Less each phrase that another implies."""
    lost = original - result
    if "its maker notes" in lost:
        lost.discard(PART_OF_NOTES)
    depths = sorted(lost & depth_contents(32), key=lambda phrase: (len(phrase), phrase))
    return sorted(lost.difference(depths[1:]))
