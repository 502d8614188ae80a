"""An offline page of before/after sliders."""

from itertools import chain, count
from pathlib import Path

import numpy as np

from mixrformer import events
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.outcomes import Entry, Outcome, Tally
from mixrformer.files import claimed, written_whole
from mixrformer.pages import data_url, render
from mixrformer.parallel import in_parallel
from mixrformer.pictures.kinds import is_video
from mixrformer.pictures.levels import fitted, to_uint8
from mixrformer.pictures.reading import as_shown, read_photo
from mixrformer.pictures.records import UNSEALED, Record, is_intact, record_in, seal

_MAX_PHOTOS = 60
_SIDE = 1100


def preview(path: Path) -> str:
    photo = read_photo(path, at_least=_SIDE)
    return data_url(to_uint8(as_shown(photo, fitted(photo.upright_size, _SIDE))))


def write_comparison(folder: Path, tally: Tally, engine: Engine) -> Path | None:
    """Write compare.html; or compare-2.html and so on, where that name is a user's own page."""
    finished = sorted(tally.of(Outcome.ENHANCED, Outcome.UP_TO_DATE), key=lambda e: str(e.result))
    photos = [entry for entry in finished if not is_video(entry.source)]
    if not photos:
        return None
    places = np.linspace(0, len(photos) - 1, min(len(photos), _MAX_PHOTOS)).round().astype(int)
    shown = [photos[place] for place in places]

    def slider(entry: Entry) -> tuple[str, str, str]:
        result = Path(str(entry.result))
        return result.relative_to(folder).as_posix(), preview(entry.source), preview(result)

    sliders = in_parallel(slider, shown, engine.threads)
    made = list(events.progress(sliders, "Making the page", len(shown)))
    text = render(
        "comparison.html", sliders=made, of=len(photos), model=engine.name, failures=tally.failures
    )
    record = Record(engine.model.id, engine.strength, seal=UNSEALED).encode()
    names = chain(["compare.html"], (f"compare-{number}.html" for number in count(2)))
    page = next(folder / name for name in names if _is_free(folder / name))
    with claimed(page), written_whole(page) as partial:
        partial.write_bytes(text.encode(errors="replace") + b"<!-- " + record + b" -->\n")
        seal(partial)
    return page


def _is_free(page: Path) -> bool:
    record = record_in(page)
    return is_intact(page, record) if record else not page.exists()
