"""What cameras write into H.264 and HEVC frames themselves, as SEI messages of user data.

AVCHD camcorders keep the date, the exposure and the position there, and nowhere else.
"""

import re
from uuid import UUID

import av

from mixrformer.pictures.video_colour import side_data

_AVCHD = UUID("17ee8c60-f84d-11d9-8cd6-0800200c9a66").bytes + b"MDPM"
_ENCODER_SETTINGS = (
    UUID("dc45e9bd-e6d9-48b7-962c-d820d923eeef").bytes,  # x264
    UUID("2ca2de09-b517-47db-bb55-a4fe7fc2fc4e").bytes,  # x265
)
AVCHD_TIMECODE, AVCHD_DATE, AVCHD_TIME = 0x13, 0x18, 0x19
# After those come the camera's settings, its exposure, and its make and model.
_SAFE_AVCHD_TAGS = {
    AVCHD_TIMECODE,
    AVCHD_DATE,
    AVCHD_TIME,
    *range(0x70, 0x80),
    *range(0xA0, 0xB0),
    *range(0xE0, 0xE9),
}
_USER_DATA = b"\x05"
_SEI_HEADERS = {"libx264": b"\x06", "libx265": b"\x4e\x01"}
_START = b"\0\0\1"


def notes_in(frame: av.VideoFrame) -> list[bytes]:
    """Each begins with its maker's UUID. An encoder's account of its own work is left out."""
    notes = (bytes(data) for data in side_data(frame) if data.type.name == "SEI_UNREGISTERED")
    return [note for note in notes if not note.startswith(_ENCODER_SETTINGS)]


def avchd_tags(note: bytes) -> dict[int, bytes]:
    """Empty for a note of another kind."""
    if not note.startswith(_AVCHD) or len(note) == len(_AVCHD):
        return {}
    count, entries = note[len(_AVCHD)], note[len(_AVCHD) + 1 :]
    starts = range(0, 5 * min(count, len(entries) // 5), 5)
    return {entries[at]: entries[at + 1 : at + 5] for at in starts}


def notes_to_carry(frame: av.VideoFrame, remove_location: bool) -> list[bytes]:
    notes = notes_in(frame)
    return [safe for note in notes if (safe := _safe_part(note))] if remove_location else notes


def with_notes(packet: av.Packet, notes: list[bytes], encoder: str) -> av.Packet:
    """The encoded frame, with the notes before its other messages and its picture."""
    if encoder not in _SEI_HEADERS:
        return packet
    messages = b"".join(
        _USER_DATA + b"\xff" * (len(note) // 255) + bytes([len(note) % 255]) + note
        for note in notes
    )
    escaped = re.sub(rb"\x00\x00(?=[\x00-\x03])", b"\0\0\3", messages + b"\x80")
    data = bytes(packet)
    at = _after_parameter_sets(data, encoder)
    noted = av.Packet(data[:at] + b"\0" + _START + _SEI_HEADERS[encoder] + escaped + data[at:])
    noted.pts, noted.dts, noted.time_base = packet.pts, packet.dts, packet.time_base
    noted.is_keyframe = packet.is_keyframe
    return noted


def _safe_part(note: bytes) -> bytes:
    safe = [
        bytes([tag]) + data for tag, data in avchd_tags(note).items() if tag in _SAFE_AVCHD_TAGS
    ]
    return _AVCHD + bytes([len(safe)]) + b"".join(safe) if safe else b""


def _after_parameter_sets(data: bytes, encoder: str) -> int:
    for unit in re.finditer(rb"\x00?\x00\x00\x01(.)", data, re.DOTALL):
        header = unit[1][0]
        if not (7 <= header & 31 <= 9 if encoder == "libx264" else 32 <= header >> 1 <= 35):
            return unit.start()
    return 0
