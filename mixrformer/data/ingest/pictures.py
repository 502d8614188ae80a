"""The `ingest` stage: list and describe every picture of every dive."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from mixrformer import events
from mixrformer.data.cache import Cache
from mixrformer.data.ingest import rulings, test_list
from mixrformer.data.ingest.describing import decode_photo, describe_photo, row_for
from mixrformer.data.ingest.origins import with_origins
from mixrformer.data.ingest.video_pairs import graded_frames
from mixrformer.data.inventory import Inventory
from mixrformer.data.layout import OTHER, RAW, place_of
from mixrformer.data.manifests import Picture
from mixrformer.isolation import Isolated
from mixrformer.parallel import in_parallel
from mixrformer.pictures.kinds import is_photo, is_video, why_no_picture
from mixrformer.pictures.twins import Source, passed_over, twin_reason
from mixrformer.text import printable


def ingest(
    inventory: Inventory, cache: Cache, threads: int, source: Source = "jpeg"
) -> list[Picture]:
    """A row for each photo and each graded frame, and one for each file that is not used."""
    data, files = inventory.data, inventory.files
    unused = _unused(inventory, source)
    used = [file.as_posix() for file in files if file not in unused]
    photos = [path for path in used if is_photo(data / path)]
    by_dive = defaultdict(list)
    with Isolated(decode_photo) as decode:
        described = in_parallel(
            lambda path: describe_photo(data, path, cache, decode), photos, threads
        )
        for picture in events.progress(described, "Reading pictures", len(photos)):
            by_dive[picture.dive].append(picture)
    for name, own in by_dive.items():
        by_dive[name] = with_origins(own, data, cache)
    for frame in graded_frames(data, [p for p in used if is_video(data / p)], cache, threads):
        by_dive[frame.dive].append(frame)
    for file, reason in unused.items():
        row = replace(row_for(file.as_posix()), role=OTHER, unused=reason)
        by_dive[row.dive].append(row)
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


def _unused(inventory: Inventory, source: Source) -> dict[PurePath, str]:
    """The files that need no reading, each with the reason."""
    unused, raws = {}, defaultdict(list)
    for file in inventory.files:
        place = place_of(file.as_posix())
        if file.name.lower() in (*test_list.FILE_NAMES, *rulings.FILE_NAMES):
            continue
        if reason := why_no_picture(inventory.data / file):
            unused[file] = reason
        elif place.role == OTHER:
            unused[file] = "its folder holds neither raw pictures nor their references"
        elif place.role == RAW:
            raws[place.dive].append(inventory.data / file)
    for own in raws.values():
        for twin in passed_over(own, source):
            unused[twin.relative_to(inventory.data)] = twin_reason(
                twin, "ingest.source in params.yaml"
            )
    return unused


def _listed(file: Path, pictures: Sequence[Picture]) -> tuple[list[Picture], list[str]]:
    named, unknown = test_list.listed_in(file, [picture.path for picture in pictures])
    marked = [replace(picture, listed=picture.path in named) for picture in pictures]
    return marked, [f"the line {line!r} names no picture" for line in unknown]
