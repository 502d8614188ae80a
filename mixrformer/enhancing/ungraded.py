"""Dives without references: how new their water is, and which frames to grade."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mixrformer import events
from mixrformer.data import drift
from mixrformer.data.layout import LOOSE
from mixrformer.data.manifests import Pair
from mixrformer.data.pairing.pairs import ungraded_dives
from mixrformer.enhancing.engine import Engine
from mixrformer.files import write_text
from mixrformer.text import counted
from mixrformer.workspace import Workspace

_FRAMES = 8
_REPORT = "water.txt"


def report_ungraded(workspace: Workspace, rows: Sequence[Pair], engine: Engine) -> None:
    dives, known, lines = ungraded_dives(rows), engine.model.waters, []
    familiar = drift.familiar_distance(known) if dives else 0
    for dive, frames in dives.items():
        waters = drift.stack_waters([frame.water for frame in frames])
        distances = drift.distances(waters, known)
        folder = Path("to-grade", "loose pictures" if dive == LOOSE else dive)
        chosen = [str(frames[i].raw) for i in drift.most_instructive(waters, known, _FRAMES)]
        _offer([workspace.data / path for path in chosen], workspace.root / folder)
        lines.append(
            f"{dive}: {np.mean(distances > familiar):.0%} of {counted(len(frames), 'frame')} in "
            f"unfamiliar water (median distance {np.median(distances):.0f} levels; "
            f"up to {familiar:.0f} is familiar)."
            + (f" Most worth grading: {folder}" if chosen else "")
        )
    write_text(workspace.report(_REPORT), "".join(f"{line}\n" for line in lines))
    if lines:
        events.message(f"Dives without references, beside what {engine.name} trained on:")
        events.listing(lines, f"in reports/{_REPORT}")


def _offer(sources: list[Path], folder: Path) -> None:
    """Copy once. From then on the folder is the user's, with their sidecars and edits."""
    if folder.exists() or not sources:
        return
    partial = folder.with_name(f".{folder.name}.partial")
    repeats = len({source.name for source in sources}) < len(sources)
    for source in sources:
        target = partial / (source.parent.name if repeats else "") / source.name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    partial.rename(folder)
