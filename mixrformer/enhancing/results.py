"""One result: whether it is current, whether it may be replaced, and writing it."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.jobs import Format, Job
from mixrformer.enhancing.outcomes import Entry, Outcome
from mixrformer.enhancing.rendering import Renderer, is_copy, options_for, record_of, renderer_for
from mixrformer.enhancing.sidecars import carry_sidecars
from mixrformer.enhancing.unsealed import holds_nothing_more
from mixrformer.errors import UserError
from mixrformer.files import claimed, copy_whole, digest, file_hash, file_state, written_whole
from mixrformer.isolation import Isolated
from mixrformer.model.stored import StoredModel
from mixrformer.pictures.decoding import check_file
from mixrformer.pictures.findings import Findings
from mixrformer.pictures.kinds import is_video
from mixrformer.pictures.records import (
    DIGEST_LENGTH,
    Record,
    is_intact,
    is_resized,
    place_digest,
    record_in,
)

A_RESULT = "it is itself a result"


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
    format: Format = "same"
    neighbours: Sequence[Path] = ()
    """For a `transect` of which only some photos are enhanced: all of its photos."""


def update_result(
    job: Job, engine: Engine, render: Renderer, options: Options, shared: np.ndarray | None
) -> Entry:
    """Make `job.target` the result of `job.source`, unless that would lose someone's work.

    `shared` is a field that takes the place of the photo's own.
    """
    outcome, findings = _update(job, engine, render, options, shared)
    if outcome == Outcome.A_RESULT:
        return Entry(job.source, outcome, reason=A_RESULT)
    if outcome != Outcome.EDITED:
        lost = carry_sidecars(job.source, job.target, options.remove_location)
        findings.lost += [part for part in dict.fromkeys(lost) if part not in findings.lost]
    return Entry(job.source, outcome, job.target, findings=findings)


def _update(
    job: Job, engine: Engine, render: Renderer, options: Options, shared: np.ndarray | None
) -> tuple[Outcome, Findings]:
    if job.problem:
        raise UserError(job.problem)
    wanted = _wanted_record(job, engine, options, shared)
    earlier = record_in(job.target, anywhere=True)
    if earlier and not job.source_hash and earlier.source_state == wanted.source_state:
        wanted = replace(wanted, source=earlier.source)
    if earlier and _will_do(earlier, wanted, options):
        return _current(job.target, earlier), Findings()
    if record_in(job.source):
        return Outcome.A_RESULT, Findings()
    wanted = replace(wanted, source=wanted.source or short_hash(job.source))
    salvage = salvage_of(job.target)
    if (saved := record_in(salvage)) and saved.work == wanted.work:
        raise cut_short(salvage)

    with claimed(job.target):
        before = file_state(job.target)
        if before and (outcome := _reason_to_keep(job, wanted, engine, options)):
            return outcome, Findings()
        with written_whole(job.target) as partial:
            findings = render(job.source, partial, wanted, shared)
            if findings.cut_short:
                if salvage.exists() and not (saved and is_intact(salvage, saved)):
                    raise cut_short()
                copy_whole(partial, salvage)
                raise cut_short(salvage)
            if file_state(job.target) != before:
                raise UserError(f"{job.target} was saved meanwhile; it was left as it is")
    if saved and saved.source_path == wanted.source_path and is_intact(salvage, saved):
        salvage.unlink(missing_ok=True)  # The original has been copied again.
    return Outcome.ENHANCED, findings


def salvage_of(result: Path) -> Path:
    """For the readable part of a file that is cut short, which must not pass for the whole."""
    return result.with_stem(f"{result.stem}.salvaged")


def cut_short(salvage: Path | None = None) -> UserError:
    saved = f". What could be read is enhanced in {salvage}" if salvage else ""
    return UserError(f"it is damaged: its end is missing; copy it again{saved}")


def short_hash(path: Path) -> str:
    return file_hash(path)[:DIGEST_LENGTH]


def _wanted_record(job: Job, engine: Engine, options: Options, shared: np.ndarray | None) -> Record:
    """Its `source` is empty unless the job knows it: reading the original may not be needed."""
    if not is_video(job.source):
        check_file(job.source)
    marks = options_for(job.source, options.format, options.remove_location)
    if shared is not None:
        marks.append(f"shared {digest(shared.round(4).tolist())}")
    place = place_digest(job.source)
    return replace(
        record_of(engine),
        options=", ".join(marks),
        source=job.source_hash[:DIGEST_LENGTH],
        source_path=place,
        source_state=digest([place, file_state(job.source)]),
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
        return Outcome.UP_TO_DATE if twin == job.source and is_copy(job.source, wanted) else None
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
    """A result without a seal is unedited if its model makes all that it holds again."""
    model = engine.model if record.model == engine.model.id else options.earlier_model(record.model)
    if not model or is_video(source):  # Another encoder's frames are never quite the same.
        return False
    earlier = engine.with_model(model, record.strength)
    with tempfile.TemporaryDirectory() as folder, renderer_for(earlier) as render:
        again = Path(folder, result.name)
        render(source, again, record, None)
        with Isolated(holds_nothing_more) as compare:
            return compare(result, again)
