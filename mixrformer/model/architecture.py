"""The sizes and parts of a network: everything needed to rebuild it from its weights."""

from dataclasses import dataclass, replace
from typing import Any

SAMPLES = 8
"""A pixel of the working copy is the mean of SAMPLES x SAMPLES pixels of the picture."""

# The sizes of the look and of the detail stage.
LOOK_GRID = 32
KNOTS = tuple(1.25 * (i / 12) ** 1.3 for i in range(12))
"""The levels at which the tone curve may bend: closer in the shadows, and on past white."""
TOE = 0.045
"""Below this level, light is about proportional to the level, and above it to its square."""
BASE_LIFT = 18
"""Among the channels of the field of a look on a base."""
BANDS = 4
DETAIL_REACH = 2**BANDS - 1
"""A pixel's detail depends on the pixels this near to it."""
FAINT = (2 / 255, 8 / 255)
"""A band's parts under each of these levels have gains of their own."""
TEXTURED = (1 / 255, 3 / 255)
"""So have the places where the finest detail is stronger than each of these."""
OPPONENTS = ((0.25, 0.5, 0.25), (1.0, -1.0, 0.0), (0.0, -1.0, 1.0))
"""From RGB to luma and two colour differences."""


@dataclass(frozen=True)
class Architecture:
    width: int = 16
    """Channels at the top level; each level down doubles them."""
    levels: int = 2
    """Encoder levels above the bottleneck."""
    window: tuple[int, int] = (4, 16)
    """The short and the long side of an attention window."""
    head_dim: int = 16
    expansion: float = 2.0
    """Width of the feed-forward layer, relative to its block."""

    # The paper's parts, switched off only to measure what they are worth.
    wavelets: bool = True
    conv_branch: bool = True
    attention_branch: bool = True
    shift: bool = True
    conv_glu: bool = True
    coarse_skips: bool = True

    # Our additions, absent from the paper.
    working_size: int | None = None
    """Run on a square copy of this side and transfer the colours; None runs at native size."""
    statistics: bool = False
    """Tell every block the whole picture's colour statistics."""
    slopes: bool = False
    """Predict a colour matrix for each place, beside the change in colour."""
    tone_curve: bool = False
    """Predict a tone curve for each place, which follows its colour map. A look has its own."""
    members: int = 1
    """Networks whose results are averaged."""

    # What training found the grades to need. A recipe sets none of these.
    look: bool = False
    """The colour transfer is followed by a look."""
    look_version: int = 2
    """1 is the look of files that name no version. Training no longer makes it."""
    base: bool = False
    """The look follows the finished result of a network that it took over unchanged."""
    network: bool = True
    """False where the look alone does as well."""
    detail: bool = False
    """The result is denoised and sharpened, at native scale."""

    @property
    def network_size(self) -> int | None:
        """The side of what the network sees. What a look leaves is smooth, and needs no more."""
        if self.working_size and self.adds_to_a_look and self.look_version > 1:
            return LOOK_GRID
        return self.working_size

    @property
    def lifts(self) -> bool:
        """Whether the network predicts a tone curve's lift."""
        return self.tone_curve and not self.adds_to_a_look

    @property
    def adds_to_a_look(self) -> bool:
        """Whether the network gives only what a look leaves, and no result of its own."""
        return self.look and not self.base

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Architecture":
        if values.get("look"):
            values = {"look_version": 1} | values
        return replace(cls(**values), window=tuple(values["window"]))
