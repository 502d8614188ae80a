"""References that began as a model's results, as the record inside each one tells."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from mixrformer.data.cache import Cache
from mixrformer.data.layout import RAW, REFERENCE
from mixrformer.data.manifests import Picture
from mixrformer.pictures.records import DIGEST_LENGTH, is_intact, record_in


def with_origins(photos: Sequence[Picture], data: Path, cache: Cache) -> list[Picture]:
    """One dive's photos. A correction is given the raw picture that it was made from."""
    raws = {str(p.sha256)[:DIGEST_LENGTH]: p.path for p in photos if p.role == RAW and p.was_read}

    def traced(photo: Picture) -> Picture:
        if photo.role == REFERENCE and photo.was_read:
            with suppress(OSError):  # Pairing reads it again, and names it.
                origin = cache.remember(f"origin {photo.sha256}", partial(_origin, data, photo))
                source = raws.get(origin.pop("source", ""))
                return replace(photo, graded_from=source, **origin)
        return photo

    return [traced(photo) for photo in photos]


def _origin(data: Path, reference: Picture) -> dict[str, str]:
    file = data / reference.path
    if not (record := record_in(file)):
        return {}
    origin = {"started_from": record.model}
    if record.seal and not is_intact(file, record):  # It was edited in another program.
        return origin | {"correction": str(reference.sha256)[:DIGEST_LENGTH]}
    if record.correction:
        return origin | {"correction": record.correction, "source": record.source}
    return origin
