"""The sizes and parts of a network: everything needed to rebuild it from its weights."""

from dataclasses import dataclass, replace
from typing import Any

SAMPLES = 8
"""A pixel of the working copy is the mean of SAMPLES x SAMPLES pixels of the picture."""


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
    members: int = 1
    """Networks whose results are averaged."""

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Architecture":
        return replace(cls(**values), window=tuple(values["window"]))
