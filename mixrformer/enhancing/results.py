"""One result: whether it is current, whether it may be replaced, and writing it."""

import shutil
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.jobs import Job
from mixrformer.enhancing.photos import enhance_photo
from mixrformer.enhancing.records import (
    DIGEST_LENGTH,
    UNSEALED,
    Record,
    is_intact,
    is_resized,
    place_digest,
    record_in,
    record_of,
    seal,
)
from mixrformer.errors import UserError
from mixrformer.files import claimed, digest, file_hash, file_state, written_whole
from mixrformer.model.stored import StoredModel
from mixrformer.pictures.kinds import is_camera_raw, is_video
from mixrformer.pictures.photo import Changes
from mixrformer.pictures.reading import check_file, read_photo

_NO_LOCATION = "no location"


class Outcome(StrEnum):
    ENHANCED = "enhanced"
    UP_TO_DATE = "already done"
    EDITED = "kept as edited"
    A_RESULT = "left out as results themselves"


@dataclass(frozen=True)
class Options:
    remove_location: bool = False
    transect: bool = False
    """Give all photos of a folder one correction."""
    originals: Mapping[str, Path] = field(default_factory=dict)
    """For a workspace's own `enhanced/`: all originals, by their digest in records.

    There an unedited result gives way, whichever file it was made from.
    """
    earlier_model: Callable[[str], StoredModel | None] = lambda _id: None
    """Finds a model by its id, to check a result that has no seal."""
    frozen: bool = False
    """Keep what this model has made, whatever its strength and options were."""


def update_result(job: Job, engine: Engine, options: Options, shared: np.ndarray | None) -> Outcome:
    """Make `job.target` the result of `job.source`, unless that would lose someone's work.

    `shared` is a field that takes the place of the photo's own.
    """
    if job.problem:
        raise UserError(job.problem)
    wanted = _wanted_record(job, engine, options, shared)
    earlier = record_in(job.target, anywhere=True)
    if earlier and not job.source_hash and earlier.source_state == wanted.source_state:
        wanted = replace(wanted, source=earlier.source)
    if earlier and _will_do(earlier, wanted, options):
        return _current(job.target, earlier)
    if record_in(job.source):
        return Outcome.A_RESULT
    wanted = replace(wanted, source=wanted.source or short_hash(job.source))

    with claimed(job.target):
        before = file_state(job.target)
        if before and (outcome := _reason_to_keep(job, wanted, engine, options)):
            return outcome
        with written_whole(job.target) as partial:
            _render(job.source, partial, engine, wanted, shared)
            if file_state(job.target) != before:
                raise UserError(f"{job.target} was saved meanwhile; it was left as it is")
    return Outcome.ENHANCED


def short_hash(path: Path) -> str:
    return file_hash(path)[:DIGEST_LENGTH]


def _wanted_record(job: Job, engine: Engine, options: Options, shared: np.ndarray | None) -> Record:
    """Its `source` is empty unless the job knows it: reading the original may not be needed."""
    if not is_video(job.source):
        check_file(job.source)
    marks = [_NO_LOCATION] if options.remove_location else []
    if shared is not None:
        marks.append(f"shared {digest(shared.round(4).tolist())}")
    place = place_digest(job.source)
    return replace(
        record_of(engine, engine.strength),
        options=", ".join(marks),
        source=job.source_hash[:DIGEST_LENGTH],
        source_path=place,
        source_state=digest([place, file_state(job.source)]),
        seal=UNSEALED,
    )


def _will_do(earlier: Record, wanted: Record, options: Options) -> bool:
    if options.frozen and earlier.source == wanted.source:
        return earlier.model == wanted.model or earlier.weights == wanted.weights
    return earlier.work == wanted.work


def _current(result: Path, record: Record) -> Outcome:
    return Outcome.EDITED if is_resized(result, record) else Outcome.UP_TO_DATE


def _reason_to_keep(job: Job, wanted: Record, engine: Engine, options: Options) -> Outcome | None:
    """None if the file at `job.target` can be made again, and so may be replaced."""
    earlier = record_in(job.target, anywhere=True)
    if not earlier:  # At strength 0, a result is a plain copy.
        content = short_hash(job.target)
        twin = job.source if content == wanted.source else options.originals.get(content)
        if not twin or job.target.samefile(twin):
            raise UserError(
                f"{job.target} exists and is not one of our results; move it to have one made"
            )
        return Outcome.UP_TO_DATE if twin == job.source and _is_copy(job.source, wanted) else None
    if earlier.work == wanted.work:
        return _current(job.target, earlier)
    same_original = earlier.source == wanted.source or earlier.source_path == wanted.source_path
    if not (same_original or options.originals):
        raise UserError(f"{job.target} is the result of another file; use another output folder")
    if earlier.seal:
        return None if is_intact(job.target, earlier) else Outcome.EDITED
    source = (
        job.source if earlier.source == wanted.source else options.originals.get(earlier.source)
    )
    if source and _comes_out_again(job.target, source, earlier, engine, options):
        return None
    raise UserError(
        f"{job.target} is an earlier release's result, and may have been edited, so it was left "
        "as it is; move or delete it to have it made again"
    )


def _comes_out_again(
    result: Path, source: Path, record: Record, engine: Engine, options: Options
) -> bool:
    """A result without a seal is unedited if its model makes the very same file."""
    model = engine.model if record.model == engine.model.id else options.earlier_model(record.model)
    if not model:
        return False
    with tempfile.TemporaryDirectory() as folder:
        again = Path(folder, result.name)
        _render(source, again, engine.with_model(model, record.strength), record, None)
        return file_hash(again) == file_hash(result)


def _is_copy(source: Path, record: Record) -> bool:
    """Encoding a picture again would change its pixels, which strength 0 must not."""
    return record.strength == 0 and _NO_LOCATION not in record.options and not is_camera_raw(source)


def _render(
    source: Path, target: Path, engine: Engine, record: Record, shared: np.ndarray | None
) -> None:
    if _is_copy(source, record):
        shutil.copyfile(source, target)
        return
    changes = Changes(record.encode(), _NO_LOCATION in record.options)
    if is_video(source):
        from mixrformer.enhancing.video import enhance_video

        enhance_video(source, target, engine, changes)
    else:
        photo = read_photo(source)
        enhance_photo(photo, engine, field=shared)
        target.write_bytes(photo.encode(photo, changes))
    if record.seal:
        seal(target)
