"""Positions and place names, for runs with --remove-location."""

import re
from collections.abc import Iterator

from benchmarks.any_files.readers import Tag
from benchmarks.any_files.reading import Reading
from benchmarks.any_files.tags import tags_of

_POSITION = re.compile(
    r"Latitude$|Longitude$|GPS(Coordinates|Position|AreaInformation)|^location(-\w+)?$|ISO6709",
    re.IGNORECASE,
)
_PLACE = re.compile(
    r"City\d?|State|Province-?State|Country(Name|Code)?|Country-PrimaryLocation\w+|Sub-?location"
    r"|Location(Name|Information)?|Location(Created|Shown)\w+|ContentLocation\w+|Landmark|Coverage",
    re.IGNORECASE,
)
_COORDINATES = re.compile(r"[+-]\d\d\.\d{3,}[+-]\d{3}\.\d{3,}|\d\.\d{4,}°? ?[NS]\b.{1,16}[EW]\b")
_SHORTEST_NAME = 4


def locations_left(original: Reading, result: Reading) -> Iterator[str]:
    """Includes a place that the original's tags name, wherever the result's text repeats it."""
    places = {tag.value for tag in tags_of(original) if _is_place(tag)}
    names = [place for place in places if len(place) >= _SHORTEST_NAME]
    for tag in tags_of(result):
        if tag.family in ("Composite", "ICC_Profile"):
            continue
        is_position = _POSITION.search(tag.name) and re.search("[1-9]", tag.value)
        repeats = any(re.search(rf"\b{re.escape(name)}\b", tag.value) for name in names)
        if is_position or repeats or _is_place(tag) or _COORDINATES.search(tag.value):
            yield f"{tag} {tag.value[:40]!r}"
    if "gcps" in result.gdal.facts or "wgs84Extent" in result.gdal.facts:
        yield "its georeferencing"


def _is_place(tag: Tag) -> bool:
    return bool(_PLACE.fullmatch(tag.name) and re.search(r"[^\W\d]{2}", tag.value))
