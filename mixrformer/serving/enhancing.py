"""Enhancing one upload, in the way that the command enhances a file."""

import mimetypes
import threading
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.jobs import Format, ending_for
from mixrformer.enhancing.outcomes import Entry, Outcome
from mixrformer.enhancing.rendering import options_for, record_of, render
from mixrformer.enhancing.results import A_RESULT, cut_short, short_hash
from mixrformer.enhancing.sharing import best_match
from mixrformer.errors import UserError
from mixrformer.isolation import Isolated
from mixrformer.pictures.decoding import format_of
from mixrformer.pictures.records import record_in

_NO_SIGNATURE = ".tga"  # Such formats have TIFFs for results.
_MEDIA_TYPES = mimetypes.types_map | {
    f".{name}": f"image/{name}" for name in ("heic", "avif", "webp")
}


class Choices(BaseModel):
    """A misspelt one is refused: it may be the one that removes the location."""

    model_config = ConfigDict(extra="forbid")

    strength: float | None = Field(default=None, ge=0, le=1)
    remove_location: bool = False
    look: str = ""
    format: Format = "same"


@dataclass(frozen=True)
class Answer:
    entry: Entry
    body: Path
    look: str | None

    @property
    def media_type(self) -> str:
        return _MEDIA_TYPES.get(self.body.suffix, "application/octet-stream")


class Workers:
    """The processes for the engine that was last asked for."""

    def __init__(self) -> None:
        self._current: tuple[Engine, Isolated[Answer]] | None = None
        self._lock = threading.Lock()

    def enhance(self, engine: Engine, upload: Path, choices: Choices) -> Answer:
        with self._lock:
            if not self._current or self._current[0] is not engine:
                if self._current:
                    self._current[1].close()
                self._current = (
                    engine,
                    Isolated(partial(_enhance, engine=engine), engine.uses_torch),
                )
            work = self._current[1]
        return work(upload, choices)


def _enhance(upload: Path, choices: Choices, *, engine: Engine) -> Answer:
    source = upload.rename(upload.with_suffix(format_of(upload) or _NO_SIGNATURE))
    options = options_for(source, choices.format, choices.remove_location)
    if record_in(source):
        if options:
            raise UserError(f"{A_RESULT}; send its original")
        return Answer(Entry(source, Outcome.A_RESULT, reason=A_RESULT), source, None)
    engine = engine.with_look(choices.look) if choices.look else best_match([source], engine)
    if choices.strength is not None:
        engine = engine.at_strength(choices.strength)
    record = replace(record_of(engine), options=", ".join(options), source=short_hash(source))
    result = source.with_name(f"result{ending_for(source, choices.format) or source.suffix}")
    findings = render(source, result, record, None, engine=engine)
    if findings.cut_short:
        raise cut_short()
    return Answer(Entry(source, Outcome.ENHANCED, findings=findings), result, engine.look)
