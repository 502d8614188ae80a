"""Receiving uploads within a bound on their total size, and on how long each may take."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

_LARGEST_AT_ONCE = 4
_STALL_SECONDS = 20
_SLOWEST = 50_000  # Bytes a second, on average.


class Uploads:
    """An upload that does not fit beside the others waits, unread."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._free = _LARGEST_AT_ONCE * max_bytes
        self._freed = asyncio.Condition()

    @asynccontextmanager
    async def received(self, request: Request) -> AsyncIterator[Path]:
        """The request's body, in a folder of its own that lasts for the block."""
        size = int(request.headers.get("content-length", self._max_bytes))
        if size > self._max_bytes:
            raise self._too_large()
        async with self._freed:
            await self._freed.wait_for(lambda: size <= self._free)
            self._free -= size
        try:
            with tempfile.TemporaryDirectory() as folder:
                with (path := Path(folder, "upload")).open("wb") as file:
                    await self._read(request, file, size)
                yield path
        finally:
            self._free += size
            async with self._freed:
                self._freed.notify_all()

    async def _read(self, request: Request, file: IO[bytes], size: int) -> None:
        clock = asyncio.get_running_loop().time
        start = clock()
        try:
            async with asyncio.timeout(_STALL_SECONDS) as timeout:
                async for chunk in request.stream():
                    if file.tell() + len(chunk) > size:
                        raise self._too_large()
                    file.write(chunk)
                    at_the_slowest = start + file.tell() / _SLOWEST
                    timeout.reschedule(min(clock(), at_the_slowest) + _STALL_SECONDS)
        except TimeoutError:
            closing = {"Connection": "close"}
            raise HTTPException(408, "The upload stalled. Send it again.", closing) from None
        except ClientDisconnect:
            raise HTTPException(400, "The upload was broken off.") from None

    def _too_large(self) -> HTTPException:
        return HTTPException(
            413, f"The picture is over the limit of {self._max_bytes // 10**6} MB."
        )
