"""Grades made by adjusting a result. Each holds its own record: the model, and the adjustments."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mixrformer import events
from mixrformer.data.layout import place_of
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.rendering import record_of
from mixrformer.enhancing.results import short_hash
from mixrformer.errors import FILE_ERRORS, UserError, explain
from mixrformer.files import digest, remove_empty_folders, write_text, written_whole
from mixrformer.pictures.formats import jpeg
from mixrformer.pictures.metadata import Changes
from mixrformer.pictures.photo import Photo
from mixrformer.pictures.records import UNSEALED, Record, is_intact, record_in, seal
from mixrformer.review.adjustments import Adjustments
from mixrformer.review.developing import Developer
from mixrformer.review.listing import correction_of, file_in, list_dive
from mixrformer.review.models import Models
from mixrformer.text import counted
from mixrformer.workspace import Workspace

_MOST_UNDONE = 100
_QUALITY = 100  # At 95, a grade would be two levels from what was seen.
_UNSEEN = 1.5  # Levels of 255, as a root mean square over all colours.


class Corrections:
    """Each change returns a line on every photo that it left alone."""

    def __init__(self, workspace: Workspace, models: Models, developer: Developer) -> None:
        self._workspace, self._models, self._developer = workspace, models, developer
        self.history_file = workspace.state("corrections.json")

    def file_of(self, path: str) -> Path:
        return self._workspace.data / correction_of(path)

    def record_of(self, path: str) -> Record | None:
        record = record_in(self.file_of(path))
        return record if record and record.correction else None

    def engine_for(self, path: str) -> Engine:
        """A correction keeps to the model that it began with, or its sliders would count twice."""
        if record := self.record_of(path):
            return self._models.of_record(record)
        return self._models.for_dive(place_of(path).dive)

    def save(self, path: str, adjustments: Adjustments, copies: Sequence[str] = ()) -> list[str]:
        """Correct a photo; or give the `copies` these adjustments of its model, as one correction.

        A photo that is copied from keeps any correction that it has.
        """
        if _is_unseen(adjustments):
            raise UserError("The sliders change next to nothing. If it is right, flag it as good.")
        earlier, engine, options = self.record_of(path), self.engine_for(path), str(adjustments)
        name = digest([path, engine.model.id, options])
        if (
            earlier and earlier.options == options
        ):  # A copy is the same correction until it is tuned.
            name = str(earlier.correction)
        record = replace(record_of(engine), options=options, correction=name)
        paths = copies if copies and earlier else [path, *copies]
        return self._change(dict.fromkeys(paths, record))

    def remove(self, paths: Sequence[str]) -> list[str]:
        return self._change({path: None for path in paths if self.file_of(path).exists()})

    def last_changed(self) -> list[str]:
        """The photos that `undo` would change."""
        return [path for change in self._history()[-1:] for path in change]

    def undo(self) -> list[str]:
        with self._workspace.lock("corrections", "other corrections"):
            if not (history := self._history()):
                raise UserError("There is no correction to undo.")
            records = {path: Record(**r) if r else None for path, r in history.pop().items()}
            left = self._make(records, {})
            if len(left) < len(records):  # Else the cause may pass, as an unplugged disk does.
                write_text(self.history_file, json.dumps(history))
            return left

    def photo_for(self, path: str, record: Record) -> Photo:
        """The correction that a record describes, in uint16."""
        source = file_in(self._workspace.data, path)
        photo = self._developer.developed(source, self._models.of_record(record))
        photo.pixels = Adjustments.from_text(record.options)(photo.pixels)
        return photo

    def _change(self, records: Mapping[str, Record | None]) -> list[str]:
        before: dict[str, Any] = {}
        with self._workspace.lock("corrections", "other corrections"):
            try:
                return self._make(records, before)
            finally:
                if before:
                    history = [*self._history(), before][-_MOST_UNDONE:]
                    write_text(self.history_file, json.dumps(history))

    def _make(self, records: Mapping[str, Record | None], before: dict[str, Any]) -> list[str]:
        """`before` is given the earlier record of each photo that changes."""
        dives = {place_of(path).dive for path in records}
        shots = {s.path: s for dive in dives for s in list_dive(self._workspace, dive).shots}
        title, left = f"Saving {counted(len(records), 'correction')}", []
        for path, record in events.progress(records.items(), title, len(records)):
            try:
                if path not in shots:
                    raise UserError("it is not there; if it is on another disk, plug that in")
                if record and (export := shots[path].export):
                    raise UserError(f"it has your own export, {export}, which is kept")
                earlier = self.record_of(path)
                if self._replace(path, earlier, record):
                    before[path] = earlier and asdict(earlier)
            except FILE_ERRORS as error:
                left.append(f"{path}: {explain(error)}")
        return left

    def _replace(self, path: str, earlier: Record | None, record: Record | None) -> bool:
        """False if nothing changes."""
        data, file = self._workspace.data, self.file_of(path)
        if file.exists() and not (earlier and is_intact(file, earlier)):
            raise UserError(f"{file} was saved by another program, and is kept; move it away")
        if not record:
            file.unlink(missing_ok=True)
            remove_empty_folders(file.parent, data)
            return bool(earlier)
        record = replace(record, source=short_hash(file_in(data, path)), seal=UNSEALED)
        if earlier and replace(earlier, seal=UNSEALED) == record:
            return False
        photo = self.photo_for(path, record)
        photo.pixels = in_eight_bits(photo.pixels)
        with written_whole(file) as partial:
            partial.write_bytes(jpeg.encode_anew(photo, Changes(record.encode()), _QUALITY))
            seal(partial)
        return True

    def _history(self) -> list[dict[str, Any]]:
        with suppress(OSError, ValueError):
            return json.loads(self.history_file.read_bytes())
        return []


def in_eight_bits(pixels: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(pixels, alpha=1 / 257)


def _is_unseen(adjustments: Adjustments) -> bool:
    """Such a grade would be the model's own result, passing for a person's work."""
    colours = np.linspace(0, 65535, 9).astype(np.uint16)[np.indices((9, 9, 9)).T.reshape(1, -1, 3)]
    change = (adjustments(np.ascontiguousarray(colours)) - colours.astype(float)) / 257
    return bool(np.sqrt(np.square(change).mean()) < _UNSEEN)
