"""The `ingest` stage: list and describe every picture of every dive."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mixrformer import events
from mixrformer.data.cache import Cache
from mixrformer.data.ingest import rulings, test_list
from mixrformer.data.ingest.describing import describe_photo, row_for
from mixrformer.data.ingest.video_pairs import graded_frames
from mixrformer.data.inventory import Inventory
from mixrformer.data.layout import OTHER, place_of
from mixrformer.data.manifests import Picture
from mixrformer.parallel import in_parallel
from mixrformer.pictures.kinds import is_photo, is_video
from mixrformer.text import printable


def ingest(inventory: Inventory, cache: Cache, threads: int) -> list[Picture]:
    """A row for each photo and each graded frame, and one for each file that has a problem."""
    data, files = inventory.data, inventory.files
    photos = [f.as_posix() for f in files if is_photo(f) and place_of(f.as_posix()).role != OTHER]
    described = in_parallel(lambda path: describe_photo(data, path, cache), photos, threads)
    by_dive = defaultdict(list)
    for picture in events.progress(described, "Reading pictures", len(photos)):
        by_dive[picture.dive].append(picture)
    for frame in graded_frames(data, [f.as_posix() for f in files if is_video(f)], cache, threads):
        by_dive[frame.dive].append(frame)
    for path, problem in inventory.problems.items():
        row = row_for(printable(path.as_posix()), problem)
        by_dive[row.dive].append(row)

    for names, follow in ((test_list.FILE_NAMES, _listed), (rulings.FILE_NAMES, rulings.ruled)):
        followed = set()
        for file in (file for file in files if file.name.lower() in names):
            row = replace(row_for(file.as_posix()), role=OTHER)
            dive = by_dive[row.dive]
            if len(file.parts) > 2 or row.dive in followed:
                problems = [f"only one {names[0]} counts, directly in its dive's folder; move it"]
            else:
                followed.add(row.dive)
                marked, problems = follow(data / file, [p for p in dive if p.role != OTHER])
                dive[:] = [*marked, *(p for p in dive if p.role == OTHER)]
            dive += [replace(row, problem=problem) for problem in problems]
    return [picture for pictures in by_dive.values() for picture in pictures]


def _listed(file: Path, pictures: Sequence[Picture]) -> tuple[list[Picture], list[str]]:
    named, unknown = test_list.listed_in(file, [picture.path for picture in pictures])
    marked = [replace(picture, listed=picture.path in named) for picture in pictures]
    return marked, [f"the line {line!r} names no picture" for line in unknown]
