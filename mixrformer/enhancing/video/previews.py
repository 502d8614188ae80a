"""Finding pictures inside metadata, which would go on showing the old colours."""

import re

_JPEG = re.compile(rb"\xff\xd8\xff[\xc0\xc4\xdb\xdd\xe0-\xef\xfe]")


def holds_picture(data: bytes) -> bool:
    jpeg = _JPEG.search(data)
    return bool(jpeg and data.find(b"\xff\xda", jpeg.end()) > 0) or b"\x89PNG\r\n\x1a\n" in data


def has_xmp_thumbnail(data: bytes) -> bool:
    return _thumbnails_in(data) is not None


def without_xmp_thumbnail(data: bytes) -> bytes:
    """Spaces take its place, so that no length changes."""
    start, end = _thumbnails_in(data) or (0, 0)
    return data[:start] + b" " * (end - start) + data[end:] if end else data


def _thumbnails_in(data: bytes) -> tuple[int, int] | None:
    for prefix in (b"xmp", b"xap"):
        start, closing = data.find(b"<%b:Thumbnails>" % prefix), b"</%b:Thumbnails>" % prefix
        if start >= 0 and (end := data.find(closing, start)) > 0:
            return start, end + len(closing)
    return None
