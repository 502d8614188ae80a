"""The record inside each result: what made it, from what, and whether it is still as we wrote it.

It is the only memory of results, so they can be moved, copied and backed up as plain files.
"""

import hashlib
import json
import mmap
import re
import zlib
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

from mixrformer import events
from mixrformer.files import digest, mapped
from mixrformer.pictures.boxes import boxes
from mixrformer.pictures.formats.png import RECORD_CHUNK

DIGEST_LENGTH = 16
_SIZE_DIGITS = 12
UNSEALED = "0" * (DIGEST_LENGTH + _SIZE_DIGITS)
_PATTERN = re.compile(rb'\{"mixrformer": (\{[^{}]{1,600}\})\}')
_ENDS = 4 << 20  # A record lies this near an end of the file, or the end of a video's index.
_BLOCK = 256 << 20
_CHECKSUM_BYTES = 4  # A PNG's checksum of the record follows it.


@dataclass(frozen=True)
class Record:
    model: str
    """The id of the weights, as `mixrformer models` lists it."""
    strength: float
    options: str = ""
    """The choices that change the file. For a correction, its adjustments."""
    source: str = ""
    """A digest of the original's content."""
    source_path: str = ""
    """A digest of where the original was, which shows nothing of the path."""
    source_state: str = ""
    """A digest of its size and times, to spare reading it again."""
    seal: str | None = None
    """A digest of the rest of the result's file, then its size. 0.3.0 and before wrote none."""
    look: str | None = None
    """Of a model with several looks, the id of the one that made it."""
    correction: str | None = None
    """In a grade that a person made by adjusting a result: an id, which its copies share."""

    def encode(self) -> bytes:
        values = {name: value for name, value in asdict(self).items() if value is not None}
        return json.dumps({"mixrformer": values}).encode()

    @property
    def weights(self) -> str:
        """The id of what made the pixels, which several versions may hold."""
        return self.look or self.model

    @property
    def work(self) -> tuple[str, float, str, str]:
        """Two results with equal work have equal pixels."""
        return self.weights, self.strength, self.options, self.source


def place_digest(source: Path) -> str:
    """A record's `source_path`."""
    return digest(str(source.resolve()))


def record_in(path: Path, anywhere: bool = False) -> Record | None:
    """`anywhere` reads on through a large file, which only pays where a record is expected."""
    if not path.is_file() or not path.stat().st_size:
        return None
    with mapped(path) as data:
        found = _find(data, anywhere)
        text = found[1] if found else None
    try:
        return Record(**json.loads(text)) if text else None
    except ValueError, TypeError:
        return None


def seal(path: Path) -> None:
    """Fill in the seal of a finished file, whose record was written with `UNSEALED`."""
    with mapped(path) as data:
        found = _find(data, anywhere=True)
        assert found, f"the record was not written into {path}"
        start = found.start()
        sealed = found[0].replace(
            f'"seal": "{UNSEALED}"'.encode(), f'"seal": "{_seal_of(data, found)}"'.encode()
        )
        if data[start - len(RECORD_CHUNK) : start] == RECORD_CHUNK:
            sealed += zlib.crc32(RECORD_CHUNK + sealed).to_bytes(_CHECKSUM_BYTES)
    with path.open("r+b") as file:
        file.seek(start)
        file.write(sealed)


def is_resized(path: Path, record: Record) -> bool:
    """A sign of an edit that costs no reading. Nearly every edit changes a file's size."""
    size = f"{path.stat().st_size:0{_SIZE_DIGITS}x}"
    return bool(record.seal and not record.seal.endswith(size))


def is_intact(path: Path, record: Record) -> bool:
    """Whether the file that holds `record` has not changed since it was sealed."""
    with mapped(path) as data:
        found = _find(data, anywhere=True)
        return bool(found and record.seal == _seal_of(data, found))


def _find(data: mmap.mmap, anywhere: bool) -> re.Match[bytes] | None:
    tail = max(_ENDS - 1000, len(data) - _ENDS)
    found = _PATTERN.search(data, 0, _ENDS) or _PATTERN.search(data, tail)
    found = found or _after_the_index(data)
    return found or (_PATTERN.search(data) if anywhere else None)


def _after_the_index(data: mmap.mmap) -> re.Match[bytes] | None:
    """An MP4's tags end its "moov" box, after tables that grow with the number of frames."""
    index = next((box for box in islice(boxes(data), 16) if box.kind == b"moov"), None)
    return _PATTERN.search(data, max(index.body, index.end - _ENDS), index.end) if index else None


def _seal_of(data: mmap.mmap, record: re.Match[bytes]) -> str:
    with memoryview(data) as view:
        sha256 = hashlib.sha256(view[: record.start()])
        starts = range(record.end() + _CHECKSUM_BYTES, len(data), _BLOCK)
        for start in events.progress(starts, "Hashing", len(starts)) if starts[1:] else starts:
            sha256.update(view[start : start + _BLOCK])
    return f"{sha256.hexdigest()[:DIGEST_LENGTH]}{len(data):0{_SIZE_DIGITS}x}"
