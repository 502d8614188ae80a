"""Handing a selection over: its files, a table of what made each, a LUT and a methods paragraph."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import pandas as pd

from mixrformer import __version__, events
from mixrformer.data.layout import LOOSE, place_of
from mixrformer.enhancing.batch import enhance_files
from mixrformer.enhancing.cube import Cube, pictures_in
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.jobs import Job, job_for, without_clashes
from mixrformer.enhancing.results import Options
from mixrformer.enhancing.sharing import best_match
from mixrformer.errors import FILE_ERRORS, UserError, explain, is_disk_full
from mixrformer.files import unused_name, write_text, written_whole
from mixrformer.pictures.formats import jpeg
from mixrformer.pictures.formats.tiff import writing
from mixrformer.pictures.kinds import is_video
from mixrformer.pictures.metadata import Changes
from mixrformer.pictures.records import UNSEALED, Record, record_in, seal
from mixrformer.review.corrections import Corrections, in_eight_bits
from mixrformer.review.listing import list_dive
from mixrformer.review.marks import read_marks
from mixrformer.review.methods import methods_paragraph
from mixrformer.review.models import Models
from mixrformer.spreadsheets import to_csv
from mixrformer.workspace import Workspace


@dataclass(frozen=True)
class Order:
    dive: str
    paths: list[str]
    parent: Path
    """A new folder is made in it, so nothing there can be replaced."""
    format: Literal["jpeg", "tiff"]
    remove_location: bool = False


def check_order(workspace: Workspace, order: Order) -> None:
    if not order.parent.is_absolute() or order.parent.is_file():
        raise UserError(f"{order.parent} is not a folder. Choose one.")
    dive = workspace.data / order.dive
    ours = [workspace.data, workspace.enhanced, dive, *(dive.iterdir() if dive.is_dir() else ())]
    if any(order.parent.resolve().is_relative_to(folder.resolve()) for folder in ours):
        raise UserError(f"{order.parent} holds a dive or its results. Choose another folder.")
    if not order.paths:
        raise UserError("No photo is chosen.")


def hand_over(
    workspace: Workspace, order: Order, models: Models, corrections: Corrections
) -> tuple[Path, list[str]]:
    """Each file is made from its original. Returns the folder, and a line on each failure."""
    check_order(workspace, order)
    everything = [shot.path for shot in list_dive(workspace, order.dive).shots]
    if missing := set(order.paths) - set(everything):
        raise UserError(f"{min(missing)} is not there. If it is on another disk, plug that in.")
    sources = [workspace.data / path for path in everything]
    engine, folder = best_match(sources, models.for_dive(order.dive)), _new_folder(order)
    jobs = dict(zip(order.paths, _jobs(workspace, order, folder), strict=True))
    corrected = {path: r for path in jobs if (r := corrections.record_of(path))}

    transect = workspace.params().of_dive(order.dive).transect
    options = Options(order.remove_location, transect, format=order.format, neighbours=sources)
    plain = [job for path, job in jobs.items() if path not in corrected]
    entries = enhance_files(plain, engine, options).entries
    notes = {entry.source: entry.detail for entry in entries}
    for path in events.progress(corrected, "Making corrected photos", len(corrected)):
        try:
            _write_corrected(jobs[path], order, corrections, path, corrected[path])
        except FILE_ERRORS as error:
            if is_disk_full(error):
                raise
            notes[jobs[path].source] = explain(error)

    marks, rows = read_marks(workspace), []
    for path, job in jobs.items():
        record = None if job.problem else record_in(job.target, anywhere=True)
        made = _made_by(record, models) if record else {}
        file = job.target.relative_to(folder).as_posix() if job.target.exists() else ""
        note = notes.get(job.source, "")
        rows.append({"file": file, "original": path, **made, "mark": marks.get(path), "note": note})
    table = pd.DataFrame(rows, columns=_COLUMNS, dtype=object)
    write_text(folder / "files.csv", to_csv(table))
    failures = [f"{row['original']}: {row['note']}" for row in rows if not row["file"]]
    if len(failures) < len(rows):
        _write_cube(folder, engine, [job.source for job in jobs.values() if job.target.exists()])
        text = methods_paragraph(workspace, engine, order.dive, table[table.file != ""], transect)
        write_text(folder / "methods.txt", f"{text}\n")
    return folder, failures


_COLUMNS = ["file", "original", "model", "model_id", "look_id", "strength", "correction"]
_COLUMNS += ["release", "mark", "note"]


def _made_by(record: Record, models: Models) -> dict[str, object]:
    return {
        "model": models.name_of(record.model),
        "model_id": record.model,
        "look_id": record.look,
        "strength": record.strength,
        "correction": record.correction and record.options,
        "release": __version__,
    }


def _new_folder(order: Order) -> Path:
    name = f"{'pictures' if order.dive == LOOSE else order.dive} {time.strftime('%Y-%m-%d')}"
    (folder := unused_name(order.parent, name)).mkdir(parents=True)
    return folder


def _jobs(workspace: Workspace, order: Order, folder: Path) -> list[Job]:
    """In the order of the paths."""
    jobs = []
    for path in order.paths:
        target = folder.joinpath(*place_of(path).folder, Path(path).name)
        jobs.append(job_for(workspace.data / path, target, order.format))
    checked = {job.source: job for job in without_clashes(jobs)}
    return [checked.get(job.source, job) for job in jobs]


def _write_corrected(
    job: Job, order: Order, corrections: Corrections, path: str, record: Record
) -> None:
    if job.problem:
        raise UserError(job.problem)
    photo, encode = corrections.photo_for(path, record), writing.encode_anew
    if order.format == "jpeg":
        photo.pixels, encode = in_eight_bits(photo.pixels), jpeg.encode_anew
    changes = Changes(replace(record, seal=UNSEALED).encode(), order.remove_location)
    with written_whole(job.target) as partial:
        partial.write_bytes(encode(photo, changes))
        seal(partial)


def _write_cube(folder: Path, engine: Engine, sources: Sequence[Path]) -> None:
    """It says how far it is from the model, which adapts to each picture as no LUT can."""
    pictures = [source for source in sources if not is_video(source)] or pictures_in(sources[0])
    cube = Cube.of(engine, pictures)
    distance = cube.distances(engine, pictures).mean()
    note = f"# This differs from the model's own results by about {distance:.0f} levels of 255.\n"
    write_text(folder / "look.cube", note + cube.text(f"MixRformer {engine.whole.id}"))
