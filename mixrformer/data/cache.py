"""What was learnt by decoding files, kept so that no unchanged file is decoded again."""

import json
import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np

from mixrformer.data.fingerprints import THUMBNAIL
from mixrformer.errors import UserError

FILE_NAME = "pictures-1.sqlite"  # Count up when what is stored changes its meaning.
_COMMIT_EVERY = 200


class Cache:
    """Safe to share between threads, and to delete."""

    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, timeout=600, check_same_thread=False)
        self._db.execute("CREATE TABLE IF NOT EXISTS cache (key TEXT PRIMARY KEY, value BLOB)")
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.commit()
        self._db.close()

    def remember(self, key: str, compute: Callable[[], Any]) -> Any:
        """The value stored under `key`, computed first if need be. It must fit JSON."""
        stored = self._get(key)
        if stored is None:
            stored = json.dumps(compute()).encode()
            self._put(key, stored)
        return json.loads(stored)

    def put_thumbnail(self, sha256: str, thumbnail: np.ndarray) -> None:
        self._put(f"thumbnail {sha256}", thumbnail.tobytes())

    def thumbnail(self, sha256: str | None) -> np.ndarray:
        stored = self._get(f"thumbnail {sha256}")
        if stored is None:
            raise UserError("The manifests are ahead of this machine. Run: mixrformer run")
        return np.frombuffer(stored, np.uint8).reshape(THUMBNAIL, THUMBNAIL, 3)

    def _get(self, key: str) -> bytes | None:
        with self._lock:
            row = self._db.execute("SELECT value FROM cache WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def _put(self, key: str, value: bytes) -> None:
        with self._lock:
            self._db.execute("REPLACE INTO cache VALUES (?, ?)", (key, value))
            if self._db.total_changes % _COMMIT_EVERY == 0:
                self._db.commit()
