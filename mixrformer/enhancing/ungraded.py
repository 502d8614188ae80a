"""What to do about photos without a grade: which results to check, and which frames to grade."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from mixrformer import events
from mixrformer.data import drift
from mixrformer.data.layout import LOOSE
from mixrformer.data.manifests import Pair
from mixrformer.enhancing.doubt import decibels
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.jobs import Format, ending_for
from mixrformer.enhancing.reviews import FoldsOf, Review, review_dives
from mixrformer.files import write_text
from mixrformer.spreadsheets import to_csv
from mixrformer.text import counted, printable
from mixrformer.workspace import Workspace

_FRAMES = 8
_SUMMARY, _RANKING = "water.txt", "doubt.csv"
_COLUMNS = ["dive", "rank", "result", "doubt", "reason", "dive_flagged"]


def report_ungraded(
    workspace: Workspace,
    rows: Sequence[Pair],
    engine_for: Callable[[str], Engine],
    folds_of: FoldsOf,
    format: Format = "same",
) -> None:
    """Write both reports, fill `to-grade/`, and name the dives that their model handles badly."""
    reviews = review_dives(workspace, rows, engine_for, folds_of)
    ranking = pd.DataFrame(
        [line for review in reviews for line in _ranked(workspace, review, format)],
        columns=_COLUMNS,
    )
    write_text(workspace.report(_RANKING), to_csv(ranking))

    reviews.sort(key=lambda review: not review.trouble)  # A listing shows only its first lines.
    lines = [_summary(review) + _next_step(workspace, review) for review in reviews]
    write_text(workspace.report(_SUMMARY), "".join(f"{line}\n" for line in lines))
    if lines:
        events.message(
            f"Photos without a grade (check the first of each dive in reports/{_RANKING}):"
        )
        events.listing(lines, f"in reports/{_SUMMARY}")


def _ranked(workspace: Workspace, review: Review, format: Format) -> list[tuple[object, ...]]:
    scores, reasons = review.doubts.scores, review.doubts.reasons

    def result_of(row: Pair) -> str:
        ending = ending_for(workspace.data / str(row.raw), format)
        return printable(f"enhanced/{row.raw}{ending}")

    flagged = "yes" if review.trouble else "no"
    return [
        (printable(review.dive), rank, result_of(review.frames[i]), scores[i], reasons[i], flagged)
        for rank, i in enumerate((-scores).argsort(kind="stable"), 1)
    ]


def _summary(review: Review) -> str:
    start = f"{review.dive}: {counted(len(review.frames), 'photo')}"
    if review.trouble:
        return f"{start}. FLAGGED: {review.model} {review.trouble}."
    if (error := review.doubts.likely_error) is None:
        return f"{start}. None of the grades here taught {review.model}, so it cannot be judged."
    off = f"{error:.0f} levels of 255 from your grading ({decibels(error):.0f} dB)"
    return f"{start}, probably about {off}."


def _next_step(workspace: Workspace, review: Review) -> str:
    """Offer frames to grade, and say where they are."""
    loose = review.dive == LOOSE
    folder = Path("to-grade", "loose pictures" if loose else review.dive)
    waters = drift.stack_waters([frame.water for frame in review.frames])
    chosen = drift.most_instructive(waters, review.known, _FRAMES, review.doubts.scores**2)
    offered = (workspace.root / folder).exists()
    _offer([workspace.data / str(review.frames[i].raw) for i in chosen], workspace.root / folder)
    if not chosen:
        return " Grade a few more of its photos, all in one taste." if review.trouble else ""
    if not review.trouble:
        return f" Most worth grading: {folder}"
    references = Path("data", "" if loose else review.dive, "reference")
    again = " If those are done, delete that folder for a new choice." if offered else ""
    return f" Grade the frames in {folder}, export them to {references}, and run again.{again}"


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
