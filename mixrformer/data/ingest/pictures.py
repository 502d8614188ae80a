"""The `ingest` stage: list and describe every picture of every dive."""

from collections import defaultdict
from dataclasses import replace

from mixrformer import events
from mixrformer.data.cache import Cache
from mixrformer.data.ingest import test_list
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

    followed = set()
    for file in (file for file in files if file.name.lower() in test_list.FILE_NAMES):
        row = replace(row_for(file.as_posix()), role=OTHER)
        dive = by_dive[row.dive]
        if len(file.parts) > 2 or row.dive in followed:
            problems = ["only one test.txt counts, directly in its dive's folder; move it there"]
        else:
            followed.add(row.dive)
            named, unknown = test_list.listed_in(data / file, [picture.path for picture in dive])
            dive[:] = [replace(picture, listed=picture.path in named) for picture in dive]
            problems = [f"the line {line!r} names no picture" for line in unknown]
        dive += [replace(row, problem=problem) for problem in problems]
    return [picture for pictures in by_dive.values() for picture in pictures]
