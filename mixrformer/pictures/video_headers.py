"""What a video's first bytes tell and FFmpeg does not: its kind, and why it cannot be read."""

import mmap
import re
import struct
from datetime import datetime, timedelta
from pathlib import Path
from uuid import UUID

from mixrformer.errors import UserError
from mixrformer.files import mapped
from mixrformer.pictures.boxes import boxes

_HEAD = 1 << 16
_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip", b"pnot", b"styp", b"moof")
_MATROSKA, _SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
_CLUSTER = re.compile(rb"\x1f\x43\xb6\x75(?!\x53\xac)")  # Not where the index names one.
_ASF = UUID("75b22630-668e-11cf-a6d9-00aa0062ce6c").bytes_le
_ASF_PROPERTIES = UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le
_ASF_ENCRYPTION = UUID("2211b3fb-bd23-11d2-b4b7-00a0c955fc6e").bytes_le
_PLAYLIST = re.compile(rb"\s*(#EXTM3U|ffconcat|\[playlist\]|v=0\s|<ASX|(<\?xml.*?)?<MPD)", re.S)
_ENCRYPTED_ENTRY = re.compile(rb"stsd.{12}(encv|drmi)", re.S)
_SYNC = b"\x47"


def is_movie(data: bytes | mmap.mmap) -> bool:
    """Whether it is of the family of MP4 and QuickTime."""
    return data[4:8] in _FIRST_BOXES


def is_quicktime(path: Path) -> bool:
    """Of the family of MP4 and QuickTime, whether it is the latter. Old ones name no brand."""
    head = _head(path)
    return head[4:8] != b"ftyp" or head[8:12] == b"qt  "


def matroska_names(path: Path) -> set[str]:
    """Those of its tracks and its segment. FFmpeg hides the latter, and a tag hides the former."""
    if not (head := _head(path)).startswith(_MATROSKA):
        return set()
    found = re.finditer(rb"(?:\x53\x6e|\x73\x84)([\x81-\xfe])", _CLUSTER.split(head, 1)[0])
    names = (head[at.end() : at.end() + at[1][0] - 0x80].rstrip(b"\0") for at in found)
    texts = (name.decode(errors="surrogateescape") for name in names)
    return {text for text in texts if len(text) > 2 and text.isprintable()}


def is_webm(path: Path) -> bool:
    return b"\x42\x82\x84webm" in _head(path)[:64]


def is_encrypted(path: Path) -> bool:
    """Whether the header of a WMV, MP4 or QuickTime file says so."""
    head = _head(path)
    if not is_movie(head):
        return head.startswith(_ASF) and _ASF_ENCRYPTION in head
    with mapped(path) as data:
        index = next((box for box in boxes(data) if box.kind == b"moov"), None)
        return bool(index and _ENCRYPTED_ENTRY.search(data, index.body, index.end))


def asf_time(path: Path) -> datetime | None:
    """When a WMV file was made."""
    _, tenths_of_microseconds = _asf_properties(_head(path))
    seconds = tenths_of_microseconds // 10**7
    time = datetime(1601, 1, 1) + timedelta(seconds=min(seconds, 10**11))
    return time if 1970 < time.year < 2200 else None


def transport_packet_size(path: Path) -> int | None:
    """192 in the transport streams of camcorders, 188 in most others."""
    head = _head(path)
    for size, start in ((188, 0), (192, 4), (204, 0)):
        if len(head) > size + start and not head[start::size][:8].strip(_SYNC):
            return size
    return None


def is_cut(path: Path) -> bool:
    """Whether the file ends before the place where it says that it does."""
    head, size = _head(path), path.stat().st_size
    with mapped(path) as data:
        if is_movie(head):
            end = max((box.end for box in boxes(data)), default=0)
            return data[end + 4 : end + 8] in (b"mdat", b"moov", b"moof")
        if packet := transport_packet_size(path):
            last = size - size % packet + 4 * (packet == 192)
            return data[last : last + 1] == _SYNC
        if head.startswith(b"RIFF"):
            end = 0
            while data[end : end + 4] == b"RIFF":
                length = int.from_bytes(data[end + 4 : end + 8], "little")
                if length == 0xFFFFFFFF:  # Written to a pipe, with no length.
                    return False
                end += 8 + length + length % 2
            return end > size + 8  # Some writers count the header too.
    if head.startswith(_MATROSKA):
        return _segment_end(head) > size
    return head.startswith(_ASF) and _asf_properties(head)[0] > size


def why_unreadable(path: Path) -> UserError:
    """The true cause, for a file that FFmpeg does not open."""
    head = _head(path)
    if not head.strip(b"\0"):
        state = "starts with nothing but zeros" if head else "is empty"
        return UserError(f"it {state}; copy it from the card again")
    if _PLAYLIST.match(head):
        return UserError("it is a playlist that names other files; give those files themselves")
    if is_movie(head):
        with mapped(path) as data:
            kinds = {box.kind for box in boxes(data)}
        if b"moof" in kinds and b"moov" not in kinds:
            return UserError("it is one segment of a stream; join it to the stream's first segment")
        if b"moov" not in kinds:
            return UserError(
                "it has no index, because its recording or its copy was cut short; copy it again, "
                "or let the camera or a tool such as untrunc repair it"
            )
    if is_cut(path):
        return UserError("it is cut short before its first frame; copy it again")
    if is_movie(head) or head.startswith((_MATROSKA, _ASF)) or head[8:12] == b"AVI ":
        return UserError("its header is damaged, or of a kind that FFmpeg rejects; copy it again")
    return UserError("it is not a video of any kind that can be read; convert it to MP4")


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD)


def _asf_properties(head: bytes) -> tuple[int, int]:
    """The file's size and creation time. Zeros where it gives none, as a broadcast does."""
    at = head.find(_ASF_PROPERTIES)
    if at < 0 or at + 92 > len(head) or head[at + 88] & 1:
        return 0, 0
    size, time = struct.unpack_from("<QQ", head, at + 40)
    return size, time


def _segment_end(head: bytes) -> int:
    """0 where the length is left open, as in a live recording."""
    at = head.find(_SEGMENT, 0, 256) + len(_SEGMENT)
    if not len(_SEGMENT) <= at < len(head):
        return 0
    width = 9 - head[at].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(head[at : at + width]) & unknown
    return 0 if length == unknown else at + width + length
