"""Which of the tags that FFmpeg reads are carried over."""

import re

# These describe the old encoding, or the old file as a whole.
_STALE = re.compile(
    r"(encoder|duration|bps|number_of_\w+|_statistics_\w+|vendor_id"
    r"|alpha_mode|filesize|(data|video|audio)size|canseektoend"
    r"|last(keyframe)?(timestamp|location)|has(video|audio|metadata|keyframes|cuepoints)"
    r"|wmfsdk\w+|isvbr|deviceconformancetemplate|vbr peak|buffer average|aspectratio[xy]"
    r"|wm/wmadrc\w+|numberofframes|asfleakybucketpairs|wm/encodingsettings"
    r")(-[a-z]{3})?"
)
# Free text may name a place, so only these are known to hold none.
_SAFE = re.compile(
    r"(com\.apple\.quicktime\.|com\.android\.)?"
    r"(creation_time|creationdate|date|date_recorded|datetimeoriginal|modification_date|timecode"
    r"|language|make|manufacturer|model|firmware|software|version|capture\.fps|stereo_mode"
    r"|major_brand|minor_version|compatible_brands"
    r"|company_name|product_name|product_version|full-frame-rate-playback-intent"
    r")(-[a-z]{3})?"
)
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)")
_PLACE = re.compile(r"location|gps|xyz|loci", re.IGNORECASE)


def is_stale(key: str) -> bool:
    return bool(_STALE.fullmatch(key.lower()))


def is_safe(key: str) -> bool:
    return bool(_SAFE.fullmatch(key.lower()))


def is_place(key: str) -> bool:
    """Whether its name shows it to be what the removal of the location is meant for."""
    return bool(_PLACE.search(key))


def is_same_time(one: str, other: str) -> bool:
    """Whether both spell one date and time, to the second."""
    ones, others = (
        {found.groups() for part in text.split(";") if (found := _TIME.match(part))}
        for text in (one, other)
    )
    return bool(ones & others)


def _with_zone(time: str) -> str:
    """FFmpeg would take a time without one for this computer's, and shift it."""
    time = time.rpartition(";")[2]  # So it joins a header's time and a tag's, which has the zone.
    found = _TIME.fullmatch(time.strip())
    return f"{found[1]}T{found[2]}Z" if found else time


def tags_to_carry(tags: dict[str, str], remove_location: bool) -> dict[str, str]:
    return {
        key: _with_zone(value) if key.lower() == "creation_time" else value
        for key, value in tags.items()
        if not is_stale(key) and (is_safe(key) or not remove_location)
    }
