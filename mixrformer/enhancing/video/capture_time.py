"""When a video was filmed, where a camera wrote that outside the tags that FFmpeg reads."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone
from itertools import islice
from pathlib import Path

from mixrformer.enhancing.video.frame_notes import AVCHD_DATE, AVCHD_TIME, avchd_tags, notes_in
from mixrformer.pictures.video import frames_of, main_track, opened
from mixrformer.pictures.video_decoding import Packets
from mixrformer.pictures.video_headers import asf_time

_DV_DATE, _DV_TIME = 0x62, 0x63
_SEARCHED_FRAMES = 60
_DV_BLOCK, _DV_SEQUENCE = 80, 12_000
_NUMERIC = re.compile(rb"((?:19|20)\d\d)[:/-](\d\d)[:/-](\d\d)[ T\0](\d\d):(\d\d):(\d\d)")
_NAMED = [
    re.compile(name + rb'(?: value)?[=>"\' ]{1,3}([\d-]{10}T[\d:.]{8,18}(?:[+-]\d\d:\d\d)?)')
    for name in (b"DateTimeOriginal", b"CreationDate", b"CreateDate")
]
_IN_WORDS = re.compile(rb"[A-Za-z]{3} [ \d]\d \d\d:\d\d:\d\d \d{4}")


def capture_time(source: Path) -> str | None:
    """In ISO 8601. A time of no known zone is given as UTC, which keeps its digits as they are."""
    with opened(source) as reader:
        track = main_track(reader)
        packets, codec = Packets(reader, track), track.codec_context.name
        times: Iterable[datetime | None] = ()
        if codec == "dvvideo":
            times = (dv_time(bytes(packet)) for packet in islice(packets, _SEARCHED_FRAMES))
        elif codec == "h264":
            keys = (f for f in frames_of(track, islice(packets, _SEARCHED_FRAMES)) if f.key_frame)
            times = (avchd_time(note) for frame in islice(keys, 1) for note in notes_in(frame))
        return _in_iso(next(filter(None, times), None) or asf_time(source))


def named_time_in(data: bytes) -> str | None:
    """The time that XMP, or Sony's XML, calls that of the recording."""
    found = next(filter(None, (pattern.search(data) for pattern in _NAMED)), None)
    try:
        return _in_iso(datetime.fromisoformat(found[1].decode())) if found else None
    except ValueError:
        return None


def time_in(data: bytes) -> str | None:
    """That, or else the first date and time written out in a maker's block of metadata."""
    if named := named_time_in(data):
        return named
    if found := _NUMERIC.search(data):
        return _in_iso(_from_digits(b"".join(found.groups()).decode()))
    try:
        found = _IN_WORDS.search(data)
        return _in_iso(found and datetime.strptime(found[0].decode(), "%b %d %H:%M:%S %Y"))
    except ValueError:
        return None


def avchd_time(note: bytes) -> datetime | None:
    tags = avchd_tags(note)
    if AVCHD_DATE not in tags or AVCHD_TIME not in tags:
        return None
    zone, time = (
        tags[AVCHD_DATE][0],
        _from_digits((tags[AVCHD_DATE][1:] + tags[AVCHD_TIME]).hex()),
    )
    if not time or zone == 0xFF:
        return time
    offset = timedelta(minutes=30 * (zone & 0x1F))
    return time.replace(tzinfo=timezone(-offset if zone & 0x20 else offset))


def dv_time(frame: bytes) -> datetime | None:
    """Blocks 3 to 5 of each sequence hold packs of five bytes, with decimal digits as nibbles."""
    packs = {
        frame[at]: frame[at + 1 : at + 5]
        for sequence in range(0, len(frame) - _DV_SEQUENCE + 1, _DV_SEQUENCE)
        for block in range(sequence + 3 * _DV_BLOCK, sequence + 6 * _DV_BLOCK, _DV_BLOCK)
        for at in range(block + 3, block + 78, 5)
    }
    if _DV_DATE not in packs or _DV_TIME not in packs:
        return None
    (_, day, month, year), (_, second, minute, hour) = packs[_DV_DATE], packs[_DV_TIME]
    century = 0x19 if year >= 0x70 else 0x20
    digits = century, year, month & 0x1F, day & 0x3F, hour & 0x3F, minute & 0x7F, second & 0x7F
    time = _from_digits(bytes(digits).hex())
    return time if time and time.year > 1970 else None


def _from_digits(digits: str) -> datetime | None:
    try:
        return datetime.strptime(digits, "%Y%m%d%H%M%S")
    except ValueError:
        return None


def _in_iso(time: datetime | None) -> str | None:
    return (
        time.replace(tzinfo=time.tzinfo or UTC).isoformat().replace("+00:00", "Z") if time else None
    )
