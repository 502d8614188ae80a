"""From an original to its result's file. The command, the pipeline and HTTP all come this way."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from mixrformer import isolation
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.jobs import Format, ending_for
from mixrformer.enhancing.photos import enhance_photo, telling_measurements
from mixrformer.errors import UserError
from mixrformer.isolation import Isolated
from mixrformer.pictures import colour, decoding
from mixrformer.pictures.findings import Findings, lost_contents
from mixrformer.pictures.formats import jpeg
from mixrformer.pictures.gamut import space_of
from mixrformer.pictures.kinds import (
    JPEG_SUFFIXES,
    TIFF_SUFFIXES,
    head_of,
    is_video,
    suffix_of,
    true_suffix,
)
from mixrformer.pictures.levels import from_unit
from mixrformer.pictures.metadata import Changes
from mixrformer.pictures.named_spaces import srgb_profile
from mixrformer.pictures.photo import Photo
from mixrformer.pictures.records import UNSEALED, Record, seal

Renderer = Callable[[Path, Path, Record, np.ndarray | None], Findings]
"""`render`, with its engine."""
_NO_LOCATION = "safe metadata only"
_FORMATS: dict[Format, str] = {"jpeg": "as JPEG", "tiff": "as TIFF"}


def record_of(engine: Engine) -> Record:
    look = engine.model.id if engine.model.id != engine.whole.id else None
    return Record(engine.whole.id, float(engine.strength), look=look, seal=UNSEALED)


def options_for(source: Path, format: Format, remove_location: bool) -> list[str]:
    """For a record: the choices that change this file's result."""
    options = [_NO_LOCATION] if remove_location else []
    deepened = format == "tiff" and suffix_of(source) in TIFF_SUFFIXES
    if deepened or ending_for(source, format) != ending_for(source):
        options.append(_FORMATS[format])
    return options


def may_hold_a_place(record: Record) -> bool:
    return _NO_LOCATION not in record.options


def is_copy(source: Path, record: Record) -> bool:
    """Encoding a picture again would change its pixels, which strength 0 must not."""
    changed = any(option in record.options for option in (_NO_LOCATION, *_FORMATS.values()))
    return record.strength == 0 and not changed and not ending_for(source)


def renderer_for(engine: Engine) -> Isolated[Findings]:
    """A `Renderer` whose decoders work in other processes."""
    load_kernels = partial(engine.correct, pixels := np.zeros((8, 8, 4), np.uint8), pixels)
    return Isolated(partial(render, engine=engine), engine.uses_torch, load_kernels)


def render(
    source: Path, target: Path, record: Record, field: np.ndarray | None, *, engine: Engine
) -> Findings:
    """Write the result that `record` describes. A `field` takes the place of a photo's own."""
    if is_copy(source, record):
        shutil.copyfile(source, target)
        return Findings()
    changes = Changes(record.encode(), _NO_LOCATION in record.options)
    if is_video(source):
        from mixrformer.enhancing.video import enhance_video

        content = true_suffix(head_of(source))
        if content in (".jpg", ".png", ".tif") and not source.suffix.lower().startswith(".mjp"):
            raise UserError(f"it is a photo under a video's name; rename it to end in {content}")
        findings = enhance_video(source, target, engine, changes)
    else:
        asked = [format for format, option in _FORMATS.items() if option in record.options]
        format: Format = asked[0] if asked else "same"
        with decoding.explained():
            findings = _render_photo(source, target, engine, changes, field, format)
        findings.lost = lost_contents(decoding.contents(source), decoding.contents(target))
    if record.seal:
        seal(target)
    return findings


def _render_photo(
    source: Path,
    target: Path,
    engine: Engine,
    changes: Changes,
    field: np.ndarray | None,
    format: Format,
) -> Findings:
    if format != "jpeg" and decoding.format_of(source) == decoding.TIFF:
        from mixrformer.enhancing.tiffs import enhance_tiff

        return enhance_tiff(source, target, engine, changes, field, deep=format == "tiff")
    photo = decoding.decode(source)
    isolation.allow_for_pixels(photo.pixels.shape[0] * photo.pixels.shape[1])
    ending = ending_for(source, format)
    if photo.encode and not ending and format != "tiff":
        encode = photo.encode
    elif (ending or suffix_of(source)) in JPEG_SUFFIXES:
        encode = jpeg.encode_anew
    else:
        from mixrformer.pictures.formats.tiff import writing

        encode = writing.encode_anew
        if format == "tiff" and photo.pixels.dtype == np.uint8:
            photo.pixels = photo.pixels * np.uint16(257)
    with telling_measurements(photo.grey):
        enhance_photo(photo, engine, field)
    if encode is jpeg.encode_anew and photo.pixels.dtype != np.uint8:
        photo = _in_srgb(photo)
    target.write_bytes(encode(photo, changes))
    return photo.findings


def _in_srgb(photo: Photo) -> Photo:
    """Eight bits are too few for a space as wide as ProPhoto."""
    if not (profile := colour.foreign_profile(photo.metadata)):
        return photo
    pixels, space = np.empty((*photo.pixels.shape[:2], 3), np.uint8), space_of(profile)
    for top in range(0, len(pixels), 32):
        pixels[top : top + 32] = from_unit(
            space.to_extended(photo.pixels[top : top + 32]), np.uint8
        )
    return replace(photo, pixels=pixels, metadata=replace(photo.metadata, icc=srgb_profile()))
