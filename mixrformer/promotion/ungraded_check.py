"""The gate's check on ungraded frames: which to run, the finding, and pictures of the harm."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from mixrformer import events
from mixrformer.data import drift
from mixrformer.data.cache import FILE_NAME, Cache
from mixrformer.data.layout import LOOSE
from mixrformer.data.manifests import Pair
from mixrformer.data.thumbnails import grade_of, raw_thumbnail, spread
from mixrformer.enhancing.engine import NonFiniteOutput
from mixrformer.errors import FILE_ERRORS
from mixrformer.evaluation.baselines import Method
from mixrformer.evaluation.gate import Finding
from mixrformer.evaluation.screening import Taste, harm_to, worst_harm
from mixrformer.pictures.levels import fitted, to_uint8
from mixrformer.pictures.reading import read_picture
from mixrformer.text import counted
from mixrformer.workspace import Workspace

_FRAMES_OF_A_DIVE, _FRAMES_IN_ALL, _GRADES = 300, 3000, 120
_NAMED, _PANELS, _SIDE = 3, 6, 400


def check_ungraded(
    workspace: Workspace,
    frames: Sequence[Pair],
    grades: Sequence[Pair],
    candidate: Method,
    incumbent_for: Callable[[str], Method],
    pictures: Path,
) -> Finding:
    """Fails if the candidate newly clips, crushes or casts some of the ungraded `frames`.

    `grades` taught it, and `incumbent_for(dive)` enhances that dive today. The folder `pictures`
    is made only if there is harm to show.
    """
    incumbent_for = cache(incumbent_for)
    try:
        dives = _screened(workspace, frames, grades, candidate, incumbent_for)
    except NonFiniteOutput:
        return Finding(False, "Its output is not finite on some of the dives' frames.")
    if not dives:
        return Finding(True, "There were no ungraded frames to try it on.")

    groups = {f"of {_named(dive)}": screened for dive, screened in dives.items()}
    everything = [frame for screened in dives.values() for frame in screened]
    groups[f"of {counted(len(dives), 'dive')}"] = everything  # Small dives add up.
    for where, screened in groups.items():
        if harm := worst_harm(np.array([sizes for _, sizes in screened])):
            harmed = [screened[i][0] for i in harm.frames]
            _write_panels(pictures, workspace.data, harmed[:_PANELS], incumbent_for, candidate)
            files = ", ".join(str(row.raw) for row in harmed[:_NAMED])
            return Finding(
                False,
                f"It newly {harm.name} {len(harmed)} of {len(screened)} ungraded frames {where}, "
                f"such as {files}. Grade two or three of those, so that it learns their kind; "
                "or freeze their dive in params.yaml.",
            )
    tried, all_dives = counted(len(everything), "ungraded frame"), {row.dive for row in frames}
    among = f" of the {len(all_dives)}" if len(all_dives) > len(dives) else ""
    return Finding(
        True,
        f"It newly clips, crushes or casts no kind of picture in {tried} of "
        f"{counted(len(dives), 'dive')}{among}.",
    )


def _screened(
    workspace: Workspace,
    frames: Sequence[Pair],
    grades: Sequence[Pair],
    candidate: Method,
    incumbent_for: Callable[[str], Method],
) -> dict[str, list[tuple[Pair, np.ndarray]]]:
    """For each dive that was tried: its frames, each with its row of `harm_to`."""
    if not frames:
        return {}
    data, chosen, dives = workspace.data, _chosen(frames), {}
    with Cache(workspace.state(FILE_NAME)) as known:
        shown = [(p, g) for p in spread(grades, _GRADES) if (g := grade_of(data, p, known))]
        if not shown:
            return {}
        taste = Taste.of(
            [g for _, g in shown], [incumbent_for(p.dive) for p, _ in shown], candidate
        )
        for dive, rows in events.progress(chosen.items(), "Trying ungraded frames", len(chosen)):
            raws = {
                row: raw for row in rows if (raw := raw_thumbnail(data, row, known)) is not None
            }
            if raws:
                incumbent = incumbent_for(dive)
                harm = harm_to(((x, incumbent(x), candidate(x)) for x in raws.values()), taste)
                dives[dive] = list(zip(raws, harm, strict=True))
    return dives


def _chosen(frames: Sequence[Pair]) -> dict[str, list[Pair]]:
    """A spread of each dive's frames. Of too many dives, those whose waters differ most."""
    by_dive = defaultdict(list)
    for row in sorted(frames, key=lambda row: str(row.raw)):
        by_dive[row.dive].append(row)
    dives = [spread(rows, _FRAMES_OF_A_DIVE) for rows in by_dive.values()]
    waters = np.array([np.median(drift.stack_waters([r.water for r in rows]), 0) for rows in dives])
    gaps, chosen, room = np.full(len(dives), np.inf), {}, _FRAMES_IN_ALL
    while room > 0 and gaps[furthest := gaps.argmax()] >= 0:
        chosen[dives[furthest][0].dive] = dives[furthest]
        room -= len(dives[furthest])
        gaps = np.minimum(gaps, drift.distances(waters, waters[[furthest]]))
        gaps[furthest] = -1
    return chosen


def _named(dive: str) -> str:
    return "the loose pictures" if dive == LOOSE else f"dive {dive}"


def _write_panels(
    folder: Path,
    data: Path,
    harmed: Sequence[Pair],
    incumbent_for: Callable[[str], Method],
    candidate: Method,
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, row in enumerate(harmed, 1):
        size = fitted((row.height or _SIDE, row.width or _SIDE), _SIDE)
        try:
            raw = to_uint8(read_picture(data / str(row.raw), size))
            panel = np.hstack([raw, incumbent_for(row.dive)(raw), candidate(raw)])
        except FILE_ERRORS:  # The finding stands without this picture.
            continue
        Image.fromarray(panel).save(folder / f"{number}_before-incumbent-candidate.jpg", quality=90)
