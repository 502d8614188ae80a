"""What was learnt by decoding files, kept so that no unchanged file is decoded again."""

import json
import re
import sqlite3
import threading
import zlib
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np

from mixrformer.data.fingerprints import THUMBNAIL
from mixrformer.sqlite import empty_out, is_damage

FILE_NAME = "pictures-1.sqlite"  # Count up when what is stored changes its meaning.
_COMMIT_EVERY = 200
_CREATE = "CREATE TABLE IF NOT EXISTS cache (key TEXT PRIMARY KEY, value BLOB)"
_DIGEST = re.compile("[0-9a-f]{16,}")


class Cache:
    """Safe to share between threads, and to delete. What is damaged is worked out again.

    The digests in a key name the files that the entry is about.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._db = self._connect()
        self._execute(_CREATE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.commit()
        self._db.close()

    def remember(self, key: str, compute: Callable[[], Any]) -> Any:
        """The value stored under `key`, computed first if need be. It must fit JSON."""
        if (value := self.recall(key)) is not None:
            return value
        self._put(key, stored := json.dumps(compute()).encode())
        return json.loads(stored)

    def recall(self, key: str) -> Any:
        """The value that `remember` has stored under `key`, or None."""
        with suppress(ValueError):
            return json.loads(self._get(key))
        return None

    def thumbnail(self, sha256: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """As `remember`, for a (THUMBNAIL, THUMBNAIL, 3) uint8 picture."""
        pixels = self.blob(f"thumbnail {sha256}", lambda: compute().tobytes())
        return np.frombuffer(pixels, np.uint8).reshape(THUMBNAIL, THUMBNAIL, 3)

    def blob(self, key: str, compute: Callable[[], bytes]) -> bytes:
        """As `remember`, for bytes."""
        with suppress(zlib.error):  # zlib is here for its checksum.
            return zlib.decompress(self._get(key))
        value = compute()
        self._put(key, zlib.compress(value, level=0))
        return value

    def keep_only(self, digests: Container[str | None]) -> None:
        """Forget all other files, so that the cache grows no larger than the dives need."""
        for (key,) in self._execute("SELECT key FROM cache"):
            found = _DIGEST.findall(key)
            if not found or not all(digest in digests for digest in found):
                self._execute("DELETE FROM cache WHERE key = ?", [key])

    def _get(self, key: str) -> bytes:
        rows = self._execute("SELECT value FROM cache WHERE key = ?", [key])
        return rows[0][0] if rows and isinstance(rows[0][0], bytes) else b""

    def _put(self, key: str, value: bytes) -> None:
        self._execute("REPLACE INTO cache VALUES (?, ?)", [key, value])

    def _execute(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        with self._lock:
            try:
                rows = self._db.execute(statement, values).fetchall()
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
                self._db.close()
                empty_out(self._path).unlink()
                self._db = self._connect()
                self._db.execute(_CREATE)
                return []
            if self._db.total_changes % _COMMIT_EVERY == 0:
                self._db.commit()
            return rows

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, timeout=600, check_same_thread=False)
