"""Telling a damaged SQLite file from a busy one, and starting it anew."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path


def is_damage(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_sound(database: Path) -> bool:
    try:
        with closing(sqlite3.connect(database, timeout=60)) as db:
            return db.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
    except sqlite3.Error as error:
        if is_damage(error):
            return False
        raise


def empty_out(database: Path) -> Path:
    """Make it a new database, without the old one's journals. Returns a copy of what it held."""
    copy = database.with_name(f"{database.name}.damaged")
    if database.stat().st_size or not copy.exists():
        shutil.copyfile(database, copy)
    for ending in ("-journal", "-wal", "-shm"):
        database.with_name(database.name + ending).unlink(missing_ok=True)
    database.write_bytes(b"")
    return copy
