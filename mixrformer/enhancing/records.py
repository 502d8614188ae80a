"""The note inside each result that says what made it, and from what."""

import json
import mmap
import re
from dataclasses import asdict, dataclass
from pathlib import Path

_PATTERN = re.compile(rb'\{"mixrformer": (\{[^{}]{1,600}\})\}')
_ENDS = 4 << 20  # Every format that we write keeps its metadata this near an end of the file.


@dataclass(frozen=True)
class Record:
    model: str
    """The id of the weights, as `mixrformer models` lists it."""
    strength: float
    options: str = ""
    source: str = ""
    """A digest of the original's content."""
    source_path: str = ""
    """A digest of where the original was, which shows nothing of the path."""
    source_state: str = ""
    """A digest of its size and time, to spare reading it again."""

    def encode(self) -> bytes:
        return json.dumps({"mixrformer": asdict(self)}).encode()


def record_in(path: Path) -> Record | None:
    if not path.is_file() or not path.stat().st_size:
        return None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        tail = max(_ENDS - 1000, len(data) - _ENDS)
        found = _PATTERN.search(data, 0, _ENDS) or _PATTERN.search(data, tail)
        text = found[1] if found else None
    try:
        return Record(**json.loads(text)) if text else None
    except (ValueError, TypeError):
        return None
