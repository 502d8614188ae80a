"""An offline page of before/after sliders."""

from collections.abc import Sequence
from pathlib import Path

from mixrformer import events
from mixrformer.enhancing.jobs import Job
from mixrformer.files import write_text
from mixrformer.pages import data_url, render
from mixrformer.parallel import in_parallel
from mixrformer.pictures.kinds import is_video
from mixrformer.pictures.levels import fitted, to_uint8
from mixrformer.pictures.reading import as_shown, read_photo

_MAX_PHOTOS = 60
_SIDE = 1100


def preview(path: Path) -> str:
    photo = read_photo(path, at_least=_SIDE)
    return data_url(to_uint8(as_shown(photo, fitted(photo.upright_size, _SIDE))))


def write_comparison(page: Path, jobs: Sequence[Job], model: str, threads: int) -> None:
    photos = [job for job in jobs if not is_video(job.source)]
    shown = photos[:: max(1, -(-len(photos) // _MAX_PHOTOS))]
    sliders = in_parallel(
        lambda job: (job.source.name, preview(job.source), preview(job.target)), shown, threads
    )
    made = list(events.progress(sliders, "Making the page", len(shown)))
    write_text(page, render("comparison.html", sliders=made, of=len(photos), model=model))
